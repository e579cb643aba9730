package mysql

import (
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

var _ catalog.Provider = Product{}

// SettingsDialect implements catalog.Provider.
func (p Product) SettingsDialect() *catalog.Dialect {
	if p.MariaDB {
		return mariaDBSettingsDialect
	}
	return mysqlSettingsDialect
}

var (
	//go:embed catalog_mysql.tsv
	mysqlSettingsList string
	//go:embed catalog_mariadb.tsv
	mariaDBSettingsList string
)

// gtidConsistency shows as a switch in MySQL's help, but has a third value.
const gtidConsistency = "enforce_gtid_consistency"

var mysqlSettingsDialect = withSharedOptionRules(catalog.Dialect{
	List:          mysqlSettingsList,
	Vocabularies:  mysqlVocabularies,
	ExtraSettings: mysqlExtraSettings,
	ExtraValues:   mysqlExtraValues,
	// The server would otherwise prefer an earlier innodb_redo_log_capacity.
	Displaces:      map[string]string{"innodb_log_file_size": "innodb_redo_log_capacity"},
	Groups:         mysqlOptionGroups,
	HiddenChoices:  map[string]map[string]string{gtidConsistency: {"true": catalog.On, "false": catalog.Off}},
	CheckList:      checkOptionList,
	ListedAsSwitch: []string{gtidConsistency},
	SettingsQuery: "SELECT variable_name, '', '', min_value, max_value, '', '', 0" +
		" FROM performance_schema.variables_info",
})

var mariaDBSettingsDialect = withSharedOptionRules(catalog.Dialect{
	List:          mariaDBSettingsList,
	Vocabularies:  mariaDBVocabularies,
	ExtraSettings: mariaDBExtraSettings,
	ExtraValues:   mariaDBExtraValues,
	Abbreviates:   true,
	Groups:        mariaDBOptionGroups,
	CheckList:     checkMariaDBOptionList,
	SettingsQuery: "SELECT variable_name, variable_type, '', numeric_min_value, numeric_max_value," +
		" default_value, enum_value_list, 0 FROM information_schema.system_variables",
})

// withSharedOptionRules adds what MySQL and MariaDB have in common.
func withSharedOptionRules(own catalog.Dialect) *catalog.Dialect {
	own.Syntax = conffile.MySQL
	own.Resolve = resolveOptionKey
	own.Accumulates = accumulatingOption.MatchString
	own.MatchChoice = matchOptionChoice
	own.ListArguments = []string{"--verbose", "--help"}
	own.ReadListing = readOptionHelp
	return &own
}

func mysqlOptionGroups(series string) []string {
	return []string{"mysqld", "server", "mysqld-" + series}
}

func mariaDBOptionGroups(series string) []string {
	return append(mysqlOptionGroups(series),
		"mariadb", "mariadbd", "mariadb-"+series, "mariadbd-"+series, "client-server", "galera")
}

var accumulatingOption = regexp.MustCompile(`^(plugin_load_add|optimizer_(switch|trace)|innodb_monitor_\w+|` +
	`performance_schema_instrument|ignore_db_dirs?|(replicate|binlog)_\w*(do|ignore|rewrite)_(db|table))$`)

func canonicalOptionName(text string) string {
	return strings.ReplaceAll(strings.ToLower(text), "-", "_")
}

// resolveOptionKey takes a key's prefixes off: loose-, the name of a key cache or a channel, and one such as skip-.
func resolveOptionKey(known *catalog.Catalog, text string) catalog.Key {
	var key catalog.Key
	key.Name, key.Loose = strings.CutPrefix(canonicalOptionName(text), "loose_")
	if scope, name, ok := strings.Cut(key.Name, "."); ok && known.Has(name) {
		key.Scope = scope
		key.Name = name
	}

	isOwnName := known.Has(key.Name)
	prefix, rest, _ := strings.Cut(key.Name, "_")
	switch prefix {
	case "skip", "disable":
		if !isOwnName || known.Has(rest) {
			key.Name = rest
			key.Implied = catalog.ImpliesOff
		}
	case "enable":
		if !isOwnName {
			key.Name = rest
			key.Implied = catalog.ImpliesOn
		}
	case "maximum", "autoset":
		if !isOwnName {
			key.Name = rest
			key.Scope = prefix
		}
	case "plugin":
		if !isOwnName && known.Has(rest) {
			key.Name = rest
		}
	}
	return key
}

// matchOptionChoice takes the start of a choice, or its number.
func matchOptionChoice(choices []string, word string) string {
	if choice := onlyChoiceBeginning(choices, word); choice != "" {
		return choice
	}
	if index, err := strconv.Atoi(word); err == nil && index >= 0 && index < len(choices) {
		return choices[index]
	}
	return ""
}

// onlyChoiceBeginning returns the choice that begins with a word in lower case, or "" unless there is just one.
func onlyChoiceBeginning(choices []string, word string) string {
	var matches []string
	for _, choice := range choices {
		if word != "" && strings.HasPrefix(strings.ToLower(choice), word) {
			matches = append(matches, choice)
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return matches[0]
}

func checkMariaDBOptionList(setting catalog.Setting, text string) error {
	if text == "all" {
		return nil
	}
	return checkOptionList(setting, text)
}

// checkOptionList takes items between commas, or their bit mask.
func checkOptionList(setting catalog.Setting, text string) error {
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		return nil
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		if err := checkOptionListItem(setting, item); err != nil {
			return err
		}
	}
	return nil
}

func checkOptionListItem(setting catalog.Setting, item string) error {
	word := strings.Trim(item, ` "`)
	if strings.HasPrefix(item, " ") && setting.Name != "tls_version" {
		return fmt.Errorf("take out the blank before %q", word)
	}
	if setting.Kind == catalog.Flags {
		return checkOptionFlag(setting, word)
	}
	if setting.HasChoice(word) || onlyChoiceBeginning(setting.Choices, word) != "" {
		return nil
	}
	return &catalog.WordError{Word: word}
}

// checkOptionFlag checks an item such as mrr=on.
func checkOptionFlag(setting catalog.Setting, item string) error {
	if item == "default" {
		return nil
	}
	flag, state, _ := strings.Cut(item, "=")
	if state != catalog.On && state != catalog.Off && state != "default" {
		return fmt.Errorf("write %s=on or %s=off", flag, flag)
	}
	if !setting.HasChoice(flag) {
		return &catalog.WordError{Word: flag}
	}
	return nil
}

var (
	// helpOption captures an option's name, and the sign that it takes a number.
	helpOption = regexp.MustCompile(`(?m)^  (?:-., )?--([\w.-]+)(\[?=#)?`)
	// helpVariable captures a name and its value, in the table after the options.
	helpVariable = regexp.MustCompile(`(?m)^([a-zA-Z][\w.-]*) +(\S+)$`)
)

// readOptionHelp reads the output of --verbose --help, which has no ranges.
func readOptionHelp(output string) map[string]catalog.Setting {
	options, table, _ := strings.Cut(output, "\nVariables (--variable-name=value)")

	settings := map[string]catalog.Setting{}
	for _, match := range helpOption.FindAllStringSubmatch(options, -1) {
		setting := catalog.Setting{Name: canonicalOptionName(match[1]), Kind: catalog.Text, Listed: true}
		if match[2] != "" {
			setting.Kind = catalog.Integer
		}
		settings[setting.Name] = setting
	}

	for _, match := range helpVariable.FindAllStringSubmatch(table, -1) {
		setting, found := settings[canonicalOptionName(match[1])]
		if !found {
			continue
		}
		setting.Default = match[2]
		switch {
		case setting.Default == "TRUE" || setting.Default == "FALSE":
			setting.Kind = catalog.Bool
		case setting.Kind == catalog.Integer && strings.Contains(setting.Default, "."):
			setting.Kind = catalog.Real
		}
		settings[setting.Name] = setting
	}
	return settings
}
