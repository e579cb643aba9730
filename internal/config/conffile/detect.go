package conffile

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// signatures tell the kinds of file apart. They are tried in order.
var signatures = []struct {
	syntax Syntax
	// name matches the names that a product gives its files, and word matches any mention of the product.
	name, word *regexp.Regexp
	// line matches the lines that are typical of the kind.
	line *regexp.Regexp
}{
	{
		syntax: Sysctl,
		name:   regexp.MustCompile(`^sysctl\.conf`),
		word:   regexp.MustCompile(`sysctl`),
		line:   sysctlLine,
	},
	{
		syntax: MySQL,
		name:   regexp.MustCompile(`\.cnf\b|^my\.ini`),
		word:   regexp.MustCompile(`mysql|maria`),
		line:   regexp.MustCompile(`^(loose[_-]|innodb[_-]|skip[_-]|sync_binlog|log[_-]bin|binlog[_-]|sql[_-]mode)`),
	},
	{
		syntax: Yashan,
		name:   regexp.MustCompile(`^yasdb\.ini`),
		word:   regexp.MustCompile(`yasdb|yashan`),
		line: regexp.MustCompile(`^(_[A-Z]\w+|(DATA|VM|REDO)_BUFFER_\w+|\w+_POOL_SIZE|CONTROL_FILES|` +
			`LISTEN_ADDR|UNDO_\w+|MAX_SESSIONS|COMMIT_WAIT|USE_LARGE_PAGES)\s*=`),
	},
	{
		syntax: Postgres,
		name:   regexp.MustCompile(`^postgresql(\.auto)?\.conf`),
		word:   regexp.MustCompile(`postgres|gauss|mogdb`),
		line: regexp.MustCompile(`(?i)^#?(` +
			`\w*(wal|work_mem|checkpoint_|vacuum|_buffers|bgwriter|fsync|synchronous_|_cost)\w*|` +
			`enable_\w+|include\w*|listen_addresses|max_connections|huge_pages|full_page_writes)\b`),
	},
}

var (
	sysctlLine = regexp.MustCompile(`^[-/]?(net|vm|kernel|fs|dev|user|abi|sunrpc|debug|crypto)[./]`)
	mysqlOnly  = regexp.MustCompile(`(?i)^(\[\s*(mysql|maria|server|client|galera)|!include)`)
)

// detectSyntax finds the kind of a file. Surer signs come first. A product's name within the file's name comes last,
// since sysctl.d/40-postgresql.conf is no postgresql.conf. likely is the kind that the user's flags suggest, or empty.
func detectSyntax(path string, lines []textfile.Line, likely Syntax) Syntax {
	absolute, _ := filepath.Abs(path) // without a working directory, the path tells nothing
	if filepath.Base(filepath.Dir(absolute)) == "sysctl.d" {
		return Sysctl
	}
	if syntax := byUniqueLines(lines); syntax != "" {
		return syntax
	}

	name := strings.ToLower(filepath.Base(path))
	for _, signature := range signatures {
		if signature.name.MatchString(name) {
			return signature.syntax
		}
	}
	if likely != "" {
		return likely
	}

	if syntax := byTypicalLines(lines); syntax != "" {
		return syntax
	}
	for _, signature := range signatures {
		if signature.word.MatchString(name) {
			return signature.syntax
		}
	}
	if filepath.Ext(name) == ".conf" {
		return Postgres
	}
	return ""
}

// byUniqueLines detects a kind by what only that kind can hold: the groups of a my.cnf, or mostly the kernel's names.
func byUniqueLines(lines []textfile.Line) Syntax {
	var settings, sysctls int
	for _, line := range lines {
		text := textfile.Trim(line.Text)
		if mysqlOnly.MatchString(text) {
			return MySQL
		}
		if strings.Contains(text, "=") && text[0] != '#' && text[0] != ';' {
			settings++
		}
		if sysctlLine.MatchString(text) {
			sysctls++
		}
	}
	if 2*sysctls > settings {
		return Sysctl
	}
	return ""
}

// byTypicalLines returns the kind that most lines are typical of, or "" if no line is typical.
func byTypicalLines(lines []textfile.Line) Syntax {
	var best Syntax
	most := 0
	for _, signature := range signatures {
		count := 0
		for _, line := range lines {
			if signature.line.MatchString(textfile.Trim(line.Text)) {
				count++
			}
		}
		if count > most {
			best = signature.syntax
			most = count
		}
	}
	return best
}
