package cli

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/platform"
)

func TestMacOSIsToldWhatNeedsLinux(t *testing.T) {
	t.Chdir(t.TempDir())
	own := platform.System
	platform.System = "darwin"
	t.Cleanup(func() { platform.System = own })

	for _, line := range []string{
		"server create s --engine postgres",
		"server status s",
		"host show",
		"host plan",
		"host apply --dry-run",
		"host revert --dry-run",
		"bench --engine postgres",
		"run tpcc --server s",
		"sweep --engine mariadb --vary terminals=1,2",
		"tune --engine postgres --budget 1h",
		"crashtest --server s",
		"bench --client-cpus 0",
		"run tpcc --db postgres://127.0.0.1:1/d --profile",
	} {
		expectUsageError(t, line, "needs Linux, and on macOS dbdyno only generates load; ")
	}
	for _, line := range []string{
		"host show --root /",
		"bench --engine postgres --dry-run",
		"config suggest --engine postgres --memory 8GB",
		"--version",
	} {
		if code, _, stderr := run(t, strings.Fields(line)...); code != 0 {
			t.Errorf("%s: exit %d, %s", line, code, stderr)
		}
	}
}
