package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
)

// dropInFlags are dbdyno's own, on the verbs that stand in for another tool.
type dropInFlags struct {
	accessFlags
	mode              db.Mode
	isolation         db.Isolation
	statements        db.Form
	out, passwordFile string
	server            string
	cpus              idset.Set
	replace           bool
	watch             watchFlags
	own               *pflag.FlagSet
}

func (f *dropInFlags) flags(a *app) *pflag.FlagSet {
	flags := newFlags()
	f.mode = db.Serial
	flagtype.Choose(flags, &f.mode, "mode", "how statements are sent", db.Serial, db.Pipelined)
	flagtype.Choose(flags, &f.isolation, "isolation", "in place of the tool's", isolationLevels...)
	flagtype.Choose(flags, &f.statements, "statements", "in place of the tool's", db.Prepared, db.AsText)
	flags.StringVar(&f.out, "out", "", "the `DIR` for dbdyno's own result")
	serverFlag(flags, &f.server)
	clientCPUsFlag(flags, &f.cpus)
	f.watch.register(flags)
	flags.StringVar(&f.passwordFile, "password-file", "", "read the password from `FILE`")
	flags.BoolVar(&f.replace, "replace", false, "overwrite the tables that are there")
	a.overwriteFlag(flags)
	f.register(flags, "what a dry run assumes")
	flags.BoolVar(&a.json, "json", false, "print one JSON document in place of the tool's output")
	f.own = flags
	return flags
}

func (f *dropInFlags) apply(a *app, j *job) error {
	j.out, j.dryRun, j.load.Replace, j.load.Spec.Time = f.out, f.dryRun, f.replace, time.Now().UTC().Truncate(time.Second)
	j.run.Mode, j.run.Isolation, j.run.Statements = f.mode, cmp.Or(f.isolation, j.run.Isolation), cmp.Or(f.statements, j.run.Statements)
	j.run.CPUs, j.given = f.cpus, givenFlags(f.own)
	var err error
	if f.server != "" {
		err = j.useServer(f.server)
	} else {
		err = findPassword(&j.Target, f.passwordFile, a.Env)
	}
	if f.assumed != "" && !f.dryRun {
		err = errors.Join(err, errors.New("--engine says what a --dry-run assumes; a server is asked what it is"))
	}
	var assumeErr error
	if j.Scheme != "" { // a build that writes files needs no database
		j.engine, assumeErr = f.assume(j.Target)
	}
	return usage.Mark(errors.Join(err, assumeErr, f.watch.resolve(j, false)))
}

// imitation gives standard output to another tool's form of a run. dbdyno's own summary goes to standard error.
type imitation struct {
	observer measure.Observer // may be nil
	finish   func(*result.Result) error
}
