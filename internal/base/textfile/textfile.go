// Package textfile reads the small files that people write, however their editor saved them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes above which a file is refused.
const MaxSize = 1 << 20

// Line is a line of a file, without its ending.
type Line struct {
	Number int
	Text   string
	// Latin1 is true if the line is not UTF-8, and so was read as ISO 8859-1.
	Latin1 bool
	// Marked is true for the first line of a file that has a byte-order mark or is in UTF-16.
	Marked bool
}

// Read returns the lines of a file.
func Read(path string) ([]Line, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxSize {
		return nil, fmt.Errorf("%s is larger than 1 MB, so it is not a file of settings", path)
	}
	lines, err := Split(content)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return lines, nil
}

// Split decodes a file's content. Its error begins with the number of a line.
func Split(content []byte) ([]Line, error) {
	// Without a byte-order mark, UTF-16 shows by the zeros in its ASCII characters.
	unmarked := encoding.Nop
	if at := bytes.IndexByte(content, 0); at >= 0 && 4*bytes.Count(content, []byte{0}) >= len(content) {
		unmarked = utf16.UTF16(utf16.Endianness(at%2 == 1), utf16.IgnoreBOM)
	}
	marked := unmarked != encoding.Nop || bytes.HasPrefix(content, []byte("\ufeff"))
	content, _, err := transform.Bytes(utf16.BOMOverride(unmarked.NewDecoder()), content)
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	var lines []Line
	for text := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n") {
		line := Line{Number: len(lines) + 1, Text: text, Latin1: !utf8.ValidString(text), Marked: marked && len(lines) == 0}
		if strings.ContainsRune(text, 0) {
			return nil, fmt.Errorf("%d: this is not text: it holds a zero byte", line.Number)
		}
		if line.Latin1 {
			line.Text, _ = charmap.ISO8859_1.NewDecoder().String(text) // every byte is a character in it
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// IsBlank reports whether a character shows as nothing: any space, no-break and zero-width ones too, and the
// mark that DOS ends a file with.
func IsBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == '\x1a' }

// Trim removes blanks from both ends.
func Trim(text string) string { return strings.TrimFunc(text, IsBlank) }
