package lint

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
	"github.com/dbdyno/dbdyno/internal/db"
)

// mysqlStart makes the checks that the server makes only as it starts, or after it has read all options.
func (s *subject) mysqlStart() {
	s.checkCollation()
	s.checkStorageEngine()
	s.checkTimeZone()
	s.checkDataFiles()
	if size := uint64(s.number("innodb_page_size")); bits.OnesCount64(size) > 1 {
		s.sayf("innodb_page_size", TopicValue, finding.Error, "is not a power of two: %s", stops)
	}
	if s.Engine != db.MySQL {
		return
	}
	missing := finding.Warning // an excerpt or a template often leaves out what replication needs
	if s.inUse() && !s.isFragment() {
		missing = finding.Error
	}
	if strings.EqualFold(s.value("gtid_mode").Text, catalog.On) && !s.is("enforce_gtid_consistency", catalog.On) {
		if s.sets("enforce_gtid_consistency") {
			s.sayf("enforce_gtid_consistency", TopicContradiction, finding.Error, "does not go with gtid_mode = ON: %s", stops)
		} else if s.is("enforce_gtid_consistency", catalog.Off) {
			s.sayf("gtid_mode", TopicContradiction, missing, "needs enforce_gtid_consistency = ON, here or elsewhere, or %s", stops)
		}
	}
	if !s.Version.AtLeast(8, 0, 0) && !s.is("log_bin", catalog.Off) && s.winners["server_id"] == nil {
		s.sayf("log_bin", TopicContradiction, missing, "needs a server_id, here or elsewhere, or %s", stops)
	}
}

var storageEngines = strings.Fields(`innodb innobase myisam memory heap csv archive blackhole merge mrg_myisam federated aria
	maria ndb ndbcluster rocksdb tokudb spider connect columnstore mroonga`)

func (s *subject) checkStorageEngine() {
	for _, name := range []string{"default_storage_engine", "default_tmp_storage_engine"} {
		engine := strings.ToLower(s.value(name).Text)
		if engine == "" || slices.Contains(storageEngines, engine) {
			continue
		}
		if near := spelling.Closest(engine, storageEngines); near != "" {
			s.sayf(name, TopicValue, finding.Error, "is no storage engine: %s; did you mean %s?", stops, near)
		} else {
			s.sayf(name, TopicValue, finding.Warning, "is no storage engine that dbdyno knows; unless a plugin has it, %s", stops)
		}
	}
	usual := strings.ToLower(cmp.Or(s.value("default_storage_engine").Text, "innodb"))
	if s.Engine == db.MariaDB && s.is("innodb", catalog.Off, "OFF", "0") && usual == "innodb" {
		s.sayf("innodb", TopicContradiction, s.severityWith("default_storage_engine"),
			"needs another default_storage_engine, or %s", stops)
	}
}

var zoneOffset = regexp.MustCompile(`^([-+])(\d+):([0-5]?\d)$`)

func (s *subject) checkTimeZone() {
	const name = "default_time_zone"
	zone := s.value(name).Text
	if zone == "" || strings.EqualFold(zone, "SYSTEM") {
		return
	}
	if !strings.ContainsAny(zone[:1], "+-0123456789") {
		s.sayf(name, TopicRisk, finding.Warning, "needs the time zone tables, which a new server lacks; without them %s", stops)
		return
	}
	hours := 13
	if s.Engine == db.MySQL && s.Version.AtLeast(8, 0, 0) {
		hours = 14
	}
	if match := zoneOffset.FindStringSubmatch(zone); match != nil {
		wholeHours, _ := strconv.ParseInt(match[2], 10, 32) // the largest number, if it is too long
		minutes, _ := strconv.ParseInt(match[3], 10, 32)
		offset, most := wholeHours*60+minutes, int64(hours*60)
		if offset < most || (offset == most && match[1] == "+") {
			return
		}
	}
	s.sayf(name, TopicValue, finding.Error, "is no offset from -%d:59 to +%d:00: %s", hours-1, hours, stops)
}

