package sysbench

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/compat"
)

func (p *parser) readConfig(path string) []setting {
	lines, err := textfile.Read(path)
	if err != nil {
		p.refuse("%v: %v", configFile, err)
	}
	return parseConfig(path, lines, &p.Remarks)
}

// parseConfig reads lines of the form NAME=VALUE.
func parseConfig(file string, lines []textfile.Line, remarks *compat.Remarks) []setting {
	var settings []setting
	for _, line := range lines {
		text := textfile.Trim(line.Text)
		if text == "" || strings.ContainsAny(text[:1], "#;[") || strings.HasPrefix(text, "//") {
			continue
		}
		if s, isRight := parseConfigLine(finding.Place{File: file, Line: line.Number}, text, remarks); isRight {
			settings = append(settings, s)
		}
	}
	return settings
}

// parseConfigLine makes one remark on a line that gives no setting.
func parseConfigLine(at finding.Place, text string, remarks *compat.Remarks) (s setting, isRight bool) {
	written, rest, hasValue := strings.Cut(text, "=")
	name := normalName(strings.TrimPrefix(written, "--"))
	values, splitErr := splitValues(rest)
	value := strings.Join(values, ",")
	encodingErr := textfile.CheckEncoding(written + value)
	switch {
	case spelling.PastedDash(name) != nil:
		dash, _ := utf8.DecodeRuneInString(strings.TrimLeft(name, "-"))
		remarks.Errorf(at, "the name begins with a pasted dash (%U); a name has no dashes before it", dash)
	case strings.Contains(name, "＝"):
		remarks.Errorf(at, "the line has a full-width sign; type = in its place")
	case !hasValue:
		remarks.Notef(at, "this line has no =, and is not used")
	case encodingErr != nil:
		remarks.Errorf(at, "%v", encodingErr)
	case splitErr != nil:
		remarks.Errorf(at, "%s: %v", spelling.Name(name), splitErr)
	case name == configFile.Name:
		remarks.Errorf(at, "a config file cannot name another")
	case len(values) > 1 && !isList(name):
		remarks.Errorf(at, "%s has several values; put quotes around one that holds a blank or a comma",
			spelling.Name(name))
	default:
		return setting{Place: at, name: name, value: value}, true
	}
	return setting{}, false
}

func isList(name string) bool {
	for _, suffix := range []string{"-host", "-port", "-socket"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return name == checkpoints.Name || name == ignoreErrors.Name
}

// otherComment matches the start of a comment that does not begin with #.
var otherComment = regexp.MustCompile(`^(;|//)(\s|$)`)

// splitValues parts values at commas and blanks, except between quotes. A comment may begin where a value could.
func splitValues(text string) ([]string, error) {
	separates := func(r rune) bool { return r == ',' || textfile.IsBlank(r) }
	var values []string
	for {
		text = strings.TrimLeftFunc(text, separates)
		if text == "" || text[0] == '#' || otherComment.MatchString(text) {
			return values, nil
		}

		quote := text[:1]
		if quote != `"` && quote != "'" {
			end := strings.IndexFunc(text+",", separates)
			values = append(values, text[:end])
			text = text[end:]
			continue
		}
		value, rest, closed := strings.Cut(text[1:], quote)
		if !closed {
			return nil, errors.New("a quote is not closed")
		}
		values = append(values, value)
		text = rest
	}
}
