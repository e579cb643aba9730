package experiment

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

// settingsFile is a postgresql.conf or a my.cnf that is put together from the user's files and further settings.
// It keeps every line of those files: also comments, other programs' groups, and what a managed server does not take.
type settingsFile struct {
	known *catalog.Catalog
	lines []settingsLine
}

type settingsLine struct {
	text string
	// entry has no key unless the line is a setting. Its place is empty unless the line is copied from a file.
	entry conffile.Entry
	// replaced is true if a later line takes its place.
	replaced bool
}

func (f *settingsFile) syntax() conffile.Syntax { return catalog.SyntaxOf(f.known.Engine) }

// copy adds the lines of a file.
func (f *settingsFile) copy(path string) error {
	lines, err := textfile.Read(path)
	if err != nil {
		return fmt.Errorf("copy the settings of %s: %w", path, err)
	}
	entries, read := map[int]conffile.Entry{}, server.Settings{}
	for _, entry := range conffile.Parse(path, lines, f.syntax()).Entries {
		if entry.File == path {
			entries[entry.Line] = entry
		}
		if f.known.Reads(entry) {
			read = append(read, server.Setting{Entry: entry})
		}
	}
	f.replace(read)
	for _, line := range lines {
		entry := entries[line.Number]
		entry.Place = conffile.Place{File: path, Line: line.Number}
		f.lines = append(f.lines, settingsLine{text: f.anchorInclude(line.Text, filepath.Dir(path)), entry: entry})
	}
	// PostgreSQL reads this file beside its own, where no line names it.
	f.set(slices.DeleteFunc(read, func(s server.Setting) bool {
		return s.File == path || filepath.Base(s.File) != "postgresql.auto.conf"
	}))
	return nil
}

var includeLine = map[conffile.Syntax]*regexp.Regexp{
	conffile.Postgres: regexp.MustCompile(`(?i)^(\s*include(?:_if_exists|_dir)?(?:\s*=\s*|\s+))(?:'((?:[^']|'')*)'|([^\s#']+))`),
	conffile.MySQL:    regexp.MustCompile(`^(\s*!\s*include(?:dir)?\s+)(\S.*)()$`),
}

// anchorInclude makes the path of an include absolute, so that the copy finds the same file as the original.
func (f *settingsFile) anchorInclude(text, directory string) string {
	match := includeLine[f.syntax()].FindStringSubmatch(text)
	if match == nil || filepath.IsAbs(match[2]+match[3]) {
		return text
	}
	if f.syntax() == conffile.MySQL {
		return match[1] + filepath.Join(directory, match[2])
	}
	quoted := strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(directory)
	return match[1] + "'" + filepath.Join(quoted, match[2]+match[3]) + "'" + text[len(match[0]):]
}

// set adds settings at the end, where they win over any that an included file has.
func (f *settingsFile) set(settings server.Settings) {
	if len(settings) == 0 {
		return
	}
	f.replace(settings)
	if f.syntax() == conffile.MySQL && f.lastGroup() != "[mysqld]" {
		f.lines = append(f.lines, settingsLine{text: "[mysqld]"})
	}
	for _, setting := range settings {
		entry := conffile.Entry{Group: "mysqld", Key: setting.Key, Value: setting.Value, Bare: setting.Bare}
		f.lines = append(f.lines, settingsLine{text: f.syntax().Line(entry, setting.Why), entry: entry})
	}
}

func (f *settingsFile) lastGroup() string {
	for _, line := range slices.Backward(f.lines) {
		if text := textfile.Trim(line.text); strings.HasPrefix(text, "[") {
			return text
		}
	}
	return ""
}

func (f *settingsFile) replace(later server.Settings) {
	keys := keysOf(f.known, later)
	for i, line := range f.lines {
		if line.entry.Key != "" && f.known.Reads(line.entry) && keys.Overrides(line.entry.Key) {
			f.lines[i].replaced = true
		}
	}
}

// credentialWord matches what a command has if it logs in somewhere by itself.
var credentialWord = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|auth|identified|` +
	`\S:\S*@|\s(-u|--user)[ =]?\S+:|\s-p\S`)

// holdsPassword is false for a command or a connection string of the user's file that shows no sign of one, since a
// file without its archive_command would do more harm.
func (line settingsLine) holdsPassword() bool {
	entry := line.entry
	switch {
	case db.LooksSecret("", line.text): // as a comment may
		return true
	case entry.File == "":
		return db.LooksSecret(entry.Key, entry.Value)
	default:
		return db.LooksSecret(entry.Key, entry.Value) && credentialWord.MatchString(entry.Key+" "+entry.Value)
	}
}

// withheld names the settings that text leaves out.
func (f *settingsFile) withheld() (names []string) {
	for _, line := range f.lines {
		switch {
		case line.entry.Key == "" || line.replaced || !line.holdsPassword():
		case line.entry.File == "":
			names = append(names, line.entry.Key)
		default:
			names = append(names, fmt.Sprintf("%s (%s)", line.entry.Key, line.entry.Place))
		}
	}
	return names
}

// mayHoldSecrets reports whether text has a value that is not known to be harmless.
func (f *settingsFile) mayHoldSecrets() bool {
	return slices.ContainsFunc(f.lines, func(line settingsLine) bool {
		return !line.holdsPassword() && db.RedactSetting(line.entry.Key, line.entry.Value) != line.entry.Value
	})
}

func (f *settingsFile) text() string {
	var text strings.Builder
	for _, line := range f.lines {
		switch {
		case line.replaced && line.entry.File == "":
		case line.holdsPassword() && line.entry.Key == "":
			text.WriteString("# A comment is left out here, since it may hold a password.\n")
		case line.holdsPassword():
			text.WriteString("# " + line.entry.Key + " is left out, since it may hold a secret.\n")
		case line.replaced:
			text.WriteString("# replaced below: " + line.text + "\n")
		default:
			text.WriteString(line.text + "\n")
		}
	}
	return text.String()
}
