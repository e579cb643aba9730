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

	props   *Props
	run     int // its number
	result  *result.Result
	pending []runner.Sample
	file    *os.File
	rows    *bufio.Writer
	err     error // the first
}

// NewRecorder names the directory, which must not exist. It writes nothing until the run starts.
func NewRecorder(p *Props, now time.Time) (*Recorder, error) {
	directory, err := expandDates(p.ResultDirectory, now)
	if _, statErr := os.Lstat(directory); err == nil && statErr == nil {
		err = fmt.Errorf("%s: %s exists; name another, or put a time in its name with %%tH%%tM%%tS", keyResultDirectory, directory)
	}
	return &Recorder{Directory: directory, props: p}, usage.Mark(err)
}

func (r *Recorder) keep(err error) { r.err = cmp.Or(r.err, err) }

// Started begins the files.
func (r *Recorder) Started(run *result.Result) {
	r.result = run
	r.keep(os.MkdirAll(filepath.Join(r.Directory, "data"), 0o777))
	r.keep(os.WriteFile(filepath.Join(r.Directory, "run.properties"), []byte(r.props.withoutSecrets()), 0o666))
	r.run = nextRunNumber()
	r.writeRunInfo()
	var err error
	r.file, err = os.Create(filepath.Join(r.Directory, "data", "result.csv"))
	r.keep(err)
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
	run, v := r.result, &r.props.values
	product := v.word(keyDB)
	if !plainWord.MatchString(product) || product[0] == '-' {
		product = run.Engine.Name
	}
	pacing := cmp.Or(run.Settings.Pacing, new(tpcc.SpecifiedPacing()))
	r.keep(os.WriteFile(filepath.Join(r.Directory, "data", "runInfo.csv"), fmt.Appendf(nil,
		"run,driver,driverVersion,db,sessionStart,runMins,loadWarehouses,runWarehouses,numSUTThreads,limitTxnsPerMin,"+
			"thinkTimeMultiplier,keyingTimeMultiplier\n%d,simple,5.0,%s,%s,%g,%d,%d,%d,%d,%s,%s\n",
		r.run, product, run.Window.Start.Local().Format("2006-01-02 15:04:05.000"), r.props.Duration.Minutes(),
		run.Data.Warehouses, run.Settings.Warehouses, run.Settings.Sessions(), v.whole(keyLimit, 0, 0, 1<<62),
		double(pacing.ThinkMultiplier), double(pacing.KeyingMultiplier)), 0o666))
}

// double has a decimal point, as in Java.
func double(x float64) string {
	if x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Watch is for runner.Config. Only completed transactions get a row, since BenchmarkSQL's report counts all rows.
func (r *Recorder) Watch(s *runner.Sample) {
	if s.Fate == runner.Completed {
		r.pending = append(r.pending, *s)
	}
}

// Interval writes the rows of an interval.
func (r *Recorder) Interval(*result.Interval) {
	slices.SortFunc(r.pending, func(a, b runner.Sample) int { return cmp.Compare(a.Ended, b.Ended) })
	start := time.Duration(r.result.Settings.WarmupSeconds * float64(time.Second))
	for _, s := range r.pending {
		// Each time is cut to the millisecond first, as BenchmarkSQL's clock is, so that means come out right.
		ended := (s.Ended - start).Milliseconds()
		latency, working, name, rolledBack := ended-(s.Due-start).Milliseconds(), ended-(s.Begun-start).Milliseconds(), csvNames[s.Type], 0
		if s.Outcome.RolledBack {
			rolledBack = 1
		}
		skipped := 0
		if name == "DELIVERY" { // the request is made, and then the work is done
			_, _ = fmt.Fprintf(r.rows, "%d,%d,%d,0,%s,0,0,0\n", r.run, ended, s.Late().Milliseconds(), name)
			name, skipped = "DELIVERY_BG", tpcc.SkippedDistricts(s.Outcome)
		}
		_, _ = fmt.Fprintf(r.rows, "%d,%d,%d,%d,%s,%d,%d,0\n", r.run, ended, latency, working, name, rolledBack, skipped)
	}
	r.pending = r.pending[:0]
	r.keep(r.rows.Flush())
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

// withoutSecrets is the keys that had an effect, as a props file. A copy of the file itself could hold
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
