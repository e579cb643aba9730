package server

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Setting is a line of a server's settings, with a comment on where it is from.
type Setting struct {
	conffile.Entry
	Why string
}

// Settings is a server's own file, line by line.
type Settings []Setting

func setting(key, value, why string) Setting {
	return Setting{conffile.Entry{Key: key, Value: value}, why}
}

// value is that of the last line with a key, or empty.
func (settings Settings) value(key string) (value string) {
	for _, setting := range settings {
		if strings.EqualFold(setting.Key, key) {
			value = setting.Value
		}
	}
	return value
}

// PageCache is the Size of the server's.
func (settings Settings) PageCache() bytesize.Size {
	return settings.Size("shared_buffers", "memory_limit", "innodb_buffer_pool_size")
}

// Size is that of the last setting with one of the names, or 0 unless it is given with a unit, or in InnoDB's bytes.
func (settings Settings) Size(names ...string) (size bytesize.Size) {
	for _, setting := range settings {
		name := strings.ReplaceAll(strings.ToLower(setting.Key), "-", "_")
		if !slices.Contains(names, name) {
			continue
		}
		if bytes, err := strconv.ParseInt(setting.Value, 10, 64); err == nil && strings.HasPrefix(name, "innodb_") {
			size = bytesize.Size(bytes)
		} else {
			size, _ = bytesize.Parse(setting.Value)
		}
	}
	return size
}

// SettingsFile is the file that holds them. It is outside the data directory, so a restore leaves it alone.
func (s *Server) SettingsFile() string {
	if s.Engine == db.OceanBase {
		return s.File("observer.conf")
	}
	return s.File(string(SyntaxOf(s.Engine)))
}

// Text is the settings as a file for an engine, below a comment.
func (settings Settings) Text(engine db.Scheme, comment string) string {
	lines := []string{"# " + comment}
	if SyntaxOf(engine) == conffile.MySQL {
		lines = append(lines, "[mysqld]")
	}
	for _, setting := range settings {
		lines = append(lines, SyntaxOf(engine).Line(setting.Entry, setting.Why))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (s *Server) writeSettings(text string) error { return s.writeForServer(s.SettingsFile(), text) }

// writeForServer lets the server read a file, and not change it.
func (s *Server) writeForServer(path, text string) error {
	if !s.Account.isOther() {
		return durable.Write(path, []byte(text), 0o600)
	}
	if err := durable.Write(path, []byte(text), 0o640); err != nil {
		return err
	}
	return os.Chown(path, -1, s.Account.GID)
}

// change puts settings into the server's file. It returns the file as it was.
func (s *Server) change(changes Settings) (before string, err error) {
	before, after, err := s.settingsWith(changes)
	if err != nil {
		return "", err
	}
	return before, s.writeSettings(after)
}

// settingsWith returns the server's file as it is, and with some settings in place of the lines that they override.
func (s *Server) settingsWith(changes Settings) (before, after string, err error) {
	content, err := os.ReadFile(s.SettingsFile())
	if err != nil {
		return "", "", err
	}
	lines, err := textfile.Split(content)
	if err != nil {
		return "", "", fmt.Errorf("%s:%w", s.SettingsFile(), err)
	}
	known, syntax := catalogOf(s.Program), SyntaxOf(s.Engine)
	changed, overridden := changes.keys(known), map[int]bool{}
	for _, entry := range conffile.Parse(s.SettingsFile(), lines, syntax).Entries {
		if entry.File == s.SettingsFile() {
			overridden[entry.Line] = known.Reads(entry) && changed.Overrides(entry.Key)
		}
	}
	var text strings.Builder
	var lastGroup string
	for _, line := range lines {
		if trimmed := textfile.Trim(line.Text); strings.HasPrefix(trimmed, "[") {
			lastGroup = trimmed
		}
		if !overridden[line.Number] && (line.Text != "" || line.Number < len(lines)) {
			text.WriteString(line.Text + "\n")
		}
	}
	if syntax == conffile.MySQL && lastGroup != "[mysqld]" {
		text.WriteString("[mysqld]\n")
	}
	for _, change := range changes {
		text.WriteString(syntax.Line(change.Entry, change.Why) + "\n")
	}
	return string(content), text.String(), nil
}

// settingsInUse is the file that the next start reads.
func (s *Server) settingsInUse() string {
	if s.onTrial {
		return s.File(trialFile)
	}
	return s.SettingsFile()
}

// OwnSettings is those in the server's file that it reads.
func (s *Server) OwnSettings() (settings Settings) {
	known := catalogOf(s.Program)
	for _, entry := range s.entries() {
		if known.Reads(entry) {
			settings = append(settings, Setting{Entry: entry})
		}
	}
	return settings
}

// entries is the settings in the server's file as it is now, which the user may have edited.
func (s *Server) entries() []conffile.Entry {
	return s.entriesOf(s.SettingsFile())
}

func (s *Server) entriesOf(path string) []conffile.Entry {
	if file, err := conffile.Read(path, SyntaxOf(s.Engine)); err == nil {
		return file.Entries
	}
	return nil
}

// readData returns a file of the data directory, which may be missing.
func (s *Server) readData(name string) (path, text string) {
	path = filepath.Join(s.DataDirectory(), name)
	content, _ := os.ReadFile(path)
	return path, string(content)
}

// keepRemembered returns what puts back the settings that a stopped server has stored itself, as they were before some changes.
func (s *Server) keepRemembered(changes Settings) (putBack func() error) {
	name := s.flavor.traits().remembered
	var content []byte
	if name == "" || len(changes) == 0 || s.Account.act(func() (err error) { content, err = os.ReadFile(s.File(name)); return err }) != nil {
		return func() error { return nil }
	}
	return func() error {
		return s.Account.act(func() error { return durable.Write(s.File(name), content, 0o600) })
	}
}

// checkPersisted refuses a change that ALTER SYSTEM or SET PERSIST would silently override.
func (s *Server) checkPersisted(changes Settings) error {
	path, text := s.flavor.persisted(s)
	known := catalogOf(s.Program)
	for _, change := range changes {
		name := known.Resolve(change.Key).Name
		if regexp.MustCompile(`(?im)(^|")` + regexp.QuoteMeta(name) + `( =|" ?:)`).MatchString(text) {
			return fmt.Errorf("--set %s would do nothing, since %s overrides it; undo that with ALTER SYSTEM RESET or RESET PERSIST, or take its line out", change.Key, path)
		}
	}
	return nil
}

// checkNothingElsewhere finds a setting, added by hand, that keeps some of the data where no snapshot has it.
func (s *Server) checkNothingElsewhere() error {
	known := catalogOf(s.Program)
	holdsData := regexp.MustCompile(`^(innodb_(data_home_dir|data_file_path|undo_directory|doublewrite_dir|log_group_home_dir)|log_bin|aria_log_dir_path)$`)
	for _, entry := range s.entries() {
		if known.Reads(entry) && holdsData.MatchString(known.Resolve(entry.Key).Name) && strings.Contains(strings.TrimPrefix(entry.Value, "./"), "/") {
			return fmt.Errorf("%s: %s keeps files where dbdyno would not restore them", entry.Place, entry.Key)
		}
	}
	return nil
}
