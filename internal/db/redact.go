package db

import (
	"fmt"
	"regexp"
)

// Stars stand for a hidden value.
const Stars = "***"

// NumberedStars returns the stars for one of several hidden values that must be told apart.
func NumberedStars(number int) string { return fmt.Sprintf("%s (%d)", Stars, number) }

var hiddenValue = regexp.MustCompile(`^\*\*\*( \(\d+\))?$`)

// IsHidden reports whether a value is only the stars that stand for one.
func IsHidden(value string) bool { return hiddenValue.MatchString(value) }

// Secret is a password. It prints as stars, whatever the verb or encoder.
type Secret string

func (Secret) String() string { return Stars }

// GoString hides the secret from %#v.
func (Secret) GoString() string { return Stars }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(Stars), nil }

// passwordPatterns are greedy: in a malformed URL it is better to hide too much.
var passwordPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?is)^[^=?]*password=(.+)`),                  // an option, whose value may hold anything
	regexp.MustCompile(`(?is)password=([^&]+)`),                      // a parameter of a URL
	regexp.MustCompile(`(?s)(?:^[^:/]*|//[^:/]*):([^/].*|/[^/].*)@`), // USER:PASSWORD@
}

// SecretSpans finds what may be a password in a text, as start and end offsets.
func SecretSpans(text string) [][2]int {
	var spans [][2]int
	for _, pattern := range passwordPatterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, [2]int{match[2], match[3]})
		}
	}
	return spans
}

// Redact returns the text with stars for what may be a password.
func Redact(text string) string { return withStars(text, SecretSpans(text)) }

// withStars puts stars in the place of each run of bytes that the spans cover. The spans may overlap.
func withStars(text string, spans [][2]int) string {
	hidden := make([]bool, len(text))
	for _, span := range spans {
		for i := span[0]; i < span[1]; i++ {
			hidden[i] = true
		}
	}

	var shown []byte
	for i := range len(text) {
		switch {
		case !hidden[i]:
			shown = append(shown, text[i])
		case i == 0 || !hidden[i-1]:
			shown = append(shown, Stars...)
		}
	}
	return string(shown)
}
