package db

import "regexp"

// Both patterns are greedy: in a malformed URL it is better to hide too much.
var secretPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?is)password=([^&]+)`),
	regexp.MustCompile(`(?s)(?:^[^:/]*|//[^:/]*):([^/].*|/[^/].*)@`),
}

// SecretSpans finds what may be a password in a command-line argument, as start and end offsets.
func SecretSpans(arg string) [][2]int {
	var spans [][2]int
	for _, pattern := range secretPatterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(arg, -1) {
			spans = append(spans, [2]int{match[2], match[3]})
		}
	}
	return spans
}
