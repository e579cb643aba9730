package validate

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// maxLineLength keeps a line within a program's buffer. Past 4,096 bytes, the rest of a line in a my.cnf would be
// read as another option.
const maxLineLength = 3000

// namesResource matches the names of text settings that stand for a file, a program, a library, a secret or another
// machine. It applies to every product, so that a word that one of them needs guards the others too.
var namesResource = regexp.MustCompile(
	`file|dir|path|home|socket|librar|plugin|provider|component|services|load|command|cmd|^init_|` +
		`pass(word|phrase)$|secret|auth$|conninfo|keyring|ssl_(ca|cert|crl|key)|` +
		`address|host|url|proxy$|connectstring|^wsrep_|` +
		`^(user|chroot|language|authentication_policy|relay_log.*|log_(bin.*|error|isam|tc|basename|ddl_recovery))$`)

// mayShow reports whether a program can read a line and do no more than check it.
func (v *Validator) mayShow(line Line) bool {
	name := line.Key.Name
	switch {
	case line.Key.Scope != "" || strings.Contains(name, "."):
		return false
	case len(v.FormatLine(line)) > maxLineLength:
		return false
	case line.Kind == catalog.Text && namesResource.MatchString(name):
		return false
	default:
		return v.IsSafe(line)
	}
}
