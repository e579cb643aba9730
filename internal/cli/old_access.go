package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// accessFlags say how to reach a database, and what a dry run takes it for. Every verb on a workload has them.
type accessFlags struct {
	bridge  db.Bridge
	dryRun  bool
	assumed db.Scheme
	version string
}

// engineNames is the words for --engine.
func engineNames() []db.Scheme {
	return append(append([]db.Scheme{db.SQLite}, db.Servers()...), "mogdb")
}

func (f *accessFlags) registerBridge(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.bridge.Jars, "jdbc-jar", nil, "reach the URL through the JDBC driver in `FILE`, or in a directory; repeatable")
	flagtype.Choose(flags, &f.bridge.Dialect, "jdbc-dialect", "whose SQL that driver's database speaks, if its URL does not tell", db.Servers()...)
	flags.StringVar(&f.bridge.Driver, "jdbc-driver", "", "the driver's `CLASS`, if its jar does not name it")
}

func (f *accessFlags) register(flags *pflag.FlagSet, engineHelp string) {
	f.registerBridge(flags)
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would be done, and connect to nothing")
	flagtype.Choose(flags, &f.assumed, "engine", engineHelp, engineNames()...)
	flags.StringVar(&f.version, "engine-version", "", "the `VERSION` that a dry run assumes (default the newest)")
}

var versionNumbers = regexp.MustCompile(`^\d{1,4}(\.\d{1,4}){0,3}$`)

// assume returns the engine that the target or a dry run's flags promise, even together with an error.
func (f *accessFlags) assume(target db.Target) (*engine.Engine, error) {
	var p problems
	scheme := target.Scheme
	if assumed := db.SchemeOf(string(f.assumed)); f.dryRun && assumed != "" {
		if scheme = assumed; scheme.Protocol() != target.Scheme.Protocol() {
			p.addf("--engine %s does not go with a %s URL", scheme, target.Scheme)
		}
	}
	switch {
	case f.version != "" && !f.dryRun:
		p.add(errors.New("--engine-version says what a --dry-run assumes; a server is asked for its own"))
	case f.version != "" && !versionNumbers.MatchString(f.version):
		p.addf("--engine-version %q: give numbers, as in 4.2.1", f.version)
	}
	switch b := f.bridge; {
	case b.Jars != nil && len(b.Jars) == 0: // as from a shell's variable that is not set
		p.add(errors.New("--jdbc-jar is empty; name the driver's jar"))
	case len(b.Jars) == 0 && (b.Dialect != "" || b.Driver != ""):
		p.add(errors.New("--jdbc-dialect and --jdbc-driver need --jdbc-jar, the driver itself"))
	case len(b.Jars) > 0 && !target.Bridged() && (len(target.Hosts) > 0 || scheme == db.SQLite):
		p.add(errors.New("--jdbc-jar needs the driver's own URL, of the form jdbc:NAME://HOST/DB"))
	}
	e, err := engine.Assume(scheme, f.version)
	if err != nil {
		e, _ = engine.ForScheme(db.Postgres) // any server will do, to check the other flags
		p.add(fmt.Errorf("database URL: %w", err))
	}
	return e, errors.Join(p...)
}
