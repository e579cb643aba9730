package result

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// measuredSecond returns an interval in which so many New-Orders completed.
func measuredSecond(number, completed int) *Interval {
	tally := &Tally{Counts: Counts{Completed: int64(completed)}}
	for i := range completed {
		tally.Latencies.Record(time.Millisecond + time.Duration(i%9973)*time.Microsecond)
	}
	return &Interval{Phase: Measured, Second: number, Seconds: 1, Transactions: map[string]*Tally{NewOrder: tally}}
}

// store writes the directory of a run that was killed after some intervals.
func store(t *testing.T, intervals ...*Interval) string {
	t.Helper()
	d, err := Create(filepath.Join(t.TempDir(), "new", "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	err = d.Save(&Result{Format: Format, Status: Running, TransactionTypes: []string{NewOrder}})
	for _, interval := range intervals {
		err = errors.Join(err, d.Append(interval))
	}
	if err != nil {
		t.Fatal(err)
	}
	return d.Path
}

func intervalBytes(t *testing.T, directory string) int64 {
	t.Helper()
	info, err := os.Stat(filepath.Join(directory, IntervalsFile))
	if err != nil {
		t.Fatal(err)
	}
	return info.Size()
}

func TestAKilledRunIsReadUpToItsLastWholeLine(t *testing.T) {
	path := store(t, measuredSecond(0, 100), measuredSecond(1, 200), measuredSecond(2, 900))
	if err := os.Truncate(filepath.Join(path, IntervalsFile), intervalBytes(t, path)-10); err != nil {
		t.Fatal(err)
	}
	r, err := Read(filepath.Join(path, ResultFile))
	if err != nil {
		t.Fatal(err)
	}
	if r.Window.Seconds != 2 || *r.Throughput.NOPM != 9000 || r.Transactions[NewOrder].Latency.Max != 1.199 {
		t.Errorf("%+v", r)
	}
}

func TestSizeDoesNotGrowWithTransactions(t *testing.T) {
	few := intervalBytes(t, store(t, measuredSecond(0, 10_000)))
	many := intervalBytes(t, store(t, measuredSecond(0, 1_000_000)))
	if many > 2*few || many > 2000 {
		t.Errorf("a second takes %d bytes, and one a hundred times as busy %d", few, many)
	}
}

func TestAResultIsNeverOverwritten(t *testing.T) {
	if _, err := Create(store(t)); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}

func TestADirectoryIsClaimedOnlyWhileItsCommandLives(t *testing.T) {
	first, err := Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Create(first.Path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second claim gave %v", err)
	}
	_ = first.intervals.file.Close() // as a kill would
	second, err := Create(first.Path)
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}

func TestAnUnusedDirectoryIsTakenBack(t *testing.T) {
	parent := t.TempDir()
	d, err := Create(filepath.Join(parent, "a", "b"))
	if err != nil {
		t.Fatal(err)
	}
	d.Close()
	if left, err := os.ReadDir(parent); err != nil || len(left) > 0 {
		t.Errorf("it left %v, %v", left, err)
	}
}

func TestUnreadableResultsNameTheCause(t *testing.T) {
	cases := []struct{ file, text, want string }{
		{file: ResultFile, text: `{"format": 2, "window": "of another shape"}`, want: "format 2"},
		{file: ResultFile, text: `[]`, want: "not a dbdyno result"},
		{file: IntervalsFile, text: "{}\nnonsense\n", want: "intervals.jsonl:2"},
		{file: IntervalsFile, text: `{"transactions": {"new_order": null}}` + "\n", want: "does not match"},
		{
			file: IntervalsFile,
			text: `{"transactions": {"new_order": {"latency_ns": {"hdr": "AAAA"}}}}` + "\n",
			want: "histogram",
		},
	}
	for _, test := range cases {
		path := store(t)
		if err := os.WriteFile(filepath.Join(path, test.file), []byte(test.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gave %v", test.text, err)
		}
	}
}
