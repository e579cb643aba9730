package experiment

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// goesWithResume reports whether an option may stand beside --resume. Such an option changes no point.
func goesWithResume(o *option.Option) bool {
	switch o {
	case ResumeOption.Option, RepeatOption.Option, option.JSON.Option, option.DryRun.Option, option.Overwrite.Option:
		return true
	default:
		return o.Scope == option.Incidental
	}
}

// resumedPlan returns the stored plan of the experiment that --resume names.
func resumedPlan(asked job.Description) (record.Plan, error) {
	flags := asked.Options
	path := ResumeOption.Get(flags)
	stored, err := record.Read(path)
	if err != nil {
		return record.Plan{}, spelling.Errorf("%v: %w", ResumeOption, err)
	}
	if err := checkBesideResume(asked); err != nil {
		return record.Plan{}, err
	}
	isTuning := stored.Plan.Goal != nil
	if isTuning != (flags.Verb == option.Tune) {
		return record.Plan{}, fmt.Errorf("%s is not from `dbdyno %s`", path, flags.Verb)
	}

	p := stored.Plan
	for key, value := range p.All() {
		if value == record.Hidden {
			return record.Plan{}, spelling.Errorf(
				"%s was not stored, since it may be a secret; run the first command again, with %v",
				key, option.Out.With(path))
		}
	}
	p.Options = p.Options.With(planValues(asked))
	p.Repeat = RepeatOption.Or(flags, p.Repeat)
	return p, nil
}

func checkBesideResume(asked job.Description) error {
	changesPlan := func(o *option.Option) bool { return !goesWithResume(o) }
	if asked.Workload == "" && !slices.ContainsFunc(asked.Options.Options(), changesPlan) {
		return nil
	}

	var allowed []string
	for _, o := range option.For(asked.Options.Verb) {
		if goesWithResume(o) && o != ResumeOption.Option {
			allowed = append(allowed, o.String())
		}
	}
	return spelling.Errorf("%v takes the plan that is stored, and beside it only %s",
		ResumeOption, strings.Join(allowed, ", "))
}

// openRecord returns the stored record if the directory holds the same experiment, and otherwise a new one.
func (e *experiment) openRecord(directory string) (*record.Record, error) {
	r, err := e.storedRecord(directory)
	if err != nil {
		return nil, err
	}
	if r == nil {
		r = e.newRecord()
	}
	r.TuningDigest = e.tuningDigest
	if e.prepareRecord != nil {
		e.prepareRecord(r)
	}
	return r, nil
}

func (e *experiment) newRecord() *record.Record {
	seed := uint64(rand.Uint32())
	if e.plan.Options.HasAny(option.Seed.Name) {
		seed = e.firstJob.Run.Seed
	}
	return &record.Record{
		Format: record.Format,
		Began:  time.Now().UTC(),
		Seed:   seed,
		Plan:   e.plan,
		Points: e.points,
		Notes:  e.notes,
	}
}

// storedRecord returns the record to go on with. It returns nil if the directory holds nothing that must be kept.
func (e *experiment) storedRecord(directory string) (*record.Record, error) {
	entries, _ := os.ReadDir(directory) // a dry run may have no directory
	if len(entries) == 0 {
		return nil, nil
	}
	if !record.Exists(directory) {
		return nil, spelling.Errorf("%s is not empty, and holds no experiment; name another directory with %v",
			directory, option.Out)
	}
	stored, err := record.Read(directory)
	if err != nil {
		return nil, err
	}

	if identityOf(stored.Plan) != identityOf(e.plan) || !stored.HasHiddenValuesOf(e.plan) {
		if stored.Count(record.Pending) == len(stored.Trials) { // nothing has run
			return nil, nil
		}
		return nil, spelling.Errorf("%s holds another experiment; go on with that by %v, "+
			"or name another directory with %v", directory, ResumeOption, option.Out)
	}
	if !e.hasSameInputs(stored) {
		return nil, spelling.Errorf("a configuration, a host plan or the machine has changed since %s was begun, "+
			"or another file that it reads; put it back, or name another directory with %v", directory, option.Out)
	}
	if stored.Tuning == nil {
		copy(stored.Points, e.points) // with their secrets, and with today's digests
	}

	e.plan.Repeat = max(e.plan.Repeat, stored.Plan.Repeat)
	stored.Plan = e.plan
	return stored, nil
}

// identityOf returns a text that is equal for plans that differ only in what may change when one is resumed.
func identityOf(p record.Plan) string {
	p = p.Public()
	maps.DeleteFunc(p.Options, func(key, _ string) bool { return record.IsIncidental(key) })
	p.Repeat = 0
	text, _ := json.Marshal(p) // a Plan has no type that could fail
	return string(text)
}

// hasSameInputs reports whether further trials would read what the stored ones did.
func (e *experiment) hasSameInputs(stored *record.Record) bool {
	if stored.Tuning == nil {
		return hasSamePoints(stored, e.points)
	}
	beginsAnew := stored.Count(record.Valid) == 0
	return beginsAnew || stored.TuningDigest == nil || *stored.TuningDigest == *e.tuningDigest
}

func hasSamePoints(stored *record.Record, points []record.Point) bool {
	planned := stored.Points
	if stored.Plan.Capacity != nil { // a search finds its further points as it goes
		planned = planned[:1]
	}
	return slices.EqualFunc(points, planned, record.Point.Matches)
}

func howToResume(verb option.Verb, directory string, p record.Plan) string {
	if p.HasHidden() {
		return "Its hidden values are not stored. To go on, run the same command with " +
			wording.ShellCommand([]string{option.Out.String(), directory})
	}
	return "To go on: " + wording.ShellCommand([]string{"dbdyno", verb.String(), ResumeOption.String(), directory})
}
