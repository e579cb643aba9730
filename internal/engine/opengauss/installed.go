package opengauss

import (
	"regexp"

	"github.com/dbdyno/dbdyno/internal/config/installed"
)

var _ installed.Provider = Product{}

// brandMogDB is the Brand of MogDB's program. MogDB numbers its versions itself.
const brandMogDB = "MogDB"

// Packaging implements installed.Provider.
func (Product) Packaging() *installed.Packaging { return &programPackaging }

var programPackaging = installed.Packaging{
	Names: []string{"gaussdb", "mogdb"},
	Directories: []string{
		"/usr/local/opengauss/bin", "/opt/software/openGauss/bin", "/opt/huawei/install/app/bin",
		"/usr/local/mogdb/bin", "/opt/mogdb/app/bin",
	},
	Packages:     "of openGauss or MogDB and set GAUSSHOME",
	HomeVariable: "GAUSSHOME",
	OwnLibraries: true,
	ReadVersion:  readProgramVersion,
}

var programVersionLine = regexp.MustCompile(`\((openGauss(?:-lite)?|MogDB) (\d\S*)`)

func readProgramVersion(output string) (version, brand string) {
	match := programVersionLine.FindStringSubmatch(output)
	if match == nil {
		return "", ""
	}
	if match[1] == brandMogDB {
		return match[2], brandMogDB
	}
	return match[2], ""
}
