package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/validate"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

// standIn returns a mysqld that runs a script in the scratch directory. Lint's tests ask the real programs.
func standIn(t *testing.T, script string) installed.Program {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mysqld")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return installed.Program{Engine: mysql.Scheme, Version: installed.Version{Major: 8, Minor: 4}, Path: path}
}

func numberedLines(count int, isBad func(int) bool) (lines []validate.Line) {
	for i := range count {
		line := validate.Line{Key: catalog.Key{Name: fmt.Sprint("n", i)}, Kind: catalog.Text, Value: "good"}
		if isBad(i) {
			line.Value = fmt.Sprint("bad", i)
		}
		lines = append(lines, line)
	}
	return lines
}

// namesNoSetting refuses the first bad value, and always logs another error too.
const namesNoSetting = `echo '[ERROR] no file of messages' >&2
while read -r line; do
	case $line in *bad*) echo "[ERROR] what is bad${line#*bad}?" >&2; exit 1 ;; esac
done <my.cnf`

func TestRefusalsThatNameNoSettingAreFoundInFewRuns(t *testing.T) {
	lines := numberedLines(1000, func(i int) bool { return i%333 == 0 })
	verdict, err := validate.Ask(t.Context(), standIn(t, namesNoSetting), lines)
	want := "map[0:what is bad0? 333:what is bad333? 666:what is bad666? 999:what is bad999?]"
	if err != nil || fmt.Sprint(verdict.Refusals) != want || len(verdict.Taken) != 996 || verdict.Runs > 4*11+2 {
		t.Errorf("got %v after %d runs, and %v", verdict.Refusals, verdict.Runs, err)
	}
}

func TestTheRunsAreBounded(t *testing.T) {
	need.Slow(t)
	lines := numberedLines(1000, func(int) bool { return true })
	verdict, err := validate.Ask(t.Context(), standIn(t, namesNoSetting), lines)
	if err == nil || verdict.Runs != validate.MaxRuns || len(verdict.Refusals) == 0 || len(verdict.Taken) > 0 {
		t.Errorf("got %d refusals after %d runs, and %v", len(verdict.Refusals), verdict.Runs, err)
	}
}

func TestABrokenProgramBlamesNoLine(t *testing.T) {
	lines := numberedLines(3, func(int) bool { return false })
	causes := map[string]string{
		"echo '[ERROR] no licence' >&2; exit 1": "empty file: no licence",
		"kill -9 $$":                            "killed",
	}
	for script, want := range causes {
		verdict, err := validate.Ask(t.Context(), standIn(t, script), lines)
		if err == nil || !strings.Contains(err.Error(), want) || len(verdict.Refusals)+len(verdict.Taken) > 0 {
			t.Errorf("%s gave %+v, and %v", script, verdict, err)
		}
	}
}
