package main

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
)

// releasedBuild lists the macros of a released single-node build that decide which settings it has.
var releasedBuild = []string{
	"PGXC", "HAVE_SYSLOG", "USE_SSL", "USE_PREFETCH", "ENABLE_MOT", "ENABLE_BBOX", "USE_SPQ", "ENABLE_HTAP",
	"TRACE_SORT", "HAVE_INT64_TIMESTAMP", "__USE_NUMA", "USE_TASSL", "HAVE_FDATASYNC", "OPEN_SYNC_FLAG",
	"OPEN_DATASYNC_FLAG",
}

// configuredMacros are defined by the system and by configure, and so are not in the source.
const configuredMacros = "#define INT_MAX 2147483647\n#define BLCKSZ 8192\n#define XLOG_BLCKSZ 8192\n"

var (
	settingsFile = regexp.MustCompile(`/utils/misc/(guc/)?guc\w*\.cpp$|/xlog(desc)?\.cpp$`)
	// settingsTable captures the type of a table's settings, and its entries.
	settingsTable = regexp.MustCompile(
		`(?s)struct config_(bool|int|int64|real|string|enum) \w*ConfigureNames\w*\[\]\s*=\s*\{(.*?)\}\s*;`)
	// enumeration captures a name and its entries.
	enumeration = regexp.MustCompile(`(?s)struct config_enum_entry (\w+)\[\]\s*=\s*\{(.*?)\}\s*;`)
	// hiddenSwitchWord matches an enumeration's entry that is a hidden word for on or off.
	hiddenSwitchWord = regexp.MustCompile(`(?s)^"(true|yes|1|false|no|0)",.*\btrue$`)
)

// unitsByFlag maps the end of a GUC_UNIT_ flag to the catalog's unit.
var unitsByFlag = map[string]string{
	"KB": "kB", "BLOCKS": "8kB", "XBLOCKS": "8kB", "MS": "ms", "S": "s", "MIN": "min", "HOUR": "h", "DAY": "d",
}

// The fields of an entry in a table of settings.
const (
	commonField  = 0 // what all settings have: the name, the context, the flags and more
	defaultField = 2
	minField     = 3
	maxField     = 4
	choicesField = 3 // of an enum
)

// gaussSource holds the definitions in a tree of openGauss's source.
type gaussSource struct {
	macros macros
	// enumerations holds the entries of each enumeration.
	enumerations map[string][]string
}

// readOpenGauss reads the tables of settings in a source tree, whose directory is named after its version.
func readOpenGauss(directory string) (*catalog.Catalog, error) {
	version, err := installed.ParseVersion(filepath.Base(directory))
	if err != nil {
		return nil, fmt.Errorf("name %s after its version: %w", directory, err)
	}
	headers, code, err := readGaussFiles(directory)
	if err != nil {
		return nil, err
	}

	source := gaussSource{macros: readMacros(headers + code + configuredMacros), enumerations: map[string][]string{}}
	for _, match := range enumeration.FindAllStringSubmatch(code, -1) {
		source.enumerations[match[1]] = splitInitializer(match[2])
	}

	known := &catalog.Catalog{Engine: opengauss.Scheme, Version: version, Settings: map[string]catalog.Setting{}}
	for _, match := range settingsTable.FindAllStringSubmatch(code, -1) {
		for _, entry := range splitInitializer(match[2]) {
			if setting, ok := source.readSetting(match[1], splitInitializer(entry)); ok {
				known.Settings[setting.Name] = setting
			}
		}
	}
	return known, nil
}

// readGaussFiles returns all the headers, and all the files with settings, as a released build sees them.
func readGaussFiles(directory string) (headers, code string, err error) {
	var headerText, codeText strings.Builder
	err = filepath.WalkDir(directory, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var into *strings.Builder
		switch {
		case settingsFile.MatchString(path):
			into = &codeText
		case filepath.Ext(path) == ".h" && strings.Contains(path, "/src/include/"):
			into = &headerText
		default:
			return nil
		}

		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		into.WriteString(preprocess(string(text), releasedBuild))
		return nil
	})
	return headerText.String(), codeText.String(), err
}

// readSetting reads the fields of an entry. It returns false for the end of a table, and for a distributed setting.
func (g gaussSource) readSetting(typeName string, fields []string) (catalog.Setting, bool) {
	common := fields[commonField]
	if !strings.HasPrefix(strings.TrimSpace(common), `"`) || strings.Contains(common, "NODE_DISTRIBUTE") {
		return catalog.Setting{}, false
	}

	nameAndContext := splitInitializer(common)
	setting := catalog.Setting{
		Name:  strings.ToLower(strings.Trim(nameAndContext[0], `"`)),
		Kind:  catalog.Text,
		Shown: true,
		Fixed: nameAndContext[1] == "PGC_INTERNAL",
	}
	switch typeName {
	case "bool":
		setting.Kind = catalog.Bool
		setting.Default = switchDefault(fields[defaultField])
	case "enum":
		setting.Kind = catalog.Enum
		g.readChoices(&setting, fields)
	case "int", "int64":
		setting.Kind = catalog.Integer
		g.readNumber(&setting, fields)
	case "real":
		setting.Kind = catalog.Real
		g.readNumber(&setting, fields)
	}
	return setting, setting.Name != ""
}

func switchDefault(expression string) string {
	switch expression {
	case "true":
		return catalog.On
	case "false":
		return catalog.Off
	default:
		return ""
	}
}

func (g gaussSource) readChoices(setting *catalog.Setting, fields []string) {
	for _, entry := range g.enumerations[fields[choicesField]] {
		nameAndValue := splitInitializer(entry)
		if !strings.HasPrefix(nameAndValue[0], `"`) || hiddenSwitchWord.MatchString(entry) {
			continue
		}
		choice := strings.Trim(nameAndValue[0], `"`)
		setting.Choices = append(setting.Choices, choice)

		isDefault := len(nameAndValue) > 1 && nameAndValue[1] == fields[defaultField]
		if isDefault && setting.Default == "" {
			setting.Default = choice
		}
	}
}

func (g gaussSource) readNumber(setting *catalog.Setting, fields []string) {
	if _, flag, found := strings.Cut(fields[commonField], "GUC_UNIT_"); found {
		setting.Unit = unitsByFlag[identifier.FindString(flag)]
	}
	if usual := g.macros.evaluate(fields[defaultField]); !math.IsNaN(usual) {
		setting.Default = catalog.FormatNumber(usual)
	}

	least := g.macros.evaluate(fields[minField])
	most := g.macros.evaluate(fields[maxField])
	if least < most {
		setting.Min = least
		setting.Max = most
	}
}
