package perf

import (
	"fmt"
	"strings"
	"testing"
)

// expectText compares a value as fmt prints it.
func expectText(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

const spinningStack = ` cycles:ppp:
	ffffffff81e0a3c5 spin ([kernel.kallsyms])
	ffffffff81e0a000 futex ([kernel.kallsyms])
	  4a31f0 lock<a, b> (int); (/opt/my sql/mysqld (deleted))

`

const brokenAndShallowStacks = `7 cycles:ppp:
	 4a0 [unknown] (/usr/bin/postgres)
	 4b0 [unknown] (/usr/bin/postgres)
	 1 [unknown] ([unknown])

7 cycles:ppp:
	 4c0 ExecScan (/usr/bin/postgres)
`

func TestAScriptBecomesStacksOfTheServerAlone(t *testing.T) {
	script := "7" + spinningStack + "8" + spinningStack + "99" + spinningStack + brokenAndShallowStacks
	event, stacks, err := parseScript(strings.NewReader(script), map[int]bool{7: true, 8: true})
	if err != nil {
		t.Fatal(err)
	}
	expectText(t, event, "cycles:ppp:")
	expectText(t, stacks, "[lock<a, b> (int):;futex_[k];spin_[k] 2 [postgres] 1 ExecScan 1]")
	expectText(t, lacksCallers(stacks), "true")

	profile := summarize(stacks)
	expectText(t, profile.Samples, "4")
	expectText(t, profile.KernelPercent, "50")
	expectText(t, profile.UnnamedPercent, "25")
	expectText(t, profile.Kernel, "[{spin 50 [{[futex lock<a, b> (int):] 50}]}]")
	expectText(t, profile.User, "[{ExecScan 25 []} {[postgres] 25 []}]")
}

func TestHardwareCounters(t *testing.T) {
	tests := []struct {
		lines []string
		want  string
	}{
		{
			lines: []string{
				"1000,,cycles:u,5,100.00,,",
				"2000,,instructions:u,5,100.00,2.00,insn per cycle",
				"<not supported>,,cache-misses:u,0,100.00,,",
				"30,,dTLB-load-misses,5,50.00,,",
			},
			want: "&{2 [{cycles 1000 500} {instructions 2000 1000} {dTLB-load-misses 30 15}]}",
		},
		{
			lines: []string{
				"300,,cpu_atom/cycles/,1,1,,",
				"700,,cpu_core/cycles/,1,1,,",
				"500,,cpu_core/instructions/,1,1,,",
			},
			want: "&{0.5 [{cycles 1000 2000} {instructions 500 1000}]}",
		},
		{
			lines: []string{"<not supported>,,cycles,0,100.00,,", "<not supported>,,instructions,0,100.00,,"},
			want:  "<nil>",
		},
	}
	for _, test := range tests {
		expectText(t, parseStat(strings.Join(test.lines, "\n")+"\n"), test.want)
	}
}
