package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/server"
)

func (a *app) configCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "config",
		Short:   "Derive a server's configuration, or find the mistakes in one",
		Example: "  dbdyno config suggest --engine postgres --warehouses 1000\n  dbdyno config lint /etc/my.cnf /etc/sysctl.conf",
	}, a.suggestCommand(), a.lintCommand())
}

// subjectFlags say which server, on which machine, a configuration is for.
type subjectFlags struct {
	engine    db.Scheme
	version   installed.Version
	directory string
	memory    bytesize.Size
	cpus      idset.Set
}

func (f *subjectFlags) register(command *cobra.Command, engines ...db.Scheme) {
	flags := command.Flags()
	choiceFlag(command, &f.engine, "engine", "the product", engines...)
	flagtype.Parsed(flags, &f.version, "engine-version", "its `VERSION` (default that installed)", installed.ParseVersion)
	binDirFlag(flags, &f.directory)
	memoryFlag(flags, &f.memory, "the `SIZE` of the machine's memory (default this one's)")
	flagtype.Parsed(flags, &f.cpus, "cpus", "its CPUs: their `NUMBER`, or a list such as 0-27,32-59", func(text string) (idset.Set, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= 1 && n <= idset.MaxID {
			text = fmt.Sprint("0-", n-1)
		} else if err == nil || text == "" {
			return nil, fmt.Errorf("give a number from 1 to %d, or a list", idset.MaxID)
		}
		return idset.Parse(text)
	})
}

type suggestDocument struct {
	suggest.Inputs
	Durable  bool              `json:"durable"`
	Settings []suggest.Setting `json:"settings"`
	// BenchmarkOnly is those that affect replicas, backups or security.
	BenchmarkOnly []suggest.Setting `json:"benchmark_only"`
}

func (a *app) suggestCommand() *cobra.Command {
	var subject subjectFlags
	var sizing sizingFlags
	var place placeFlags
	var unsafe bool
	command := &cobra.Command{
		Use:   "suggest",
		Short: "Print settings for a machine and a load, each with its reason",
		Example: "  dbdyno config suggest --engine postgres --warehouses 100 --terminals 64\n" +
			"  dbdyno config suggest --engine mysql --engine-version 8.0.36 --memory 512GB --cpus 128 > my.cnf",
		Args: cobra.NoArgs,
	}
	subject.register(command, append(installed.Engines(), db.OpenGauss, "mogdb")...)
	place.register(command.Flags())
	sizing.register(command.Flags())
	command.Flags().BoolVar(&unsafe, "unsafe", false, "give up durability")
	a.jsonFlag(command.Flags())
	aliases(command, map[string]string{"threads": "terminals"})
	command.RunE = func(command *cobra.Command, _ []string) error {
		if subject.engine = db.SchemeOf(string(subject.engine)); subject.engine == "" {
			return usage.Mark(errors.New("name the product with --engine postgres, opengauss, mysql or mariadb"))
		}
		inputs := sizing.inputs()
		var err error
		if inputs.Threads, err = place.resolve(&subject); err != nil {
			return usage.Mark(err)
		}
		inputs.Engine, inputs.Version, inputs.Memory, inputs.CPUs, inputs.Unsafe = subject.engine, subject.version, subject.memory, len(subject.cpus), unsafe
		if inputs = new(server.Placement).Resources(inputs, ""); inputs.Memory == 0 {
			return usage.Mark(errors.New("this machine does not show its memory; give it with --memory"))
		}
		if inputs.Version == (installed.Version{}) {
			program, err := findProgram(command.Context(), subject.engine, subject.directory)
			if inputs.Version = program.Version; usage.Is(err) {
				return err
			} else if err != nil {
				inputs.Version = catalog.Nearest(subject.engine, installed.Version{}).Version
				a.console.Printf("note: no %s is installed, so version %s is assumed; name another with --engine-version", subject.engine.Title(), inputs.Version.Series(subject.engine))
			}
		}
		settings, benchmarkOnly := suggest.ForAnyServer(inputs)
		text := server.Suggested(settings).Text(inputs.Engine, "For "+inputs.Describe()+".") + suggest.CommentedOut(inputs, benchmarkOnly)
		return output(a, &suggestDocument{inputs, !unsafe, settings, benchmarkOnly}, text)
	}
	return command
}

type lintFlags struct {
	subjectFlags
	target targetFlags
	syntax conffile.Syntax
}

