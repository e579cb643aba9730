// Package platform says what dbdyno can do on the operating system that it runs on.
package platform

import (
	"runtime"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// System is the operating system, as Go names it. Tests play another.
var System = runtime.GOOS

// NeedLinux refuses something on any other system, where dbdyno is only a load generator.
// The error ends with what the user can do instead.
func NeedLinux(what, instead string) error {
	if System == "linux" {
		return nil
	}
	name := strings.Replace(System, "darwin", "macOS", 1)
	return usage.Mark(spelling.Errorf("%s needs Linux, and on %s dbdyno only generates load; %s", what, name, instead))
}
