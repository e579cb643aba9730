package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

const sweepProps = "db=postgres\nconn=jdbc:postgresql://127.0.0.1/bench\nuser=bench\npassword=first\n" +
	"warehouses=1\nterminals=1\nrunMins=1\n"

// earlierSweep is a record whose digest covers only the knobs of its host plan, as earlier versions stored it.
const earlierSweep = `{
	"format": 1, "status": "interrupted", "seed": 1, "syntax": 1,
	"plan": {
		"options": {"workload": "tpcc", "props": "DIR/run.props", "host-plan": "DIR/host.json"},
		"repeat": 2
	},
	"points": [{"name": "as given", "values": {}, "digest": "2f3e09717af6"}],
	"trials": [
		{"number": 1, "point": 0, "round": 1, "outcome": "valid"},
		{"number": 2, "point": 0, "round": 2, "outcome": "pending"}
	]
}`

func TestASweepOfAnEarlierVersionResumes(t *testing.T) {
	directory := t.TempDir()
	t.Chdir(directory)
	writeHostPlan := func(swappiness int) {
		change := fmt.Sprintf(`{"key": "vm.swappiness", "from": "60", "to": "%d"}`, swappiness)
		writeText(t, "host.json", `{"format": 1, "changes": [`+change+`]}`)
	}
	writeHostPlan(1)
	writeText(t, "run.props", sweepProps)
	if err := os.Mkdir("sweep", 0o700); err != nil {
		t.Fatal(err)
	}
	writeText(t, "sweep/"+record.File, strings.ReplaceAll(earlierSweep, "DIR", directory))

	if left := planSweep(t, "--resume sweep").Trials; len(left) != 1 || left[0].Number != 2 {
		t.Errorf("the trials that are left are %+v", left)
	}
	writeHostPlan(2)
	expectRefusal(t, "sweep --resume sweep --dry-run", "has changed since sweep was begun")
}

func TestASweepDoesNotResumeOverAChangedFile(t *testing.T) {
	need.Slow(t)
	t.Chdir(t.TempDir())
	writeText(t, "run.props", sweepProps)
	const line = "sweep --props run.props --db sqlite:t.db --transactions 20 --repeat 1 --out sweep"
	if code, _, stderr := run(t, strings.Fields(line)...); code != exitDone && code != exitFault {
		t.Fatalf("the sweep ended with %d: %s", code, stderr)
	}

	writeText(t, "run.props", strings.Replace(sweepProps, "password=first", "password=second", 1))
	if left := planSweep(t, "--resume sweep --repeat 2").Trials; len(left) != 1 {
		t.Errorf("with another password, the trials that are left are %+v", left)
	}
	writeText(t, "run.props", strings.Replace(sweepProps, "terminals=1", "terminals=2", 1))
	expectRefusal(t, "sweep --resume sweep --repeat 2", "has changed since sweep was begun")
}
