package mysql

import (
	"cmp"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/lint"
)

// lintStart makes the checks that the server makes only as it starts, or after it has read all options.
func lintStart(c *lint.Checker) {
	lintCollation(c)
	lintStorageEngine(c)
	lintTimeZone(c)
	lintDataFiles(c)
	if size := uint64(c.Number("innodb_page_size")); bits.OnesCount64(size) > 1 {
		c.Errorf("innodb_page_size", lint.TopicValue, "is not a power of two: %s", lint.WillNotStart)
	}
	if lintsMySQL(c) {
		lintReplication(c)
	}
}

func lintReplication(c *lint.Checker) {
	ifMissing := finding.Warning // an excerpt or a template often leaves out what replication needs
	if c.InUse() && !c.IsFragment() {
		ifMissing = finding.Error
	}

	if strings.EqualFold(c.Text("gtid_mode"), catalog.On) && !c.IsOn(gtidConsistency) {
		if c.Sets(gtidConsistency) {
			c.Errorf(gtidConsistency, lint.TopicContradiction, "does not go with gtid_mode = ON: %s", lint.WillNotStart)
		} else if c.IsOff(gtidConsistency) {
			c.Reportf("gtid_mode", lint.TopicContradiction, ifMissing,
				"needs %s = ON, here or elsewhere, or %s", gtidConsistency, lint.WillNotStart)
		}
	}
	if !lintsMySQL8(c) && !c.IsOff("log_bin") && c.Winner("server_id") == nil {
		c.Reportf("log_bin", lint.TopicContradiction, ifMissing,
			"needs a server_id, here or elsewhere, or %s", lint.WillNotStart)
	}
}

var knownStorageEngines = strings.Fields(`innodb innobase myisam memory heap csv archive blackhole merge mrg_myisam
	federated aria maria ndb ndbcluster rocksdb tokudb spider connect columnstore mroonga`)

func lintStorageEngine(c *lint.Checker) {
	const defaultEngine = "default_storage_engine"
	for _, name := range []string{defaultEngine, "default_tmp_storage_engine"} {
		storage := strings.ToLower(c.Text(name))
		if storage == "" || slices.Contains(knownStorageEngines, storage) {
			continue
		}
		if nearest := spelling.Closest(storage, knownStorageEngines); nearest != "" {
			c.Errorf(name, lint.TopicValue, "is no storage engine: %s; did you mean %s?", lint.WillNotStart, nearest)
		} else {
			c.Warnf(name, lint.TopicValue,
				"is no storage engine that dbdyno knows; unless a plugin has it, %s", lint.WillNotStart)
		}
	}

	defaultsToInnoDB := strings.ToLower(cmp.Or(c.Text(defaultEngine), "innodb")) == "innodb"
	if !lintsMySQL(c) && defaultsToInnoDB && c.Is("innodb", catalog.Off, "OFF", "0") {
		c.Reportf("innodb", lint.TopicContradiction, c.ConflictSeverity(defaultEngine),
			"needs another %s, or %s", defaultEngine, lint.WillNotStart)
	}
}

func lintTimeZone(c *lint.Checker) {
	const name = "default_time_zone"
	zone := c.Text(name)
	if zone == "" || strings.EqualFold(zone, "SYSTEM") {
		return
	}
	if !strings.ContainsAny(zone[:1], "+-0123456789") {
		c.Warnf(name, lint.TopicRisk,
			"needs the time zone tables, which a new server lacks; without them %s", lint.WillNotStart)
		return
	}

	maxHours := int64(13)
	if lintsMySQL8(c) {
		maxHours = 14
	}
	if !isTimeZoneOffset(zone, maxHours) {
		c.Errorf(name, lint.TopicValue,
			"is no offset from -%d:59 to +%d:00: %s", maxHours-1, maxHours, lint.WillNotStart)
	}
}

var timeZoneOffset = regexp.MustCompile(`^([-+])(\d+):([0-5]?\d)$`)

// isTimeZoneOffset reports whether a text is an offset above -maxHours and up to +maxHours.
func isTimeZoneOffset(text string, maxHours int64) bool {
	match := timeZoneOffset.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	hours, _ := strconv.ParseInt(match[2], 10, 32) // too many digits give the largest number
	minutes, _ := strconv.ParseInt(match[3], 10, 32)
	offset := hours*60 + minutes
	return offset < maxHours*60 || (offset == maxHours*60 && match[1] == "+")
}

// dataFileWithSize matches a name and a size, whatever follows them.
var dataFileWithSize = regexp.MustCompile(`.:\d`)

func lintDataFiles(c *lint.Checker) {
	lacksSize := func(file string) bool { return !dataFileWithSize.MatchString(file) }
	for _, name := range []string{"innodb_data_file_path", "innodb_temp_data_file_path"} {
		list := c.Text(name)
		files := strings.Split(strings.TrimSuffix(list, ";"), ";")
		if list != "" && slices.ContainsFunc(files, lacksSize) {
			c.Errorf(name, lint.TopicValue,
				"needs a size after each name, as in ibdata1:12M:autoextend: %s", lint.WillNotStart)
		}
	}
}
