package workload_test

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/cli"
	"github.com/dbdyno/dbdyno/internal/testbed"
	_ "github.com/dbdyno/dbdyno/internal/workload/all" // registers the other workloads
)

// A workload that is only registered has to work with every command, under its own headline.
func TestEveryCommandTakesAWorkloadWithoutTables(t *testing.T) {
	testbed.Slow(t)
	t.Chdir(t.TempDir())
	const onFile = " --db sqlite:ping.db"
	const briefly = " --warmup 0s --transactions 50"
	commands := []struct {
		line, want string
		exitCode   int
	}{
		{line: "bench ping --dry-run", want: "Run ping on sqlite"},
		{line: "bench ping --out first" + onFile + briefly, want: "pings an hour"},
		{line: "run ping --dry-run" + onFile, want: "Run ping on sqlite"},
		{line: "run ping --out second" + onFile + briefly, want: "pings an hour"},
		{line: "report second", want: "pings an hour"},
		{line: "compare first second", want: "pings an hour"},
		{line: "sweep ping --vary terminals=1,2 --dry-run" + onFile, want: "terminals=2"},
		{line: "sweep ping --vary terminals=1,2 --repeat 1" + onFile + briefly, want: "pings an hour"},
		{line: "check ping" + onFile, want: "Checking no tables"},
		{line: "drop ping --dry-run" + onFile},
		{line: "drop ping" + onFile, want: "no ping tables"},
		{line: "load ping" + onFile, want: "no tables to load", exitCode: 2},
	}
	for _, command := range commands {
		var stdout, stderr strings.Builder
		exitCode := cli.Run(t.Context(), cli.Env{
			Args:   strings.Fields(command.line),
			Stdout: &stdout,
			Stderr: &stderr,
			Getenv: func(string) string { return "" },
		})
		output := stdout.String() + stderr.String()
		if exitCode != command.exitCode || !strings.Contains(output, command.want) {
			t.Errorf("dbdyno %s exited with %d, and should have said %q:\n%s",
				command.line, exitCode, command.want, output)
		}
	}
}
