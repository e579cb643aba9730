package mysql

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/validate"
)

var _ validate.Provider = Product{}

// Validator implements validate.Provider.
func (p Product) Validator() *validate.Validator {
	return &validate.Validator{
		Arguments:  p.validationArguments,
		Header:     "[" + conffile.ServerGroup + "]\n",
		FormatLine: formatValidatedLine,
		IsSafe:     isSafeToValidate,
		Errors:     validationErrors,
		DependsOn:  map[string]string{"collation_server": "character_set_server"},
	}
}

func (p Product) validationArguments(version installed.Version, _ string) []string {
	if !p.MariaDB && version.AtLeast(8, 0, 16) {
		return []string{"--validate-config"}
	}
	return []string{"--verbose", "--help"}
}

// formatValidatedLine writes the setting's full name, so that the program cannot take the key for the start of another.
func formatValidatedLine(line validate.Line) string {
	key := line.Key.Name
	switch line.Key.Implied {
	case catalog.ImpliesOff:
		key = "skip_" + key
	case catalog.ImpliesOn:
		key = "enable_" + key
	}
	if line.Key.Loose {
		key = "loose_" + key
	}
	return conffile.MySQL.Line(conffile.Entry{Key: key, Value: line.Value, Bare: line.Bare}, "")
}

var (
	// actingOption matches the options of any type that make the program do more than check its settings.
	actingOption = regexp.MustCompile(
		`^(initialize|bootstrap|daemonize|help|verbose|version|validate_config|gdb|debug|exit_info|console|` +
			`memlock|large_pages|super_large_pages|core_file|upgrade|no_dd_upgrade|flashback|tc_heuristic_recover|` +
			`getopt_|keyring_|ndb|feedback|general_log$|slow_query_log$|log_slow_query$|` +
			`wsrep_(on|recover|new_cluster)$)`)
	// allocatingOption matches the numbers for which the program takes memory even when it only checks: seconds and
	// gigabytes for a large key cache. It clamps such a number and never refuses it.
	allocatingOption = regexp.MustCompile(`size|cache|buffer|instances|stack|connections`)
	// pathLikeValue guards the settings of releases that dbdyno does not know.
	pathLikeValue = regexp.MustCompile(`[/\\~]|\.\.|\.so`)
)

func isSafeToValidate(line validate.Line) bool {
	name := line.Key.Name
	allocates := line.Kind == catalog.Integer && allocatingOption.MatchString(name)
	return !allocates && !actingOption.MatchString(name) && !pathLikeValue.MatchString(line.Value)
}

var validationError = regexp.MustCompile(
	`\[ERROR\](?: \[MY-\d+\] \[\w+\])?(?: Buffered error:)?(?: (?:mariadbd|mysqld):)?(.*)`)

// validationErrors ignores the exit code, which for MariaDB can be 0 after an error that would stop a start.
func validationErrors(messages string, _ bool) []string {
	var reasons []string
	for _, match := range validationError.FindAllStringSubmatch(messages, -1) {
		if text := strings.Trim(match[1], " ."); text != "" && text != "Aborting" {
			reasons = append(reasons, text)
		}
	}
	return reasons
}
