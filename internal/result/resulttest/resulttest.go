// Package resulttest writes made-up result directories for tests. Equal options give equal files.
package resulttest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Hostile is text that would be markup in HTML, SVG or Markdown, or a formula in a spreadsheet.
const Hostile = "=1+1\"'></title></svg></pre><x-evil onclick=x()><img src=evil.png><script>x()</script>|[a](b)`\n# c"

// Options describes a run. The zero value is a valid minute of TPC-C on PostgreSQL, on one machine with 8 CPUs.
type Options struct {
	Seconds, Warmup int
	CPUs, Nodes     int
	// Step is the seconds that each interval and sample covers. Above 1 it makes a long run quick to write.
	Step int
	// StallAt is a second of the window, other than 0, in which nothing completes.
	StallAt int
	// Stacks is how many stacks a profile has, if there is to be one.
	Stacks int
	// Remote gives the database a machine of its own, and Unmonitored leaves out all samples.
	Remote, Unmonitored bool
	// Invalid gives the verdict errors, and Killed leaves the run unfinished, with WarmupOnly before its window.
	Invalid, Killed, WarmupOnly bool
	// Idle completes no transaction.
	Idle bool
	// Sysbench makes the workload oltp_read_only, and SQLite the engine one that has no waits to show.
	Sysbench, SQLite bool
	// Hostile puts that text before all that comes from a server or a user.
	Hostile bool
}

// run makes up the parts of one result. The order of its draws decides the files.
type run struct {
	Options
	*rand.Rand
}

// text returns a string that comes from a server or a user.
func (r run) text(text string) string {
	if r.Hostile {
		return Hostile + text
	}
	return text
}

// about returns a value with some noise.
func (r run) about(value float64) float64 { return value * (0.94 + 0.12*r.Float64()) }

// Write writes a result in a temporary directory, and returns its path.
func Write(t testing.TB, options Options) string {
	t.Helper()
	options.Seconds = cmp.Or(options.Seconds, 60)
	options.CPUs = cmp.Or(options.CPUs, 8)
	options.Nodes = cmp.Or(options.Nodes, 1)
	options.Step = cmp.Or(options.Step, 1)

	directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer directory.Close()

	r := run{Options: options, Rand: rand.New(rand.NewPCG(1, 2))}
	if err := r.write(directory); err != nil {
		t.Fatal(err)
	}
	return directory.Path
}

func (r run) write(directory *result.Directory) error {
	stored := r.result()
	summary := result.NewSummary()
	end := r.Seconds
	if r.WarmupOnly {
		end = 0
	}
	for second := -r.Warmup; second < end; second += r.stepAt(second) {
		if err := r.writeMoment(directory, summary, r.momentAt(second), stored.TransactionTypes); err != nil {
			return err
		}
	}

	if r.Stacks > 0 {
		profile, stacks := r.profile()
		stored.Profile = profile
		if err := directory.SaveStacks(stacks); err != nil {
			return err
		}
	}
	if !r.Killed {
		summary.Fill(stored)
		stored.Status = result.Finished
		stored.Verdict = r.verdict()
	}
	return directory.Save(stored)
}

func (r run) writeMoment(directory *result.Directory, summary *result.Summary, m moment, types []string) error {
	interval := r.interval(m, types)
	summary.Add(interval)
	if err := directory.Append(interval); err != nil {
		return err
	}
	for _, sample := range r.samples(m) {
		summary.AddSample(sample)
		if err := directory.AppendSample(sample); err != nil {
			return err
		}
	}
	return nil
}

// Format1 returns the path of a real result from the first version, which has no monitoring.
func Format1() string {
	moduleFile, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Join(filepath.Dir(string(moduleFile)), "internal", "result", "testdata", "format1")
}
