// Package platform says what dbdyno can do on the operating system that it runs on.
package platform

import (
	"errors"
	"os"
	"runtime"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// System is the operating system, as Go names it. Tests play another.
var System = runtime.GOOS

// NeedRoot refuses a change to the machine for any other user.
func NeedRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("only root can change the machine; run this under sudo, or with --ssh add --sudo")
	}
	return nil
}

// NeedLinux refuses something on any other system, where dbdyno is only a load generator.
// The error ends with what the user can do instead.
func NeedLinux(what, instead string) error {
	if System == "linux" {
		return nil
	}
	name := strings.Replace(System, "darwin", "macOS", 1)
	return usage.Mark(spelling.Errorf("%s needs Linux, and on %s dbdyno only generates load; %s", what, name, instead))
}
