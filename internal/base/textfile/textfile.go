// Package textfile reads the small files that people write, such as configuration files and plans.
//
// A file is in UTF-8, or in the encoding that its byte-order mark names. Bytes that are not UTF-8 stay in a line as
// they are, so that a comment in any encoding does no harm. A reader calls CheckEncoding on what is not a comment.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	unicodetext "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes above which a file is refused.
const MaxSize = 1 << 20

// dosEndOfFile is the character with which DOS ends a file.
const dosEndOfFile = '\x1a'

// Line is a line of a file, without its ending.
type Line struct {
	Number int
	Text   string
	// Marked is true for the first line of a file that begins with a byte-order mark.
	Marked bool
}

// ErrNotUTF8 says that a text holds bytes of another encoding. It quotes none of them, since they may be a secret's.
var ErrNotUTF8 = errors.New("it holds bytes that are not UTF-8 text, as GBK or Latin-1 has; save the file as UTF-8")

var errZeroByte = errors.New("this is not text: it holds a zero byte, " +
	"as a binary file does, or UTF-16 without a byte-order mark; save the file as UTF-8")

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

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

// Split decodes a file's content and returns its lines. Its error begins with the number of a line.
func Split(content []byte) ([]Line, error) {
	decoded, _, err := transform.Bytes(unicodetext.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}

	var lines []Line
	for text := range strings.SplitSeq(lineEnds.Replace(string(decoded)), "\n") {
		number := len(lines) + 1
		if strings.ContainsRune(text, 0) {
			return nil, fmt.Errorf("%d: %w", number, errZeroByte)
		}
		lines = append(lines, Line{Number: number, Text: text})
	}
	lines[0].Marked = !bytes.Equal(decoded, content) // only a mark makes the decoder change anything
	return lines, nil
}

// CheckEncoding returns ErrNotUTF8 if a key or a value holds bytes that are not UTF-8, or the replacement character
// that a conversion has put in their place. The caller adds the file and the line.
func CheckEncoding(text string) error {
	if strings.ContainsRune(text, utf8.RuneError) {
		return ErrNotUTF8
	}
	return nil
}

// IsBlank reports whether a character shows as nothing: any space, no-break and zero-width ones too, and the
// character with which DOS ends a file.
func IsBlank(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || r == dosEndOfFile
}

// Trim removes blanks from both ends of a text.
func Trim(text string) string { return strings.TrimFunc(text, IsBlank) }
