package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
)

func TestOnlyADryRunLeavesWhatAKilledCommandLeft(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, stays := range map[string]bool{
		"drop tpcc --db sqlite:missing.db --dry-run":                    true,
		"drop tpcc --db sqlite:missing.db --dry-run=false":              false,
		"sysbench oltp_insert --db=sqlite:missing.db cleanup --dry-run": true,
		"sysbench oltp_insert --db=sqlite:missing.db cleanup":           false,
	} {
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		left := filepath.Join(temporary, scratch.Prefix+"left")
		if err := os.Mkdir(left, 0o700); err != nil {
			t.Fatal(err)
		}
		release, err := scratch.Mark(left)
		if err != nil {
			t.Fatal(err)
		}
		release()

		_, _, stderr := run(t, strings.Fields(line)...)
		if _, err := os.Stat(left); (err == nil) != stays {
			t.Errorf("%s: the directory gives %v, after %q", line, err, stderr)
		}
	}
}
