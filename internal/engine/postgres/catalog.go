package postgres

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

var _ catalog.Provider = Product{}

// SettingsDialect implements catalog.Provider.
func (Product) SettingsDialect() *catalog.Dialect { return &settingsDialect }

//go:embed catalog.tsv
var settingsList string

// CatalogQuery is the catalog.Dialect's SettingsQuery, which openGauss shares.
const CatalogQuery = "SELECT name, vartype, unit, min_val, max_val, boot_val, array_to_string(enumvals, ',')," +
	" (context = 'internal')::int FROM pg_settings"

var settingsDialect = catalog.Dialect{
	Syntax: conffile.Postgres,
	List:   settingsList,
	Vocabularies: []catalog.Vocabulary{
		{Name: "log_destination", Kind: catalog.Set, Words: "stderr csvlog syslog"},
		{In: catalog.Since(15, 0), Name: "log_destination", Kind: catalog.Set, Words: "jsonlog"},
	},
	ExtraSettings: []catalog.ExtraSettings{
		{Extra: catalog.Extra{Needs: "a build of Debian's or Ubuntu's"}, Names: "extension_destdir"},
	},
	ExtraValues:   extraSettingValues,
	Resolve:       ResolveSettingKey,
	ParseNumber:   ParseSettingNumber,
	ParseSwitch:   ParseSettingSwitch,
	HiddenChoices: hiddenSettingChoices,
	CheckList:     checkSettingList,
	ListArguments: []string{"--describe-config"},
	ReadListing:   readDescribedConfig,
	SettingsQuery: CatalogQuery,
}

var (
	lz4Build     = catalog.UsualExtra("a build with LZ4")
	zstdBuild    = catalog.UsualExtra("a build with Zstandard")
	uringBuild   = catalog.UsualExtra("a build with liburing")
	cloningBuild = catalog.UsualExtra("a build with copy_file_range")
	openSSLBuild = catalog.UsualExtra("a build with OpenSSL")
	windowsBuild = catalog.Extra{Needs: "a build for Windows"}
	desktopBuild = catalog.Extra{Needs: "a build for macOS or Windows"}
)

var extraSettingValues = []catalog.ExtraValues{
	{In: catalog.Since(14, 0), Extra: lz4Build, Name: "default_toast_compression", Words: "lz4"},
	{In: catalog.Since(15, 0), Extra: lz4Build, Name: "wal_compression", Words: "lz4"},
	{In: catalog.Since(15, 0), Extra: zstdBuild, Name: "wal_compression", Words: "zstd"},
	{In: catalog.Since(18, 0), Extra: uringBuild, Name: "io_method", Words: "io_uring"},
	{In: catalog.Since(18, 0), Extra: cloningBuild, Name: "file_copy_method", Words: "clone"},
	{Extra: openSSLBuild, Name: "ssl", Words: "on true yes 1"},
	{Extra: windowsBuild, Name: "dynamic_shared_memory_type", Words: "windows"},
	{Extra: windowsBuild, Name: "shared_memory_type", Words: "windows"},
	{Extra: windowsBuild, Name: "log_destination", Words: "eventlog"},
	{Extra: desktopBuild, Name: "wal_sync_method", Words: "fsync_writethrough"},
}

var hiddenSettingChoices = map[string]map[string]string{
	"wal_level":               {"archive": "replica", "hot_standby": "replica"},
	"client_min_messages":     {"debug": "debug2", "info": "info", "fatal": "fatal", "panic": "panic"},
	"log_min_messages":        {"debug": "debug2"},
	"log_min_error_statement": {"debug": "debug2"},
	"wal_compression":         {"on": "pglz"},
}

// renamedSettings maps the old names that the server still takes to the new ones.
var renamedSettings = map[string]string{
	"sort_mem":       "work_mem",
	"vacuum_mem":     "maintenance_work_mem",
	"ssl_ecdh_curve": "ssl_groups",
}

// ResolveSettingKey takes a setting's name in any letter case, and its old names.
func ResolveSettingKey(known *catalog.Catalog, key string) catalog.Key {
	name := strings.ToLower(key)
	if renamed := renamedSettings[name]; known.Has(renamed) {
		name = renamed
	}
	return catalog.Key{Name: name}
}

// ParseSettingSwitch reads a switch, for which any start of a word will do if it is not ambiguous.
func ParseSettingSwitch(word string) string {
	begins := func(wholeWords ...string) bool {
		return slices.ContainsFunc(wholeWords, func(whole string) bool { return strings.HasPrefix(whole, word) })
	}
	switch {
	case word == "" || word == "o":
		return ""
	case begins("on", "true", "yes", "1"):
		return catalog.On
	case begins("off", "false", "no", "0"):
		return catalog.Off
	default:
		return ""
	}
}

var numberWithUnit = regexp.MustCompile(
	`^([-+]?(?:0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))\s*([a-zA-Z]*)$`)

var millisecondsPerUnit = map[string]float64{"us": 1e-3, "ms": 1, "s": 1e3, "min": 60e3, "h": 3600e3, "d": 86400e3}

// ParseSettingNumber reads a number, perhaps with a unit, in the setting's unit. A leading zero makes an integer octal.
func ParseSettingNumber(setting catalog.Setting, text string) (float64, error) {
	match := numberWithUnit.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("give a number")
	}
	digits, unit := match[1], match[2]

	number, _ := strconv.ParseFloat(digits, 64) // one that is too large is out of range
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil && (setting.Kind == catalog.Integer || number == 0) {
		number = float64(whole)
	}

	switch {
	case unit == "":
		return number, nil
	case setting.IsMemory():
		given := catalog.BytesPerUnit(unit)
		own := catalog.BytesPerUnit(setting.Unit)
		return convertSettingUnit(number, given, own, "B, kB, MB, GB or TB")
	case millisecondsPerUnit[setting.Unit] > 0:
		given, own := millisecondsPerUnit[unit], millisecondsPerUnit[setting.Unit]
		return convertSettingUnit(number, given, own, "us, ms, s, min, h or d")
	default:
		return 0, errors.New("give a number without a unit")
	}
}

// convertSettingUnit takes the sizes of the given unit and of the setting's own. The given one is 0 if it is unknown.
func convertSettingUnit(number, given, own float64, validUnits string) (float64, error) {
	if given == 0 {
		return 0, fmt.Errorf("its unit is one of %s, in just those letters", validUnits)
	}
	return number * given / own, nil
}

func checkSettingList(setting catalog.Setting, text string) error {
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		if word := strings.Trim(item, ` "`); !setting.HasChoice(word) {
			return &catalog.WordError{Word: word}
		}
	}
	return nil
}

// readDescribedConfig reads the output of --describe-config, which has no units or choices.
func readDescribedConfig(output string) map[string]catalog.Setting {
	const name, typeName, least, most = 0, 3, 5, 6 // the columns
	settings := map[string]catalog.Setting{}
	for line := range strings.Lines(output) {
		cells := strings.Split(line, "\t")
		if len(cells) <= most {
			continue
		}
		setting := catalog.Setting{
			Name:   strings.ToLower(cells[name]),
			Kind:   catalog.KindOf(cells[typeName]),
			Listed: true,
		}
		setting.SetRange(cells[least], cells[most])
		settings[setting.Name] = setting
	}
	return settings
}