// dataFile matches a name and a size, and whatever follows those.
var dataFile = regexp.MustCompile(`.:\d`)

func (s *subject) checkDataFiles() {
	for _, name := range []string{"innodb_data_file_path", "innodb_temp_data_file_path"} {
		files := strings.Split(strings.TrimSuffix(s.value(name).Text, ";"), ";")
		if s.value(name).Text != "" && slices.ContainsFunc(files, func(file string) bool { return !dataFile.MatchString(file) }) {
			s.sayf(name, TopicValue, finding.Error, "needs a size after each name, as in ibdata1:12M:autoextend: %s", stops)
		}
	}
}

var characterSets = strings.Fields(`armscii8 ascii big5 binary cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8
	eucjpms euckr gb18030 gb2312 gbk geostd8 greek hebrew hp8 keybcs2 koi8r koi8u latin1 latin2 latin5 latin7 macce macroman sjis
	swe7 tis620 ucs2 ujis utf16 utf16le utf32 utf8mb3 utf8mb4`)

// characterSetOf is the one that a character set's or a collation's name begins with.
func characterSetOf(name string) string {
	set, _, _ := strings.Cut(strings.ToLower(name), "_")
	if set == "utf8" {
		return "utf8mb3"
	}
	return set
}

// checkCollation goes by names alone, and builds differ in theirs, so the installed program may overrule it.
func (s *subject) checkCollation() {
	const setKey, collationKey = "character_set_server", "collation_server"
	refuse := func(name string, severity finding.Severity, format string, args ...any) {
		s.sayf(name, TopicValue, severity, format+": "+stops, args...)
		s.winners[name].doubtful = true
	}
	set := "utf8mb4"
	if s.sets(setKey) {
		sets := strings.Split(strings.ToLower(s.winners[setKey].Value), ",") // of which the server takes the first that it has
		i := slices.IndexFunc(sets, func(name string) bool { return name == "utf8" || slices.Contains(characterSets, name) })
		if i < 0 {
			refuse(setKey, finding.Error, "is no character set of %s", s.Catalog)
			return
		}
		set = characterSetOf(sets[i])
	}
	if !s.sets(collationKey) {
		return
	}
	collation := strings.ToLower(s.winners[collationKey].Value)
	own := characterSetOf(collation)
	redefinesUTF8 := s.sets("old_mode") || strings.Contains(s.value("sql_mode").Text, "interpret_utf8")
	switch {
	case !slices.Contains(characterSets, own) || !s.hasCollationsLike(collation):
		refuse(collationKey, finding.Error, "is no collation of %s", s.Catalog)
	case own == set || (redefinesUTF8 && strings.HasPrefix(own, "utf8") && strings.HasPrefix(set, "utf8")):
	case s.sets(setKey):
		refuse(collationKey, finding.Error, "is a collation of %s, and character_set_server is %s", own, set)
	case s.Engine == db.MySQL && s.Version.AtLeast(8, 0, 0):
		refuse(collationKey, s.severityWith(setKey), "is a collation of %s, and without character_set_server that is %s", own, set)
	}
}

// hasCollationsLike is false for the families of collations that only the other product has, or only later versions.
func (s *subject) hasCollationsLike(collation string) bool {
	switch {
	case strings.Contains(collation, "_0900_"): // MariaDB takes them from 11.4 on
		lateMariaDB := s.Engine == db.MariaDB && (s.asked.AtLeast(11, 4, 0) || s.Version.AtLeast(11, 4, 0))
		return lateMariaDB || (s.Engine == db.MySQL && s.Version.AtLeast(8, 0, 0))
	case strings.Contains(collation, "_uca1400_") || strings.Contains(collation, "_nopad_"):
		return s.Engine == db.MariaDB
	default:
		return true
	}
}
