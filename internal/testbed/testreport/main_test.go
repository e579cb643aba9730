package main

import (
	"strings"
	"testing"
)

func TestWhatFailsARun(t *testing.T) {
	const (
		passes       = `{"Action": "pass", "Package": "p", "Test": "TestA", "Elapsed": 2.5}` + "\n"
		saysWhy      = `{"Action": "output", "Package": "p", "Test": "TestB", "Output": "for want of X"}` + "\n"
		saysAllowed  = `{"Action": "output", "Package": "p", "Test": "TestB", "Output": "ALLOWED"}` + "\n"
		skips        = `{"Action": "skip", "Package": "p", "Test": "TestB"}` + "\n"
		fails        = `{"Action": "fail", "Package": "p", "Test": "TestB"}` + "\n"
		packageFails = `{"Action": "fail", "Package": "p"}` + "\n"
		hasNoTests   = `{"Action": "skip", "Package": "q"}` + "\n"
		buildOutput  = `{"Action": "build-output", "Output": "undefined: x"}` + "\n"
	)
	for _, test := range []struct {
		name, input string
		ok          bool
		printed     string
	}{
		{name: "a pass", input: passes + hasNoTests, ok: true, printed: "2.5 s  p TestA"},
		{name: "an allowed skip", input: passes + saysAllowed + skips, ok: true},
		{name: "another skip", input: passes + saysWhy + skips, printed: "for want of X"},
		{name: "a failure", input: passes + saysWhy + fails, printed: "for want of X"},
		{name: "a timeout", input: passes + saysWhy + packageFails, printed: "for want of X"},
		{name: "a build that fails", input: passes + buildOutput + packageFails, printed: "undefined: x"},
		{name: "no tests", input: hasNoTests, printed: "no test ran"},
	} {
		var out strings.Builder
		ok := run(strings.NewReader(test.input), &out, []string{"ALLOWED"})
		if ok != test.ok || !strings.Contains(out.String(), test.printed) {
			t.Errorf("%s gives %t, and prints\n%s", test.name, ok, &out)
		}
	}
}
