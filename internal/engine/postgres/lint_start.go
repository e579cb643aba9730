package postgres

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/lint"
)

// lintStart makes the checks that the server makes only as it starts, after `postgres -C` would have passed the file.
func lintStart(c *lint.Checker) {
	segment := walSegmentSizeOfFile(c)
	for _, name := range []string{"min_wal_size", "max_wal_size"} {
		if c.Size(name) < 2*segment {
			c.Errorf(name, lint.TopicRange, "is less than two WAL segments of %s: %s", segment, lint.WillNotStart)
		}
	}
	lintReservedConnections(c)

	if c.Is("wal_level", "minimal") && c.IsOn("summarize_wal") {
		c.Errorf("summarize_wal", lint.TopicContradiction,
			"does not go with wal_level = minimal: %s", lint.WillNotStart)
	}
	if c.Version.Major >= 15 && c.IsOn("huge_pages") && c.Is("shared_memory_type", "sysv") {
		c.Errorf("shared_memory_type", lint.TopicContradiction,
			"does not go with huge_pages = on: %s", lint.WillNotStart)
	}
	lintTLSVersions(c)
	lintRecoveryTargets(c)
}

var walSegmentFileName = regexp.MustCompile(`^[0-9A-F]{24}$`)

// walSegmentSizeOfFile returns the size that the server or the data directory has if either is at hand, and otherwise
// initdb's default.
func walSegmentSizeOfFile(c *lint.Checker) bytesize.Size {
	const name = "wal_segment_size"
	if running := c.Server(); running != nil {
		if size, err := c.Parse(c.Settings[name], running.Effective[name]); err == nil {
			return bytesize.Size(size.Number)
		}
	}

	if directory := DataDirectoryOfFile(c); directory != "" {
		files, _ := os.ReadDir(filepath.Join(directory, "pg_wal")) // it may be on another machine
		for _, file := range files {
			if info, err := file.Info(); err == nil && walSegmentFileName.MatchString(file.Name()) {
				return bytesize.Size(info.Size())
			}
		}
	}
	return 16 * bytesize.MB
}

func lintReservedConnections(c *lint.Checker) {
	limit := c.Number("max_connections")
	reserved := c.Number("superuser_reserved_connections") + c.Number("reserved_connections")
	if reserved < limit {
		return
	}
	last := c.LastSet("max_connections", "superuser_reserved_connections", "reserved_connections")
	c.Reportf(last, lint.TopicContradiction, c.ConflictSeverity("max_connections"),
		"leaves no connection that is not reserved, with %.0f reserved of %.0f: %s", reserved, limit, lint.WillNotStart)
}

func lintTLSVersions(c *lint.Checker) {
	oldest := c.Text("ssl_min_protocol_version")
	newest := c.Text("ssl_max_protocol_version")
	if c.IsOn("ssl") && newest != "" && newest < oldest { // the names sort as the versions do
		c.Reportf("ssl_max_protocol_version", lint.TopicContradiction, c.ConflictSeverity("ssl_min_protocol_version"),
			"is below ssl_min_protocol_version: %s", lint.WillNotStart)
	}
}

var recoveryTargetSettings = []string{
	"recovery_target", "recovery_target_lsn", "recovery_target_name", "recovery_target_time", "recovery_target_xid",
}

func lintRecoveryTargets(c *lint.Checker) {
	var first *lint.Line
	for _, line := range c.Lines {
		if !slices.Contains(recoveryTargetSettings, line.Name()) || line.Value == "" || c.Winner(line.Name()) != line {
			continue
		}
		if first == nil {
			first = line
			continue
		}
		c.Errorf(line.Name(), lint.TopicValue, "is a second target beside %s: %s", first.Key, lint.WillNotStart)
	}
}
