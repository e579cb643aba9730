package perf

import (
	"fmt"
	"strings"
	"testing"
)

func TestAScriptBecomesStacksOfTheServerAlone(t *testing.T) {
	const spinning = "\n\tffffffff81e0a3c5 spin ([kernel.kallsyms])\n\tffffffff81e0a000 futex ([kernel.kallsyms])\n\t  4a31f0 lock<a, b> (int); (/opt/my sql/mysqld (deleted))\n\n"
	script := "7 cycles:ppp:" + spinning + "8 cycles:ppp:" + spinning + "99 cycles:ppp:" + spinning +
		"7 cycles:ppp:\n\t 4a0 [unknown] (/usr/bin/postgres)\n\t 4b0 [unknown] (/usr/bin/postgres)\n\t 1 [unknown] ([unknown])\n\n" +
		"7 cycles:ppp:\n\t 4c0 ExecScan (/usr/bin/postgres)\n"
	event, stacks, err := readScript(strings.NewReader(script), map[int]bool{7: true, 8: true})
	if got := fmt.Sprint(event, stacks, err); got != "cycles:ppp:[lock<a, b> (int):;futex_[k];spin_[k] 2 [postgres] 1 ExecScan 1] <nil>" {
		t.Fatalf("it read %s", got)
	}
	p := summarize(stacks)
	if got := fmt.Sprint(p.Samples, p.KernelPercent, p.UnnamedPercent, p.Kernel, p.User, lacksCallers(stacks)); got !=
		"4 50 25 [{spin 50 [{[futex lock<a, b> (int):] 50}]}] [{ExecScan 25 []} {[postgres] 25 []}] true" {
		t.Errorf("the profile is %s", got)
	}
}

func TestHardwareCounters(t *testing.T) {
	for text, want := range map[string]string{
		"1000,,cycles:u,5,100.00,,\n2000,,instructions:u,5,100.00,2.00,insn per cycle\n<not supported>,,cache-misses:u,0,100.00,,\n30,,dTLB-load-misses,5,50.00,,\n": "&{2 [{cycles 1000 500} {instructions 2000 1000} {dTLB-load-misses 30 15}]}",
		"300,,cpu_atom/cycles/,1,1,,\n700,,cpu_core/cycles/,1,1,,\n500,,cpu_core/instructions/,1,1,,\n":                                                              "&{0.5 [{cycles 1000 2000} {instructions 500 1000}]}",
		"<not supported>,,cycles,0,100.00,,\n<not supported>,,instructions,0,100.00,,\n":                                                                             "<nil>",
	} {
		if got := fmt.Sprint(readStat(text)); got != want {
			t.Errorf("%q gives %s, not %s", text, got, want)
		}
	}
}
