// Command testreport reads the output of `go test -json`. It prints each package's outcome, the output of what failed,
// and the slowest tests. It exits with 1 if anything failed, or if a test was skipped for a reason that is not allowed.
//
//	go test -json ./... | go run ./internal/testbed/testreport
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

const slowestShown = 20

func main() {
	var allowed []string
	flag.Func("allow-skip", "allow a skip whose message holds this `text`; repeatable", func(text string) error {
		allowed = append(allowed, text)
		return nil
	})
	flag.Parse()

	if !run(os.Stdin, os.Stdout, allowed) {
		os.Exit(1)
	}
}

// event is a line of the input. See `go doc cmd/test2json`.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64 // in seconds
}

// testID names a test, or with an empty test the package itself.
type testID struct{ pkg, test string }

func (id testID) String() string { return strings.TrimSpace(id.pkg + " " + id.test) }

type timing struct {
	id      testID
	seconds float64
}

type report struct {
	out          io.Writer
	allowedSkips []string

	output   map[testID][]string // of what has not ended yet
	timings  []timing
	problems []string
}

// run reports whether all is well.
func run(in io.Reader, out io.Writer, allowedSkips []string) bool {
	r := report{out: out, allowedSkips: allowedSkips, output: map[testID][]string{}}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			r.printf("%s\n", lines.Text())
			continue
		}
		r.handle(e)
	}
	if err := lines.Err(); err != nil {
		r.problems = append(r.problems, err.Error())
	}
	if len(r.timings) == 0 {
		r.problems = append(r.problems, "no test ran")
	}

	r.printSlowest()
	for _, problem := range r.problems {
		r.printf("%s\n", problem)
	}
	return len(r.problems) == 0
}

func (r *report) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *report) handle(e event) {
	id := testID{pkg: e.Package, test: e.Test}
	switch e.Action {
	case "build-output":
		r.printf("%s", e.Output)
	case "output":
		r.output[id] = append(r.output[id], e.Output)
	case "pass", "fail", "skip":
		if id.test == "" {
			r.endPackage(id, e)
		} else {
			r.endTest(id, e)
		}
	}
}

// takeOutput returns all that a test has printed, and forgets it.
func (r *report) takeOutput(id testID) string {
	text := strings.Join(r.output[id], "")
	delete(r.output, id)
	return text
}

func (r *report) endTest(id testID, e event) {
	output := r.takeOutput(id)
	allowed := slices.ContainsFunc(r.allowedSkips, func(reason string) bool { return strings.Contains(output, reason) })
	switch {
	case e.Action == "fail":
		r.printf("%s", output)
		r.problems = append(r.problems, "FAILED: "+id.String())
	case e.Action == "skip" && !allowed:
		r.printf("%s", output)
		r.problems = append(r.problems, "SKIPPED, which is not allowed: "+id.String())
	}
	if e.Action != "skip" {
		r.timings = append(r.timings, timing{id: id, seconds: e.Elapsed})
	}
}

func (r *report) endPackage(id testID, e event) {
	output := r.takeOutput(id)
	switch e.Action {
	case "pass":
		r.printf("ok    %7.1f s  %s\n", e.Elapsed, id)
	case "fail":
		// After a panic or a timeout, the tests that were running have no event for their end.
		for unfinished := range r.output {
			if unfinished.pkg == id.pkg {
				r.printf("%s", r.takeOutput(unfinished))
			}
		}
		r.printf("%s", output)
		r.problems = append(r.problems, "FAILED: "+id.String())
	}
}

// printSlowest lists subtests too, because a test's own time leaves out its parallel ones.
func (r *report) printSlowest() {
	slices.SortStableFunc(r.timings, func(a, b timing) int { return cmp.Compare(b.seconds, a.seconds) })
	r.printf("\nThe slowest of %d tests:\n", len(r.timings))
	for _, slow := range r.timings[:min(len(r.timings), slowestShown)] {
		r.printf("      %7.1f s  %s\n", slow.seconds, slow.id)
	}
}
