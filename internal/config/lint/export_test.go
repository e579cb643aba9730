package lint

import (
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

// OwnErrors is the errors that lint finds without asking any program.
func OwnErrors(file *conffile.File, known *catalog.Catalog) conffile.Findings {
	findings := checkAgainst(file, known, Machine{})
	return findings.Errors()
}

// Expect and Says are for the tests with real servers, which are in another package.
var (
	Expect = expect
	Says   = says
)
