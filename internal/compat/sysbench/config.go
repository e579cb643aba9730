package sysbench

import (
	"errors"
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/compat"
)

func (p *parser) readConfig(path string) []setting {
	lines, err := textfile.Read(path)
	if err != nil {
		p.Remarks.Errorf(compat.Place{}, "--config-file: %v", err)
	}
	return parseConfig(path, lines, &p.Remarks)
}

// parseConfig reads lines of the form NAME=VALUE.
func parseConfig(file string, lines []textfile.Line, remarks *compat.Remarks) (settings []setting) {
	for _, line := range lines {
		at, text := compat.Place{File: file, Line: line.Number}, textfile.Trim(line.Text)
		if text == "" || strings.ContainsAny(text[:1], "#;[") || strings.HasPrefix(text, "//") {
			continue
		}
		name, rest, found := strings.Cut(text, "=")
		values, err := splitValues(rest)
		switch name = normal(strings.TrimPrefix(name, "--")); {
		case spelling.PastedDash(name) != nil:
			remarks.Errorf(at, "the name begins with a pasted dash (%U); a name has no dashes before it", []rune(strings.TrimLeft(name, "-"))[0])
		case strings.Contains(name, "＝"):
			remarks.Errorf(at, "the line has a full-width sign; type = in its place")
		case !found:
			remarks.Notef(at, "this line has no =, and is not used")
		case err != nil:
			remarks.Errorf(at, "%s: %v", spelling.Name(name), err)
		case name == "config-file":
			remarks.Errorf(at, "a config file cannot name another")
		case len(values) > 1 && !isList(name):
			remarks.Errorf(at, "%s has several values; put quotes around one that holds a blank or a comma", spelling.Name(name))
		default:
			settings = append(settings, setting{Place: at, name: name, value: strings.Join(values, ",")})
		}
	}
	return settings
}

func isList(name string) bool {
	return strings.HasSuffix(name, "-host") || strings.HasSuffix(name, "-port") || strings.HasSuffix(name, "-socket") ||
		name == "report-checkpoints" || name == "mysql-ignore-errors"
}

var otherComment = regexp.MustCompile(`^(;|//)(\s|$)`)

// splitValues parts values at commas and blanks, except between quotes. A comment may begin where a value could.
func splitValues(text string) (values []string, err error) {
	separates := func(r rune) bool { return r == ',' || textfile.IsBlank(r) }
	for {
		if text = strings.TrimLeftFunc(text, separates); text == "" || text[0] == '#' || otherComment.MatchString(text) {
			return values, nil
		}
		var value string
		if quote := text[:1]; quote == `"` || quote == "'" {
			var closed bool
			if value, text, closed = strings.Cut(text[1:], quote); !closed {
				return nil, errors.New("a quote is not closed")
			}
		} else {
			end := strings.IndexFunc(text+",", separates)
			value, text = text[:end], text[end:]
		}
		values = append(values, value)
	}
}