func (a *app) lintCommand() *cobra.Command {
	var f lintFlags
	command := &cobra.Command{
		Use:   "lint FILE...",
		Short: "Check postgresql.conf, my.cnf, yasdb.ini and sysctl.conf",
		Example: "  dbdyno config lint /etc/my.cnf /etc/sysctl.conf\n" +
			"  dbdyno config lint postgresql.conf --db postgres://bench@db1/bench --memory 512GB",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a file")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return a.lint(command.Context(), &f, args) },
	}
	flags := command.Flags()
	choiceFlag(command, &f.syntax, "kind", "what the files are, if their names and content do not tell", conffile.Postgres, conffile.MySQL, conffile.Yashan, conffile.Sysctl)
	f.register(command, append(installed.Engines(), db.OpenGauss, "mogdb", db.YashanDB)...)
	flags.StringVar(&f.target.url, "db", "", "ask the server at this `URL` for its names, ranges and effective values")
	serverFlag(flags, &f.target.server)
	flags.StringVar(&f.target.passwordFile, "password-file", "", "read the password from `FILE` (or $DBDYNO_PASSWORD)")
	f.target.registerBridge(flags)
	a.jsonFlag(flags)
	return command
}

func (a *app) lint(ctx context.Context, f *lintFlags, paths []string) error {
	var p problems
	options := lint.Options{MogDB: f.engine == "mogdb", Version: f.version, AsStored: true}
	f.engine = db.SchemeOf(string(f.engine))
	likely := catalog.SyntaxOf(f.engine)
	var target selection
	if f.target.url != "" || f.target.server != "" {
		target = f.target.resolve(&p, a.Env, false)
		p.add(lint.CanAsk(target.engine))
		likely = cmp.Or(likely, catalog.SyntaxOf(target.Scheme))
	}
	var files []*conffile.File
	for _, path := range paths {
		file, err := f.read(path, likely)
		p.add(err)
		files = append(files, file)
	}
	if err := errors.Join(p...); err != nil {
		return usage.Mark(err)
	}
	options.Engine, options.Machine = f.engine, f.machine(target.Target)
	var err error
	options.Program, err = f.program(ctx, target)
	if err != nil {
		return err
	}
	stopped := target.server != nil && target.server.PID() == 0
	if target.named && !stopped {
		options.Server, err = askServer(ctx, target)
		if err != nil {
			return err
		}
	}
	found, err := lint.Check(ctx, files, options)
	if err != nil {
		return err
	}
	if stopped {
		found.Unchecked = append(found.Unchecked, f.target.server+": the values in effect, since the server is stopped and lint starts none")
	}
	if err := output(a, found, report.Lint(found)); err != nil || len(found.Findings.Errors()) == 0 {
		return err
	}
	return errFault
}

// machine is this one, unless the flags describe another or the server is elsewhere.
func (f *lintFlags) machine(target db.Target) lint.Machine {
	elsewhere := f.target.server == "" && slices.ContainsFunc(target.Hosts, func(host db.Host) bool { return !isLocal(host) })
	if elsewhere || f.memory > 0 || len(f.cpus) > 0 {
		return lint.Machine{Memory: topology.Memory{Total: f.memory}, CPUs: f.cpus}
	}
	return lint.MachineAt(kernel.Live)
}

func (f *lintFlags) read(path string, likely conffile.Syntax) (*conffile.File, error) {
	if f.syntax != "" {
		return conffile.Read(path, f.syntax)
	}
	file, err := conffile.Detect(path, likely)
	if errors.Is(err, conffile.ErrUnknownKind) {
		err = fmt.Errorf("%w; say with --kind", err)
	}
	return file, err
}

func askServer(ctx context.Context, target selection) (*lint.Server, error) {
	if target.server != nil {
		if err := target.server.CheckFree(); err != nil {
			return nil, err
		}
	}
	database, err := engine.Open(ctx, target.Target)
	if err != nil {
		return nil, err
	}
	return lint.Ask(ctx, database)
}

// program is the managed server's or the one in --bin-dir, if the user has named either.
func (f *lintFlags) program(ctx context.Context, target selection) (*installed.Program, error) {
	if target.server != nil {
		return &target.server.Program, nil
	}
	if f.directory == "" {
		return nil, nil
	}
	var errs []error
	for _, engine := range append(installed.Engines(), db.OpenGauss) {
		if f.engine == "" || f.engine == engine {
			program, err := findProgram(ctx, engine, f.directory)
			if errs = append(errs, err); err == nil {
				return &program, nil
			}
		}
	}
	return nil, cmp.Or(errors.Join(errs...), usage.Mark(fmt.Errorf("--bin-dir: dbdyno cannot ask the programs of %s", f.engine.Title())))
}
