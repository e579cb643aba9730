package catalog

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Value is a setting's value, such that two spellings of one value are equal.
type Value struct {
	// Number is the value of an integer or a real, in the setting's unit.
	Number float64
	// Text is On or Off for a switch, and in lower case for a choice.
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

// Parse reads a value as the server would, but does not check its range. The error says what the server would take.
func (c *Catalog) Parse(setting Setting, text string) (Value, error) {
	switch setting.Kind {
	case Bool:
		return c.dialect().parseSwitch(strings.ToLower(text))
	case Enum:
		return c.dialect().parseChoice(setting, strings.ToLower(text))
	case Set, Flags:
		return c.dialect().parseList(setting, strings.ToLower(text))
	case Integer, Real:
		return c.dialect().parseNumber(setting, strings.TrimSpace(text))
	default:
		return Value{Text: text}, nil
	}
}

func (d *Dialect) parseSwitch(word string) (Value, error) {
	parse := d.ParseSwitch
	if parse == nil {
		parse = parseStrictSwitch
	}
	state := parse(word)
	if state == "" {
		return Value{}, errors.New("use on or off")
	}
	return Value{Text: state}, nil
}

func parseStrictSwitch(word string) string {
	switch word {
	case "on", "true", "1":
		return On
	case "off", "false", "0":
		return Off
	default:
		return ""
	}
}

func (d *Dialect) parseChoice(setting Setting, word string) (Value, error) {
	hidden := d.HiddenChoices[setting.Name]
	if meant := hidden[word]; meant != "" {
		return Value{Text: meant}, nil
	}

	choices := make([]string, len(setting.Choices))
	for i, choice := range setting.Choices {
		choices[i] = strings.ToLower(choice)
	}
	if len(choices) == 0 || slices.Contains(choices, word) {
		return Value{Text: word}, nil
	}

	match := d.MatchChoice
	if match == nil {
		match = matchSwitchChoice
	}
	choice := match(choices, word)
	if choice == "" {
		return Value{}, errors.New("use one of " + strings.Join(setting.Choices, ", "))
	}
	return Value{Text: cmp.Or(hidden[choice], choice)}, nil
}

// matchSwitchChoice takes the other words for on and off, where those two are among the choices.
func matchSwitchChoice(choices []string, word string) string {
	var state string
	switch word {
	case "true", "yes", "1":
		state = On
	case "false", "no", "0":
		state = Off
	}
	if !slices.Contains(choices, state) {
		return ""
	}
	return state
}

func (d *Dialect) parseList(setting Setting, text string) (Value, error) {
	if text != "" && d.CheckList != nil {
		if err := d.CheckList(setting, text); err != nil {
			return Value{}, err
		}
	}
	return Value{Text: text}, nil
}

func (d *Dialect) parseNumber(setting Setting, text string) (Value, error) {
	parse := d.ParseNumber
	if parse == nil {
		parse = parseSuffixedNumber
	}
	number, err := parse(setting, text)
	if setting.Kind == Integer {
		number = math.RoundToEven(number)
	}
	return Value{Number: number}, err
}

var suffixedNumber = regexp.MustCompile(`(?i)^([-+]?\d+)(?:([kmgtpe])i?b?)?$`)

// parseSuffixedNumber reads a number such as 64G.
func parseSuffixedNumber(setting Setting, text string) (float64, error) {
	if setting.Kind == Real {
		if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(number) {
			return number, nil
		}
	}

	match := suffixedNumber.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("give a whole number, with K, M, G or T right after it for a size")
	}
	number, _ := strconv.ParseFloat(match[1], 64) // one that is too large is out of range
	if suffix := strings.ToUpper(match[2]); suffix != "" {
		powerOf1024 := 1 + strings.Index("KMGTPE", suffix)
		number = math.Ldexp(number, 10*powerOf1024)
	}
	return number, nil
}
