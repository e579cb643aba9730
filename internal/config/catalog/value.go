package catalog

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Value is a setting's value, such that two spellings of one value are equal.
type Value struct {
	// Number is that of an integer or a real, in the setting's unit.
	Number float64
	// Text is "on" or "off" for a switch, and in lower case for a choice.
	Text string
}

// The values of a switch.
const (
	On  = "on"
	Off = "off"
)

// FormatNumber writes a number in full, unless that is absurdly long.
func FormatNumber(x float64) string {
	if math.Abs(x) < 1e16 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

var (
	memoryUnits = map[string]float64{"B": 1, "kB": 1 << 10, "8kB": 8 << 10, "MB": 1 << 20, "16MB": 16 << 20, "GB": 1 << 30, "TB": 1 << 40}
	timeUnits   = map[string]float64{"us": 1e-3, "ms": 1, "s": 1e3, "min": 60e3, "h": 3600e3, "d": 86400e3}
)

// IsMemory reports whether the setting's unit is a size.
func (s Setting) IsMemory() bool { return memoryUnits[s.Unit] > 0 }

// Bytes is a number of the setting's units, or of bytes if it has none, as a size.
func (s Setting) Bytes(number float64) bytesize.Size {
	return bytesize.Size(min(max(number, 0)*max(memoryUnits[s.Unit], 1), 1<<56))
}

// Parse reads a value as the server would, but for its range. The error says what would do.
func (c *Catalog) Parse(s Setting, text string) (Value, error) {
	switch word := strings.ToLower(text); s.Kind {
	case Bool:
		if state := c.parseSwitch(word); state != "" {
			return Value{Text: state}, nil
		}
		return Value{}, errors.New("use on or off")
	case Enum:
		return c.parseChoice(s, word)
	case Set, Flags:
		return c.parseList(s, word)
	case Integer, Real:
		parse := parseSuffixed
		switch c.Engine {
		case db.Postgres:
			parse = parseWithUnit
		case db.OpenGauss:
			parse = parseWithOldUnit
		case Linux:
			parse = parsePlain
		default:
		}
		number, err := parse(s, strings.TrimSpace(text))
		if s.Kind == Integer {
			number = math.RoundToEven(number)
		}
		return Value{Number: number}, err
	default:
		return Value{Text: text}, nil
	}
}

func (c *Catalog) parseSwitch(word string) string {
	lenient := c.Engine == db.Postgres || c.Engine == db.OpenGauss
	for state, words := range map[string][]string{On: {"yes", "on", "true", "1"}, Off: {"no", "off", "false", "0"}} {
		for i, whole := range words {
			if (word == whole && i > 0) || (lenient && word != "" && word != "o" && strings.HasPrefix(whole, word)) {
				return state
			}
		}
	}
	return ""
}

// hiddenChoices is what a server takes and does not list, with what it stands for.
var hiddenChoices = map[string]map[string]string{
	"wal_level":               {"archive": "replica", "hot_standby": "replica"},
	"client_min_messages":     {"debug": "debug2", "info": "info", "fatal": "fatal", "panic": "panic"},
	"log_min_messages":        {"debug": "debug2"},
	"log_min_error_statement": {"debug": "debug2"},
	"wal_compression":         {"on": "pglz"},
	gtidConsistency:           {"true": On, "false": Off},
}

func (c *Catalog) parseChoice(s Setting, word string) (Value, error) {
	var begun []string
	known := make([]string, len(s.Choices))
	for i, choice := range s.Choices {
		if known[i] = strings.ToLower(choice); word != "" && strings.HasPrefix(known[i], word) {
			begun = append(begun, known[i])
		}
	}
	index, err := strconv.Atoi(word)
	state := map[string]string{"true": On, "yes": On, "1": On, "false": Off, "no": Off, "0": Off}[word]
	switch hidden := hiddenChoices[s.Name][word]; {
	case hidden != "" && (c.Engine == db.Postgres || s.Name == gtidConsistency):
		return Value{Text: hidden}, nil
	case slices.Contains(known, word) || len(known) == 0:
		return Value{Text: word}, nil
	case IsMySQL(c.Engine) && len(begun) == 1:
		return Value{Text: begun[0]}, nil
	case IsMySQL(c.Engine) && err == nil && index >= 0 && index < len(known):
		return Value{Text: known[index]}, nil
	case !IsMySQL(c.Engine) && slices.Contains(known, state):
		return c.parseChoice(s, state)
	default:
		return Value{}, errors.New("use one of " + strings.Join(s.Choices, ", "))
	}
}

var (
	numberWithUnit = regexp.MustCompile(`^([-+]?(?:0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))\s*([a-zA-Z]*)$`)
	suffixedNumber = regexp.MustCompile(`(?i)^([-+]?\d+)(?:([kmgtpe])i?b?)?$`)
)

// parseWithUnit reads PostgreSQL's numbers, where a leading zero makes an integer octal.
func parseWithUnit(s Setting, text string) (float64, error) {
	match := numberWithUnit.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("give a number")
	}
	number, _ := strconv.ParseFloat(match[1], 64) // one that is too large is out of range
	if whole, err := strconv.ParseInt(match[1], 0, 64); err == nil && (s.Kind == Integer || number == 0) {
		number = float64(whole)
	}
	units, list := memoryUnits, "B, kB, MB, GB or TB"
	if units[s.Unit] == 0 {
		units, list = timeUnits, "us, ms, s, min, h or d"
	}
	switch {
	case match[2] == "":
		return number, nil
	case units[s.Unit] == 0:
		return 0, errors.New("give a number without a unit")
	case units[match[2]] == 0:
		return 0, fmt.Errorf("its unit is one of %s, in just those letters", list)
	default:
		return number * units[match[2]] / units[s.Unit], nil
	}
}

var oldInteger = regexp.MustCompile(`^[-+]?(0[xX][0-9a-fA-F]+|\d+)\s*(kB|MB|GB|ms|s|min|h|d)?$`)

// parseWithOldUnit reads openGauss's numbers, which have no fractions of a unit and fewer units than PostgreSQL has now.
func parseWithOldUnit(s Setting, text string) (float64, error) {
	if s.Kind == Integer && !oldInteger.MatchString(text) {
		return 0, errors.New("give a whole number, and for a size kB, MB or GB, or for a time ms, s, min, h or d, in just those letters")
	}
	return parseWithUnit(s, text)
}

// parseSuffixed reads the numbers of MySQL and YashanDB, as in 64G.
func parseSuffixed(s Setting, text string) (float64, error) {
	if number, err := strconv.ParseFloat(text, 64); s.Kind == Real && err == nil && !math.IsNaN(number) {
		return number, nil
	}
	match := suffixedNumber.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("give a whole number, with K, M, G or T right after it for a size")
	}
	number, _ := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		number = math.Ldexp(number, 10*(1+strings.Index("KMGTPE", strings.ToUpper(match[2]))))
	}
	return number, nil
}

func parsePlain(_ Setting, text string) (float64, error) {
	if number, err := strconv.ParseUint(text, 0, 64); err == nil {
		return float64(number), nil
	}
	number, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		return 0, errors.New("give a whole number, without a unit")
	}
	return float64(number), nil
}
