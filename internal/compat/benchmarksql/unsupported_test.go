package benchmarksql

import (
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestKeysThatAskForOtherWorkAreRefused(t *testing.T) {
	for added, want := range map[string]string{
		"usestoredprocedures=yes":               "true or false",
		"application=Other":                     "Generic",
		"rollbackPercent=0":                     "p:11: rollbackPercent must be 1",
		"restartSUTThreadProbability=0.5":       "must be 0",
		"rampupDelay=3":                         "rampupMins to 1.45 or more",
		"rampupMins=1\nrampupTerminalMins=2":    "p:12: rampupTerminalMins would still be starting",
		"sslrootcert=ca.pem":                    "belong in the URL",
		"conn=jdbc:mysql://h/d?initSql=SET+a=1": "p:11: conn: initSql",
		"conn=jdbc:postgresql:d?options=***":    "hidden behind stars",
	} {
		_, err := read(t, clean+added)
		expectRefusal(t, err, want)
	}
	idle := "useStoredProcedures=false\napplication=Generic\nrollbackPercent=1.01\nrestartSUTThreadProbability=0.0\n" +
		"rampupMins=5\nrampupSUTMins=5\nrampupTerminalMins=5\nrampupDelay=1.0\n"
	if remarks := printedRemarks(mustRead(t, clean+idle)); remarks != "" {
		t.Errorf("keys that change nothing give %s", remarks)
	}
}

func TestEitherSwitchSelectsProcedures(t *testing.T) {
	for added, want := range map[string]db.Mode{
		"useStoredProcedures=true":                                 db.Procedures,
		"application=PostgreSQLStoredProc":                         db.Procedures,
		"application=MariaDBStoredProc\nuseStoredProcedures=false": db.Procedures,
		"application=Generic\nuseStoredProcedures=false":           db.Serial,
	} {
		description, err := mustRead(t, clean+added).Describe(option.NewValues(option.BenchmarkSQL))
		if got := option.Mode.Get(description.Options); got != want || err != nil {
			t.Errorf("%q gives the mode %s, and %v", added, got, err)
		}
	}
}

func TestCSVFilesAreNotTakenForTables(t *testing.T) {
	expectRefusal(t, mustRead(t, clean+"fileLocation=x").remarkOnUnusedKeys(true), "p:11: fileLocation")
	if err := mustRead(t, clean+"fileLocation=x").remarkOnUnusedKeys(false); err != nil {
		t.Errorf("a run gives %v", err)
	}
}

func TestTheCopyOfAFileHidesWhatMayBeSecret(t *testing.T) {
	copied := mustRead(t, clean+"conn=jdbc:mysql://h/d?useSSL=false&password1=XYZ&code=XYZ").withoutSecrets()
	if !strings.Contains(copied, "conn=jdbc:mysql://h/d?useSSL=false&password1=***&code=***\n") {
		t.Error(copied)
	}
}

func TestTheTheoreticalMaximumIsTheSpecifications(t *testing.T) {
	r := &result.Result{}
	r.Settings.Warehouses = 10
	r.Throughput.NOPM = new(1286.0)
	// The efficiency is of a ceiling that the multipliers scale.
	r.Verdict.Pacing = &result.Grades{Efficiency: &result.Efficiency{Percent: 99}}
	if lines := FinalLines(r, time.Now()); !strings.Contains(lines, "1,286 (1000.00% of the theoretical maximum)") {
		t.Error(lines)
	}
}
