package option

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
)

// Type is a kind of value.
type Type[T any] struct {
	// Label names the type in the help, unless the option's help has a name in backquotes.
	Label string
	// Parse depends on nothing but its text. Its error is advice, as in "give a number from 1 to 9".
	Parse func(string) (T, error)
	// Format, if set, gives the usual spelling of a value. Otherwise values stay as they were written.
	Format func(T) string
	// Implied is the value of a flag that stands alone.
	Implied string

	choices func() []string
}

// syntax is what the table needs of a Type, whatever its values are.
type syntax struct {
	label, implied string
	choices        func() []string
	normalize      func(string) (string, error)
}

func (t Type[T]) syntax() syntax {
	normalize := func(text string) (string, error) {
		value, err := t.Parse(text)
		if err != nil || t.Format == nil {
			return text, err
		}
		return t.Format(value), nil
	}
	return syntax{label: t.Label, implied: t.Implied, choices: t.choices, normalize: normalize}
}

// Labelled returns the type with another label.
func (t Type[T]) Labelled(label string) Type[T] {
	t.Label = label
	return t
}

// Parsed is a type whose values stay as they were written.
func Parsed[T any](parse func(string) (T, error)) Type[T] {
	return Type[T]{Label: "value", Parse: parse}
}

// Text takes any text.
func Text() Type[string] {
	return Type[string]{Label: "string", Parse: func(text string) (string, error) { return text, nil }}
}

// Bool is a switch that is written as true or false.
func Bool() Type[bool] {
	parse := func(text string) (bool, error) {
		value, err := strconv.ParseBool(text)
		if err != nil {
			return false, errors.New("give true or false")
		}
		return value, nil
	}
	return Type[bool]{Label: "bool", Parse: parse, Format: strconv.FormatBool, Implied: "true"}
}

// OnOff is a switch that is written as sysbench's are.
func OnOff() Type[bool] { return Type[bool]{Parse: ParseOnOff, Format: FormatOnOff, Implied: "on"} }

// ParseOnOff reads the usual words for on and off.
func ParseOnOff(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes", "1":
		return true, nil
	case "off", "false", "no", "0":
		return false, nil
	default:
		return false, errors.New("give on or off")
	}
}

// FormatOnOff returns on or off.
func FormatOnOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// WholeLabel is the label of Whole.
const WholeLabel = "N"

// Whole is a whole number within bounds, in decimal digits.
func Whole[T int | int64](least, most T) Type[T] {
	parse := func(text string) (T, error) {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil || number < int64(least) || number > int64(most) {
			return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		return T(number), nil
	}
	return Type[T]{Label: WholeLabel, Parse: parse, Format: func(number T) string { return fmt.Sprint(number) }}
}

// ParseRange reads FROM-TO, or TO for a range from 1.
func ParseRange(text string, most int) (from, to int, err error) {
	first, last, hasBoth := strings.Cut(text, "-")
	if !hasBoth {
		first = "1"
		last = text
	}

	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(last)
	if fromErr != nil || toErr != nil || from < 1 || to < from || to > most {
		return 0, 0, fmt.Errorf("give FROM-TO, rising from 1 up to %d, as in 100-500", most)
	}
	return from, to, nil
}

// Unsigned is any whole number of 64 bits, such as a seed.
func Unsigned() Type[uint64] {
	parse := func(text string) (uint64, error) {
		number, err := strconv.ParseUint(text, 10, 64)
		switch {
		case errors.Is(err, strconv.ErrRange):
			return 0, errors.New("that number is far out of range")
		case err != nil:
			return 0, errors.New("give a whole number in plain digits")
		default:
			return number, nil
		}
	}
	return Type[uint64]{Label: "uint", Parse: parse, Format: func(number uint64) string { return fmt.Sprint(number) }}
}

// ParseDecimal is strconv.ParseFloat without Go's other spellings, such as 0x1p4 and Inf.
func ParseDecimal(text string) (float64, error) {
	if strings.Trim(text, "0123456789.eE+-") != "" {
		return 0, &strconv.NumError{Func: "ParseFloat", Num: text, Err: strconv.ErrSyntax}
	}
	return strconv.ParseFloat(text, 64)
}

// FormatDecimal writes a number in full, without an exponent.
func FormatDecimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// Decimal is a number within bounds.
func Decimal(least, most float64) Type[float64] {
	parse := func(text string) (float64, error) {
		number, err := ParseDecimal(text)
		if err != nil || number < least || number > most {
			return 0, fmt.Errorf("give a number from %s to %s", FormatDecimal(least), FormatDecimal(most))
		}
		return number, nil
	}
	return Type[float64]{Label: "X", Parse: parse, Format: FormatDecimal}
}

// Time is a length of time within bounds. The advice is for one outside them.
func Time(least, most time.Duration, advice string) Type[time.Duration] {
	parse := func(text string) (time.Duration, error) {
		length, err := time.ParseDuration(text)
		switch {
		case err != nil:
			return 0, errors.New("give a time of up to a year with its unit, as in 90s, 10m or 1h30m")
		case length < least || length > most:
			return 0, errors.New(advice)
		default:
			return length, nil
		}
	}
	return Type[time.Duration]{Label: "duration", Parse: parse, Format: time.Duration.String}
}

// Choice is one of a few words. Letter case does not matter, and _ or a blank may stand for -.
func Choice[T ~string](allowed ...T) Type[T] { return ChoiceOf(func() []T { return allowed }) }

// ChoiceOf is Choice for words that are not known until the program runs.
func ChoiceOf[T ~string](allowed func() []T) Type[T] {
	return Type[T]{
		Label: "word",
		Parse: func(text string) (T, error) {
			return T(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(text))), nil
		},
		Format:  func(word T) string { return string(word) },
		choices: func() []string { return spelling.Words(allowed()) },
	}
}

// Alternatives joins words as in "a, b or c".
func Alternatives(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// matching is text that fits a pattern.
func matching(expression, advice string) Type[string] {
	pattern := regexp.MustCompile(expression)
	text := Text()
	text.Parse = func(value string) (string, error) {
		if !pattern.MatchString(value) {
			return "", errors.New(advice)
		}
		return value, nil
	}
	return text
}
