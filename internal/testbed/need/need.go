// Package need decides whether a test runs, is skipped or fails for want of time or of another program.
// It imports nothing of dbdyno's, so the tests of any package can use it.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// RequireVariable names the variable that makes a test fail where it would be skipped because something is missing.
const RequireVariable = "DBDYNO_TEST_REQUIRE_SERVERS"

// Missing ends a test that lacks a server, a program or a privilege. The test is skipped, unless RequireVariable is
// set, in which case it fails.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv(RequireVariable) != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Slow skips the test under -short. A test calls it if it takes more than a second or two, or needs more than Go.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that are slow or need another program")
	}
}

// Program returns the path of a program that the test runs. It skips the test under -short.
func Program(t testing.TB, name string) string {
	t.Helper()
	Slow(t)
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%v", err)
	}
	return path
}
