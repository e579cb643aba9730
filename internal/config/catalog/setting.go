package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

// Kind is the type of a setting's values.
type Kind string

// The kinds.
const (
	Bool    Kind = "bool"
	Integer Kind = "integer"
	Real    Kind = "real"
	Enum    Kind = "enum"
	Set     Kind = "set"   // any of the choices, between commas
	Flags   Kind = "flags" // as in mrr=on,semijoin=off
	Text    Kind = "text"  // or of a type that is not known
)

// KindOf returns the kind that a server's name for a type stands for.
func KindOf(typeName string) Kind {
	word := strings.ToLower(typeName)
	switch {
	case strings.HasPrefix(word, "bool"):
		return Bool
	case strings.Contains(word, "int"):
		return Integer
	case word == "real" || word == "double":
		return Real
	case word == "enum":
		return Enum
	default:
		return Text
	}
}

// Setting describes one setting.
type Setting struct {
	Name string
	Kind Kind
	// Unit is what a bare number counts, such as 8kB or ms.
	Unit string
	// Min and Max are equal if the range is not known.
	Min, Max float64
	Default  string
	Choices  []string
	// Listed is true if the program lists the setting, and Shown if a running server does.
	Listed, Shown bool
	// Fixed is true if no file can set it, and Ignored if the server takes it only so that old files still work.
	Fixed, Ignored bool
}

// HasRange reports whether the setting's range is known.
func (s Setting) HasRange() bool { return s.Min != s.Max }

// IsOutOfRange reports whether a number is known to be outside the setting's range.
func (s Setting) IsOutOfRange(number float64) bool {
	return s.HasRange() && (number < s.Min || number > s.Max)
}

// SetRange sets the range from a server's texts. A text that is no number counts as 0, and bounds that do not rise
// leave the range unknown.
func (s *Setting) SetRange(least, most string) {
	s.Min, _ = strconv.ParseFloat(least, 64)
	s.Max, _ = strconv.ParseFloat(most, 64)
	if s.Min >= s.Max {
		s.Min = 0
		s.Max = 0
	}
}

var memoryUnits = map[string]float64{
	"B":    1,
	"kB":   1 << 10,
	"8kB":  8 << 10,
	"MB":   1 << 20,
	"16MB": 16 << 20,
	"GB":   1 << 30,
	"TB":   1 << 40,
}

// BytesPerUnit returns the size of a unit of memory, or 0 for any other unit.
func BytesPerUnit(unit string) float64 { return memoryUnits[unit] }

// IsMemory reports whether the setting's unit is a size.
func (s Setting) IsMemory() bool { return BytesPerUnit(s.Unit) > 0 }

// Bytes returns a number of the setting's units as a size. Without a unit, the number counts bytes.
func (s Setting) Bytes(number float64) bytesize.Size {
	const maxBytes = 1 << 56 // so that sums of sizes do not overflow
	bytes := max(number, 0) * max(BytesPerUnit(s.Unit), 1)
	return bytesize.Size(min(bytes, maxBytes))
}

// WordError says that a list holds a word that its setting does not have.
type WordError struct{ Word string }

func (e *WordError) Error() string { return fmt.Sprintf("it has no %q", e.Word) }

// HasChoice reports whether a word is among the choices, in any letter case.
func (s Setting) HasChoice(word string) bool {
	return slices.ContainsFunc(s.Choices, func(choice string) bool { return strings.EqualFold(choice, word) })
}

// addChoices adds words, which are between blanks.
func (s *Setting) addChoices(words string) {
	for word := range strings.FieldsSeq(words) {
		if !slices.Contains(s.Choices, word) {
			s.Choices = append(slices.Clip(s.Choices), word)
		}
	}
}

func splitChoices(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, ",")
}
