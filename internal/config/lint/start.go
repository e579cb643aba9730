package lint

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

const stops = "the server will not start"

// severityWith is that of a conflict between settings. It is only a warning if one of them may be set in another file.
func (s *subject) severityWith(names ...string) finding.Severity {
	unset := func(name string) bool { return s.Has(name) && !s.sets(name) }
	if s.isFragment() && slices.ContainsFunc(names, unset) {
		return finding.Warning
	}
	return finding.Error
}

// lastOf is the one of some settings that the file sets last, or empty.
func (s *subject) lastOf(names ...string) string {
	for _, t := range slices.Backward(s.settings) {
		if slices.Contains(names, t.key.Name) && s.sets(t.key.Name) {
			return t.key.Name
		}
	}
	return ""
}

// postgresStart makes the checks that the server makes only as it starts, after `postgres -C` would have passed the file.
func (s *subject) postgresStart() {
	segment := s.walSegmentSize()
	for _, name := range []string{"min_wal_size", "max_wal_size"} {
		if s.size(name) < 2*segment {
			s.sayf(name, TopicRange, finding.Error, "is less than two WAL segments of %s: %s", segment, stops)
		}
	}
	reserved := s.number("superuser_reserved_connections") + s.number("reserved_connections")
	if reserved >= s.number("max_connections") {
		s.sayf(s.lastOf("max_connections", "superuser_reserved_connections", "reserved_connections"), TopicContradiction,
			s.severityWith("max_connections"), "leaves no connection that is not reserved, with %.0f reserved of %.0f: %s",
			reserved, s.number("max_connections"), stops)
	}
	if s.is("wal_level", "minimal") && s.is("summarize_wal", catalog.On) {
		s.sayf("summarize_wal", TopicContradiction, finding.Error, "does not go with wal_level = minimal: %s", stops)
	}
	if s.Version.Major >= 15 && s.is("huge_pages", catalog.On) && s.is("shared_memory_type", "sysv") {
		s.sayf("shared_memory_type", TopicContradiction, finding.Error, "does not go with huge_pages = on: %s", stops)
	}
	least, most := s.value("ssl_min_protocol_version").Text, s.value("ssl_max_protocol_version").Text
	if s.is("ssl", catalog.On) && most != "" && most < least { // the names sort as the versions do
		s.sayf("ssl_max_protocol_version", TopicContradiction, s.severityWith("ssl_min_protocol_version"),
			"is below ssl_min_protocol_version: %s", stops)
	}
	s.recoveryTargets()
}

var walSegmentName = regexp.MustCompile(`^[0-9A-F]{24}$`)

// walSegmentSize is that of the server or of the data directory if either is at hand, and otherwise initdb's default.
func (s *subject) walSegmentSize() bytesize.Size {
	if server := s.options.Server; server != nil {
		if size, err := s.Parse(s.Settings["wal_segment_size"], server.Effective["wal_segment_size"]); err == nil {
			return bytesize.Size(size.Number)
		}
	}
	if directory := s.dataDirectory(); directory != "" {
		entries, _ := os.ReadDir(filepath.Join(directory, "pg_wal")) // which may be on another machine
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && walSegmentName.MatchString(entry.Name()) {
				return bytesize.Size(info.Size())
			}
		}
	}
	return 16 * bytesize.MB
}

func (s *subject) recoveryTargets() {
	targets := strings.Fields("recovery_target recovery_target_lsn recovery_target_name recovery_target_time recovery_target_xid")
	first := ""
	for _, t := range s.settings {
		switch {
		case !slices.Contains(targets, t.key.Name) || t.Value == "" || s.winners[t.key.Name] != t:
		case first == "":
			first = t.Key
		default:
			s.sayf(t.key.Name, TopicValue, finding.Error, "is a second target beside %s: %s", first, stops)
		}
	}
}
