package server

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// SettingsFile returns the file with the server's settings. It is outside the data directory, so a restore leaves it
// alone.
func (s *Server) SettingsFile() string { return s.File(s.traits().Settings.File) }

// SettingsFileInUse returns the file that the next start reads.
func (s *Server) SettingsFileInUse() string {
	if s.inTrial {
		return s.File(TrialFile)
	}
	return s.SettingsFile()
}

// OwnSettings returns the lines of the server's file that the server reads.
func (s *Server) OwnSettings() Settings {
	var settings Settings
	known := CatalogOf(s.Program)
	for _, entry := range s.entries() {
		if known.Reads(entry) {
			settings = append(settings, Setting{Entry: entry})
		}
	}
	return settings
}

// entries returns the lines of the server's file as it is now, since the user may have edited it.
func (s *Server) entries() []conffile.Entry { return s.EntriesOf(s.SettingsFile()) }

// EntriesOf returns the lines of a settings file and of the files that it includes, or none if it cannot be read.
func (s *Server) EntriesOf(path string) []conffile.Entry {
	file, err := conffile.Read(path, SyntaxOf(s.Engine))
	if err != nil {
		return nil
	}
	return file.Entries
}

// Values has the last value of each setting in some files, in small letters, by the name that the catalog gives it.
type Values map[string]string

// ValuesIn reads some settings files, in order. A bare key has the value "on".
func (s *Server) ValuesIn(files ...string) Values {
	known := CatalogOf(s.Program)
	values := Values{}
	for _, file := range files {
		for _, entry := range s.EntriesOf(file) {
			value := strings.ToLower(entry.Value)
			if entry.Bare {
				value = "on"
			}
			values[known.Resolve(entry.Key).Name] = value
		}
	}
	return values
}

// IsOn reports whether a setting is turned on.
func (v Values) IsOn(name string) bool {
	return slices.Contains([]string{"on", "1", "true", "yes", "always"}, v[name])
}

func (s *Server) writeSettings(text string) error { return s.WriteReadOnly(s.SettingsFile(), text) }

// changeSettings puts settings into the server's file, and returns the file's old text.
func (s *Server) changeSettings(changes Settings) (string, error) {
	before, after, err := s.editedSettings(changes)
	if err != nil {
		return "", err
	}
	slog.Debug("changing a server's settings", "file", s.SettingsFile(), "count", len(changes))
	return before, s.writeSettings(after)
}

// editedSettings returns the text of the server's file as it is, and with some settings in place of the lines that
// they override.
func (s *Server) editedSettings(changes Settings) (before, after string, err error) {
	content, err := os.ReadFile(s.SettingsFile())
	if err != nil {
		return "", "", err
	}
	lines, err := textfile.Split(content)
	if err != nil {
		return "", "", fmt.Errorf("%s:%w", s.SettingsFile(), err)
	}

	overridden := s.overriddenLines(lines, changes)
	var text strings.Builder
	var lastHeader string
	for _, line := range lines {
		if trimmed := textfile.Trim(line.Text); strings.HasPrefix(trimmed, "[") {
			lastHeader = trimmed
		}
		isAfterLastNewline := line.Text == "" && line.Number >= len(lines)
		if !overridden[line.Number] && !isAfterLastNewline {
			text.WriteString(line.Text + "\n")
		}
	}

	traits := s.traits().Settings
	if header := "[" + traits.Group + "]"; traits.Group != "" && lastHeader != header {
		text.WriteString(header + "\n")
	}
	for _, change := range changes {
		text.WriteString(traits.Syntax.Line(change.Entry, change.Why) + "\n")
	}
	return string(content), text.String(), nil
}

// overriddenLines tells, by number, which lines of the server's file some changes override.
func (s *Server) overriddenLines(lines []textfile.Line, changes Settings) map[int]bool {
	known := CatalogOf(s.Program)
	changed := changes.keySet(known)
	overridden := map[int]bool{}
	for _, entry := range conffile.Parse(s.SettingsFile(), lines, SyntaxOf(s.Engine)).Entries {
		if entry.File == s.SettingsFile() {
			overridden[entry.Line] = known.Reads(entry) && changed.Overrides(entry.Key)
		}
	}
	return overridden
}

// backUpSavedSettings reads the settings that a stopped server has saved itself, before a start with some changes.
// It returns a function that puts them back.
func (s *Server) backUpSavedSettings(changes Settings) (restore func() error) {
	nothing := func() error { return nil }
	name := s.traits().Files.SavedSettings
	if name == "" || len(changes) == 0 {
		return nothing
	}
	content, err := s.Account.readFile(s.File(name))
	if err != nil {
		return nothing
	}
	return func() error { return s.Account.writeFile(s.File(name), content) }
}

// persistedSettings returns nothing unless the driver is a SettingsPersister.
func (s *Server) persistedSettings() (path, text string) {
	if persister, ok := s.driver.(SettingsPersister); ok {
		return persister.PersistedSettings(s)
	}
	return "", ""
}

// checkNotPersisted refuses a change that a setting stored by the server itself would silently override.
func (s *Server) checkNotPersisted(changes Settings) error {
	path, text := s.persistedSettings()
	known := CatalogOf(s.Program)
	for _, change := range changes {
		name := regexp.QuoteMeta(known.Resolve(change.Key).Name)
		asLineOrJSONKey := regexp.MustCompile(`(?im)(^|")` + name + `( =|" ?:)`)
		if asLineOrJSONKey.MatchString(text) {
			return spelling.Errorf("%v would do nothing, since %s overrides it; "+
				"undo that with ALTER SYSTEM RESET or RESET PERSIST, or take its line out",
				option.Set.With(change.Key), path)
		}
	}
	return nil
}

// checkNoDataElsewhere finds a setting, added by hand, that keeps some of the data where no snapshot has it.
func (s *Server) checkNoDataElsewhere() error {
	known := CatalogOf(s.Program)
	dataPaths := s.traits().Settings.DataPaths
	for _, setting := range s.OwnSettings() {
		holdsData := slices.Contains(dataPaths, known.Resolve(setting.Key).Name)
		namesDirectory := strings.Contains(strings.TrimPrefix(setting.Value, "./"), "/")
		if holdsData && namesDirectory {
			return fmt.Errorf("%s: %s keeps files where dbdyno would not restore them", setting.Place, setting.Key)
		}
	}
	return nil
}
