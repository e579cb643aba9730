// Package flagtype is the kinds of flag that check their own values, for dbdyno's command line and for sysbench's.
package flagtype

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

// value implements pflag.Value.
type value[T any] struct {
	at     *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) String() string { return v.format(*v.at) }
func (v value[T]) Type() string   { return v.kind }

func (v value[T]) Set(text string) error {
	parsed, err := v.parse(text)
	if err == nil {
		*v.at = parsed
	}
	return err
}

// WholeNumber is the type of the flags that Int adds.
const WholeNumber = "N"

// Int adds a flag for a whole number within bounds.
func Int(flags *pflag.FlagSet, at *int, name string, usual, least, most int, help string) {
	*at = usual
	flags.Var(value[int]{at, WholeNumber, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		return n, nil
	}, strconv.Itoa}, name, help)
}

// Float adds a flag for a number within bounds.
func Float(flags *pflag.FlagSet, at *float64, name string, usual, least, most float64, help string) {
	*at = usual
	format := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	flags.Var(value[float64]{at, "X", func(text string) (float64, error) {
		x, err := ParseDecimal(text)
		if within := x >= least && x <= most; err != nil || !within {
			return 0, fmt.Errorf("give a number from %s to %s", format(least), format(most))
		}
		return x, nil
	}, format}, name, help)
}

// Switch is on or off.
type Switch bool

// ParseSwitch reads the usual words for on and off.
func ParseSwitch(text string) (Switch, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes", "1":
		return true, nil
	case "off", "false", "no", "0":
		return false, nil
	default:
		return false, errors.New("give on or off")
	}
}

// Toggle adds a flag for a switch. Without a value it means on.
func Toggle(flags *pflag.FlagSet, at *Switch, name string, usual Switch, help string) {
	*at = usual
	format := func(s Switch) string { return map[Switch]string{true: "on", false: "off"}[s] }
	flags.VarPF(value[Switch]{at, "", ParseSwitch, format}, name, "", help).NoOptDefVal = "on"
}

// Choose adds a flag that takes one of a few words. Its default is what at holds.
func Choose[T ~string](flags *pflag.FlagSet, at *T, name, help string, allowed ...T) {
	words := spelling.Words(allowed)
	list := strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
	flags.Var(value[T]{at, "word", func(text string) (T, error) {
		word := T(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(text)))
		if !slices.Contains(allowed, word) {
			return "", errors.New("use " + list)
		}
		return word, nil
	}, func(word T) string { return string(word) }}, name, help+": "+list)
}

// Parsed adds a flag without a default for a value of any type. As text, it is what the user wrote.
func Parsed[T any](flags *pflag.FlagSet, at *T, name, help string, parse func(string) (T, error)) {
	var written string
	flags.Var(value[T]{at, "value", func(text string) (T, error) {
		written = text
		return parse(text)
	}, func(T) string { return written }}, name, help)
}
