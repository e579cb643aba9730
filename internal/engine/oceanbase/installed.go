package oceanbase

import (
	"regexp"

	"github.com/dbdyno/dbdyno/internal/config/installed"
)

var _ installed.Provider = Product{}

// Packaging implements installed.Provider.
func (Product) Packaging() *installed.Packaging { return &programPackaging }

var programPackaging = installed.Packaging{
	Names:           []string{"observer"},
	Directories:     []string{"/home/admin/oceanbase/bin"},
	Packages:        "oceanbase-ce, with oceanbase-ce-libs",
	OwnLibraries:    true,
	AnswersOnStderr: true,
	ReadVersion:     readProgramVersion,
}

var programVersionLine = regexp.MustCompile(`\(OceanBase(?:[ _]CE)? (\d\S*)`)

func readProgramVersion(output string) (version, brand string) {
	match := programVersionLine.FindStringSubmatch(output)
	if match == nil {
		return "", ""
	}
	return match[1], ""
}
