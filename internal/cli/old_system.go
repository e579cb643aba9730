package cli

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/platform"
	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// system is the one that dbdyno runs on. Tests play another.

// needLinux refuses something on any other system, where dbdyno is only a load generator.
func needLinux(what, instead string) error {
	system := platform.System
	if system == "linux" {
		return nil
	}
	return usage.Mark(fmt.Errorf("%s needs Linux, and on %s dbdyno only generates load; %s", what, strings.Replace(system, "darwin", "macOS", 1), instead))
}
