package result

import (
	"path/filepath"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/finding"
)

// CrashTestFile is the outcome of a crash test in its directory, and CrashTestFormat its version.
const (
	CrashTestFile   = "crashtest.json"
	CrashTestFormat = 1
)

// Conclusion is what a crash test has shown.
type Conclusion string

// The conclusions.
const (
	Passed Conclusion = "passed"
	Failed Conclusion = "failed"
	// Inconclusive is a test that found no fault, but was not finished or had settings that allow a loss.
	Inconclusive Conclusion = "inconclusive"
)

// CrashTest is crashtest.json.
type CrashTest struct {
	Format     int        `json:"format"`
	Status     Status     `json:"status"`
	Conclusion Conclusion `json:"conclusion"`
	Started    time.Time  `json:"started"`
	Server     string     `json:"server"` // its directory
	Workload   string     `json:"workload"`
	Engine     Engine     `json:"engine"`
	// Settings describes the load before each crash.
	Settings Settings `json:"settings"`
	// Durability is what the server's settings promised before the first crash.
	Durability Durability `json:"durability"`
	Crashes    []Crash    `json:"crashes"`
	// RecoverySeconds is how long the slowest recovery took.
	RecoverySeconds float64 `json:"recovery_seconds"`
	// Orders covers all loads up to the last comparison. It is nil until there has been one.
	Orders      *Orders      `json:"orders"`
	Consistency *Consistency `json:"consistency,omitempty"`
	// Notes is what was noticed on the way. The verdict repeats it.
	Notes   finding.List `json:"notes,omitempty"`
	Verdict Verdict      `json:"verdict"`
}

// Crash is one kill, with the load before it and the recovery after it.
type Crash struct {
	At          time.Time `json:"at"`
	LoadSeconds float64   `json:"load_seconds"`
	NOPM        float64   `json:"nopm"`
	Processes   int       `json:"processes_killed"`
	// RecoverySeconds is from the kill to the server's first answer. It is nil if there was none.
	RecoverySeconds *float64 `json:"recovery_seconds"`
	// Error is why the server did not come back, or why its orders could not be read then.
	Error string `json:"error,omitempty"`
}

// Orders sets New-Orders, as their terminals saw them end, against the database, one by one and by content.
type Orders struct {
	Acknowledged int64 `json:"acknowledged"`
	// Lost counts the acknowledged orders that are not there, or not wholly.
	// The oldest was acknowledged LostSeconds before the crash.
	Lost        int64   `json:"lost"`
	LostSeconds float64 `json:"lost_seconds,omitempty"`
	// LostEarlier counts orders from before the test that have gone.
	LostEarlier int64 `json:"lost_earlier"`
	// RolledBack counts the orders that were rolled back on purpose, and CutOff the ones that failed before COMMIT.
	// UndonePresent counts the orders of either kind that are there.
	RolledBack    int64 `json:"rolled_back"`
	CutOff        int64 `json:"cut_off"`
	UndonePresent int64 `json:"rolled_back_present"`
	// InFlight counts the orders whose COMMIT got no answer. They may be there or not.
	InFlight        int64 `json:"in_flight"`
	InFlightPresent int64 `json:"in_flight_present"`
	// Unmatched counts new orders in the database that no terminal sent: parts of one, or another client's.
	Unmatched int64 `json:"unmatched"`
	// QuantityOrdered is the quantity of all new order lines, and QuantityTaken what sum(s_ytd) grew by.
	QuantityOrdered int64 `json:"quantity_ordered"`
	QuantityTaken   int64 `json:"quantity_taken"`

	LostExamples      []string `json:"lost_examples,omitempty"`
	UndoneExamples    []string `json:"rolled_back_examples,omitempty"`
	UnmatchedExamples []string `json:"unmatched_examples,omitempty"`
}

func crashTestPath(path string) string { return filepath.Join(DirectoryOf(path), CrashTestFile) }

// IsCrashTest reports whether a path is the directory of a crash test, or one of its files.
func IsCrashTest(path string) bool { return exists(crashTestPath(path)) }

// ReadCrashTest reads what IsCrashTest recognises.
func ReadCrashTest(path string) (*CrashTest, error) {
	t, err := durable.ReadJSON[CrashTest](crashTestPath(path), "a dbdyno crash test's", CrashTestFormat)
	if err != nil {
		return nil, err
	}
	hideSecrets(&t.Engine, &t.Settings)
	return t, nil
}

// SaveCrashTest replaces crashtest.json at one stroke. The directory is then a crash test's, and has no intervals.
func (d *Directory) SaveCrashTest(t *CrashTest) error {
	return durable.WriteJSON(filepath.Join(d.Path, CrashTestFile), t, 0o644)
}
