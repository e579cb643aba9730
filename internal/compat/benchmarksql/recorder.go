package benchmarksql

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// Recorder writes the files of a resultDirectory, and follows a run as a measure.Observer to do so.
type Recorder struct {
	Directory string

	props     *Props
	runNumber int
	result    *result.Result
	pending   []runner.Sample
	file      *os.File
	rows      *bufio.Writer
	err       error // the first
}

// NewRecorder names the directory, which must not exist. It writes nothing until the run starts.
func NewRecorder(p *Props, now time.Time) (*Recorder, error) {
	directory, err := expandDates(p.ResultDirectory, now)
	if err != nil {
		return nil, usage.Mark(err)
	}
	if _, err := os.Lstat(directory); err == nil {
		return nil, usage.Errorf("%s: %s exists; name another, or put a time in its name with %%tH%%tM%%tS",
			keyResultDirectory, directory)
	}
	return &Recorder{Directory: directory, props: p}, nil
}

// keep remembers the first error, for Close to return.
func (r *Recorder) keep(err error) { r.err = cmp.Or(r.err, err) }

// Started begins the files.
func (r *Recorder) Started(run *result.Result) {
	r.result = run
	r.keep(os.MkdirAll(filepath.Join(r.Directory, "data"), 0o777))
	r.keep(os.WriteFile(filepath.Join(r.Directory, "run.properties"), []byte(r.props.withoutSecrets()), 0o666))
	r.runNumber = nextRunNumber()
	r.writeRunInfo()

	file, err := os.Create(filepath.Join(r.Directory, "data", "result.csv"))
	r.keep(err)
	r.file = file
	r.rows = bufio.NewWriterSize(r.file, 64<<10) // which keeps its first error for Flush
	_, _ = r.rows.WriteString("run,elapsed,latency,dblatency,ttype,rbk,dskipped,error\n")
}

// nextRunNumber counts runs in the file that runBenchmark.sh uses, as far as that can be read and written.
func nextRunNumber() int {
	const file = ".jTPCC_run_seq.dat"
	text, _ := os.ReadFile(file)
	last, err := strconv.Atoi(cmp.Or(strings.TrimSpace(string(text)), "0"))
	if err == nil { // anything but a number is someone else's
		_ = os.WriteFile(file, fmt.Appendln(nil, last+1), 0o666)
	}
	return last + 1
}

func (r *Recorder) writeRunInfo() {
	run := r.result
	v := &r.props.values
	product := v.word(keyDB)
	if !plainWord.MatchString(product) || product[0] == '-' {
		product = run.Engine.Name
	}
	pacing := cmp.Or(run.Settings.Pacing, new(tpcc.SpecifiedPacing()))

	columns := []struct{ name, value string }{
		{"run", strconv.Itoa(r.runNumber)},
		{"driver", "simple"},
		{"driverVersion", "5.0"},
		{"db", product},
		{"sessionStart", run.Window.Start.Local().Format("2006-01-02 15:04:05.000")},
		{"runMins", fmt.Sprint(r.props.Duration.Minutes())},
		{"loadWarehouses", strconv.Itoa(run.Data.Warehouses)},
		{"runWarehouses", strconv.Itoa(run.Settings.Warehouses)},
		{"numSUTThreads", strconv.Itoa(run.Settings.Sessions())},
		{"limitTxnsPerMin", strconv.Itoa(v.whole(keyLimit, 0, 0, math.MaxInt))},
		{"thinkTimeMultiplier", double(pacing.ThinkMultiplier)},
		{"keyingTimeMultiplier", double(pacing.KeyingMultiplier)},
	}
	var header, row []string
	for _, column := range columns {
		header = append(header, column.name)
		row = append(row, column.value)
	}
	text := strings.Join(header, ",") + "\n" + strings.Join(row, ",") + "\n"
	r.keep(os.WriteFile(filepath.Join(r.Directory, "data", "runInfo.csv"), []byte(text), 0o666))
}

// double writes a number with a decimal point, as Java does.
func double(x float64) string {
	if x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Watch is for runner.Config.OnSample. Only completed transactions get a row, since BenchmarkSQL's report counts
// all rows.
func (r *Recorder) Watch(s *runner.Sample) {
	if s.Status == runner.Completed {
		r.pending = append(r.pending, *s)
	}
}

// Interval writes the rows of an interval.
func (r *Recorder) Interval(*result.Interval) {
	slices.SortFunc(r.pending, func(a, b runner.Sample) int { return cmp.Compare(a.Ended, b.Ended) })
	for i := range r.pending {
		r.writeRows(&r.pending[i])
	}
	r.pending = r.pending[:0]
	r.keep(r.rows.Flush())
}

// writeRows writes the row of a transaction. A Delivery has two: one for the request, and one for the work.
func (r *Recorder) writeRows(s *runner.Sample) {
	// Each time is cut to the millisecond first, as BenchmarkSQL's clock is, so that means come out right.
	windowStart := time.Duration(r.result.Settings.WarmupSeconds * float64(time.Second))
	ended := (s.Ended - windowStart).Milliseconds()
	latency := ended - (s.Due - windowStart).Milliseconds()
	databaseLatency := ended - (s.Begun - windowStart).Milliseconds()
	rolledBack := 0
	if s.Outcome.RolledBack {
		rolledBack = 1
	}

	name := csvNames[s.Type]
	skipped := 0
	if name == "DELIVERY" {
		_, _ = fmt.Fprintf(r.rows, "%d,%d,%d,0,%s,0,0,0\n", r.runNumber, ended, s.Late().Milliseconds(), name)
		name = "DELIVERY_BG"
		skipped = tpcc.SkippedDistricts(s.Outcome)
	}
	_, _ = fmt.Fprintf(r.rows, "%d,%d,%d,%d,%s,%d,%d,0\n",
		r.runNumber, ended, latency, databaseLatency, name, rolledBack, skipped)
}

// Checking implements measure.Observer.
func (r *Recorder) Checking() {}

// Close finishes the files, and returns the first failure to write any.
func (r *Recorder) Close() error {
	if r.result == nil {
		return nil
	}
	r.writeRunInfo() // now with the exact start
	if r.file != nil {
		r.keep(errors.Join(r.file.Sync(), r.file.Close()))
	}
	if r.err != nil {
		return fmt.Errorf("write the %s: %w", keyResultDirectory, r.err)
	}
	return nil
}

// withoutSecrets returns the keys that had an effect, as a props file. A copy of the file itself could hold
// a password in any comment.
func (p *Props) withoutSecrets() string {
	var text strings.Builder
	for _, k := range effective {
		if e, given := p.values.entries[k]; given && k != keyPassword {
			text.WriteString(string(k) + "=" + escape(db.Redact(db.RedactURL(e.value))) + "\n")
		}
	}
	return text.String()
}

// escape writes a value so that both Java and dbdyno read it back.
func escape(value string) string {
	var text strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if r := rune(unit); r < 0x7f && r > ' ' && r != '\\' {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}
