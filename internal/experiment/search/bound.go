package search

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
)

// amount is a count or a size. A relative one follows from the inputs.
type amount struct {
	number         float64
	size, relative bool
}

// parseAmount reads a number, or a size with a unit.
func parseAmount(text string) (a amount, ok bool) {
	if size, err := bytesize.Parse(text); err == nil {
		return amount{number: float64(size), size: true}, true
	}
	number, err := strconv.ParseFloat(text, 64)
	return amount{number: number}, err == nil && math.Abs(number) < 1e18
}

// bases is what a bound can be a multiple of. One that is 0 is not known.
type bases map[string]amount

// terminalMemory is five times what a connection takes, so that the terminals have at most a fifth of the memory.
const terminalMemory = 20 * bytesize.MB

func basesOf(inputs suggest.Inputs, key string) bases {
	count := func(n int) amount { return amount{number: float64(n)} }
	size := func(s bytesize.Size) amount { return amount{number: float64(s), size: true} }
	b := bases{"memory": size(inputs.Memory), "disk": size(inputs.Disk), "data": size(inputs.Data), "huge_pages": size(inputs.HugePages),
		"cpus": count(inputs.CPUs), "terminals": count(inputs.Terminals), "suggested": {}}
	for _, setting := range suggest.For(inputs) {
		value, _ := parseAmount(setting.Value)
		if SetPrefix+setting.Key == key {
			b["suggested"] = value
		}
		if setting.Key == "max_connections" {
			b["connections"] = count(min(int(value.number)-10, int(inputs.Memory/terminalMemory)))
		}
	}
	return b
}

var (
	errUnknown  = errors.New("is not known here; give a number, or put one beside it in min() or max()")
	errNoAmount = errors.New("is not a number, a size, or a multiple of one of")
	errMixed    = errors.New("a size and a count do not go together; a size needs a unit, as in 512MB")

	call     = regexp.MustCompile(`(?i)^(min|max) *\((.*)\)$`)
	multiple = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)(%?) +)?([a-z_]+)$`)

	commaInNumber = regexp.MustCompile(`\d+,\d+`)
)

const longestFormula = 500

// evaluate works out a bound such as min(60% memory, 2 data + 1GB). min and max leave out what is not known.
func (b bases) evaluate(text string) (amount, error) {
	if len(text) > longestFormula {
		return amount{}, fmt.Errorf("a formula has at most %d characters, and this one has %d", longestFormula, len(text))
	}
	text = strings.Join(strings.Fields(text), " ")
	if number := commaInNumber.FindString(text); number != "" {
		return amount{}, fmt.Errorf("%q may be one number or two; leave the comma out, write a point for it, or put a space after it", number)
	}
	if plain, ok := parseAmount(text); ok {
		return plain, nil
	}
	if terms := split(text, '+'); len(terms) > 1 {
		return b.fold(terms, false, func(x, y float64) float64 { return x + y })
	}
	if match := call.FindStringSubmatch(text); match != nil {
		return b.fold(split(match[2], ','), true, map[string]func(x, y float64) float64{"min": math.Min, "max": math.Max}[strings.ToLower(match[1])])
	}
	if match := multiple.FindStringSubmatch(strings.ToLower(text)); match != nil {
		if base, exists := b[match[3]]; exists {
			if base.number == 0 {
				return amount{}, fmt.Errorf("%q %w", match[3], errUnknown)
			}
			if factor, err := strconv.ParseFloat(match[1], 64); err == nil {
				base.number *= factor
			}
			if match[2] != "" {
				base.number /= 100
			}
			return amount{base.number, base.size, true}, nil
		}
	}
	return amount{}, fmt.Errorf("%q %w %s", text, errNoAmount, strings.Join(slices.Sorted(maps.Keys(b)), ", "))
}

// bound is evaluate for the end of a range.
func (b bases) bound(text scalar) (amount, error) {
	a, err := b.evaluate(string(text))
	if errors.Is(err, errNoAmount) {
		err = fmt.Errorf("%w; list anything else as values", err)
	}
	return a, err
}

// Count works out a formula over some counts, such as min(300, 4 cpus), and rounds it down.
func Count(text string, counts map[string]int) (int64, error) {
	b := bases{}
	for name, count := range counts {
		b[name] = amount{number: float64(count)}
	}
	a, err := b.evaluate(text)
	if err == nil && (a.size || a.number < 0) {
		err = fmt.Errorf("%q is no count", text)
	}
	const slack = 1e-9 // or 0.57 times 100 would be 56
	return a.whole(func(n float64) float64 { return math.Floor(n + slack) }), err
}

func (b bases) fold(parts []string, skipUnknown bool, combine func(x, y float64) float64) (amount, error) {
	var total *amount
	var unknown error
	for _, part := range parts {
		switch a, err := b.evaluate(part); {
		case skipUnknown && errors.Is(err, errUnknown):
			unknown = err
		case err != nil:
			return amount{}, err
		case total == nil:
			total = &a
		case a.size != total.size:
			return amount{}, errMixed
		default:
			total = &amount{combine(total.number, a.number), a.size, true}
		}
	}
	if total == nil {
		return amount{}, unknown
	}
	return *total, nil
}

// split cuts at the separators that are outside parentheses.
func split(text string, separator rune) (parts []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

// whole rounds a count to an integer and a size to kilobytes, or if it is relative to five binary digits.
func (a amount) whole(round func(float64) float64) int64 {
	grain := 1.0
	if a.size {
		if grain = float64(bytesize.KB); a.relative {
			grain = math.Ldexp(1, math.Ilogb(max(a.number/16, grain)))
		}
	}
	return int64(round(min(a.number, 1e18)/grain) * grain)
}
