package postgres

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/validate"
)

var _ validate.Provider = Product{}

// Validator implements validate.Provider.
func (Product) Validator() *validate.Validator { return &settingsValidator }

var settingsValidator = validate.Validator{
	Arguments:      validationArguments,
	FormatLine:     formatValidatedLine,
	IsSafe:         isSafeToValidate,
	Errors:         validationErrors,
	ChecksOnlyLast: true,
}

// validationArguments puts -C first, so that root may run the program too. It asks for a setting that needs no data
// and no preloaded library.
func validationArguments(_ installed.Version, directory string) []string {
	return []string{"-C", "fsync", "-D", directory}
}

func formatValidatedLine(line validate.Line) string {
	return conffile.Postgres.Line(conffile.Entry{Key: line.Key.Name, Value: line.Value}, "")
}

// isSafeToValidate refuses a value that may be a path, for the settings of releases that dbdyno does not know.
// A slash within a value is allowed, since time zones have one.
func isSafeToValidate(line validate.Line) bool {
	return !strings.HasPrefix(line.Value, "/") && !strings.Contains(line.Value, "..")
}

var (
	validationMessage = regexp.MustCompile(`\b(LOG|ERROR|FATAL|PANIC|DETAIL):  (.*)`)
	// validationAside matches what the program logs beside its refusals.
	validationAside = regexp.MustCompile(`^skipping missing configuration file|^configuration file .* contains errors`)
	validationPlace = regexp.MustCompile(` in file ".*" line \d+`)
)

// validationErrors returns the refusals in the log, each with its detail. The program logs most of them as LOG.
func validationErrors(messages string, failed bool) []string {
	if !failed {
		return nil
	}

	var reasons []string
	for _, match := range validationMessage.FindAllStringSubmatch(messages, -1) {
		level := match[1]
		text := validationPlace.ReplaceAllString(match[2], "")
		switch {
		case validationAside.MatchString(text):
		case level != "DETAIL":
			reasons = append(reasons, text)
		case len(reasons) > 0:
			reasons[len(reasons)-1] += " (" + strings.TrimSuffix(text, ".") + ")"
		}
	}
	return reasons
}
