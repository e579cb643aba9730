package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/lint"
)

const (
	characterSetOption = "character_set_server"
	collationOption    = "collation_server"
)

var knownCharacterSets = strings.Fields(`armscii8 ascii big5 binary cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932
	dec8 eucjpms euckr gb18030 gb2312 gbk geostd8 greek hebrew hp8 keybcs2 koi8r koi8u latin1 latin2 latin5 latin7
	macce macroman sjis swe7 tis620 ucs2 ujis utf16 utf16le utf32 utf8mb3 utf8mb4`)

// lintCollation checks the character set and the collation, and that they go together.
func lintCollation(c *lint.Checker) {
	set, known := characterSetOfFile(c)
	if !known {
		refuseByName(c, characterSetOption, finding.Error, "is no character set of %s", c.Catalog)
		return
	}
	if !c.Sets(collationOption) {
		return
	}

	collation := strings.ToLower(c.Winner(collationOption).Value)
	own := leadingCharacterSet(collation)
	redefinesUTF8 := c.Sets("old_mode") || strings.Contains(c.Text("sql_mode"), "interpret_utf8")
	mayBeSameUTF8 := redefinesUTF8 && strings.HasPrefix(own, "utf8") && strings.HasPrefix(set, "utf8")
	switch {
	case !slices.Contains(knownCharacterSets, own) || !hasCollationFamily(c, collation):
		refuseByName(c, collationOption, finding.Error, "is no collation of %s", c.Catalog)
	case own == set || mayBeSameUTF8:
	case c.Sets(characterSetOption):
		refuseByName(c, collationOption, finding.Error,
			"is a collation of %s, and %s is %s", own, characterSetOption, set)
	case lintsMySQL8(c):
		refuseByName(c, collationOption, c.ConflictSeverity(characterSetOption),
			"is a collation of %s, and without %s that is %s", own, characterSetOption, set)
	}
}

// refuseByName reports a value by its name alone. Builds differ in their names, so the installed program may overrule.
func refuseByName(c *lint.Checker, name string, severity finding.Severity, format string, args ...any) {
	c.Reportf(name, lint.TopicValue, severity, "%s: %s", fmt.Sprintf(format, args...), lint.WillNotStart)
	c.Winner(name).Doubtful = true
}

// characterSetOfFile returns the character set that the server ends up with. Of a list, it takes the first that it has.
func characterSetOfFile(c *lint.Checker) (set string, known bool) {
	if !c.Sets(characterSetOption) {
		return "utf8mb4", true
	}
	for name := range strings.SplitSeq(strings.ToLower(c.Winner(characterSetOption).Value), ",") {
		if name == "utf8" || slices.Contains(knownCharacterSets, name) {
			return leadingCharacterSet(name), true
		}
	}
	return "", false
}

// leadingCharacterSet returns the character set that a name in lower case begins with.
func leadingCharacterSet(name string) string {
	set, _, _ := strings.Cut(name, "_")
	if set == "utf8" {
		return "utf8mb3"
	}
	return set
}

// hasCollationFamily is false for the families of collations that only the other product has, or only later versions.
func hasCollationFamily(c *lint.Checker, collation string) bool {
	switch {
	case strings.Contains(collation, "_0900_") && lintsMySQL(c):
		return lintsMySQL8(c)
	case strings.Contains(collation, "_0900_"):
		return c.AskedVersion.AtLeast(11, 4, 0) || c.Version.AtLeast(11, 4, 0)
	case strings.Contains(collation, "_uca1400_") || strings.Contains(collation, "_nopad_"):
		return !lintsMySQL(c)
	default:
		return true
	}
}
