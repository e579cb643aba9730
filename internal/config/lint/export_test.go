package lint

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

// CheckAgainst lints a file with one catalog, whatever is installed, and asks no program.
func CheckAgainst(file *conffile.File, known *catalog.Catalog, machine Machine) finding.List {
	c := newChecker(file, &Options{Machine: machine})
	c.Catalog = known
	c.readLines()
	c.checkTogether()
	return c.findings
}
