package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/crashtest"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// crashFlags is those that a crash test has beside some of bench's.
type crashFlags struct {
	crashes       int
	recoveryLimit time.Duration
	force         bool
}

// crashTestTakes is those flags of bench, each with its help if that differs.
var crashTestTakes = map[string]string{
	"server": "the managed server in `DIR`, which will be killed", "json": "", "dry-run": "",
	"warehouses": "warehouses (default those loaded, or else 10)", "tables": "sets of tables (default those loaded, or else 1)", "home": "", "mix": "", "seed": "",
	"terminals": "concurrent clients (default 10)", "duration": "the load before each kill (default 10s)", "warmup": "further load before that (default 0s)",
	"rate": "", "mode": "", "statements": "", "isolation": "", "check": "", "out": "", "overwrite": "", "report-interval": "",
	"ssh": "work on `HOST`, through your own ssh; the directories are there", "sudo": "", "remote-binary": "",
	"replace": "", "workers": "", "foreign-keys": "", "fill-factor": "", "partitions": "", "tablespace": "", "table-options": "",
}

func (a *app) crashTestCommand() *cobra.Command {
	var own crashFlags
	v := &verb{standsAlone: true, load: &loadFlags{}, run: &runFlags{}}
	command := a.workloadCommand(&cobra.Command{
		Use:   "crashtest --server DIR",
		Short: "Kill a managed server under load, and prove that it lost no order",
		Example: "  dbdyno crashtest --server /srv/pg\n" +
			"  dbdyno crashtest --server /srv/my --terminals 64 --duration 5m --crashes 1",
	}, v, nil)
	command.Long = "Load TPC-C if needed. Under load, send SIGKILL to all of the server's processes, start it again, and prove\n" +
		"that every acknowledged New-Order is there, that no rolled-back one is, and that the consistency conditions hold.\n" +
		"It exits with 3 if not. Killing a process does not test a power cut."
	v.run.register(command, workload.Full)
	v.load.register(command)
	flags := command.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		help, taken := crashTestTakes[flag.Name]
		flag.Hidden, flag.Usage = !taken, cmp.Or(help, flag.Usage)
	})
	flagtype.Int(flags, &own.crashes, "crashes", 0, 1, 100_000,
		fmt.Sprintf("how many, unless one finds a fault (default %d, and up to %d if the settings allow a loss)", crashtest.UsualCrashes, crashtest.MostCrashes))
	flags.DurationVar(&own.recoveryLimit, "recovery-timeout", 0, "fail a server that takes longer to come back (default no limit)")
	flags.BoolVar(&own.force, "force", false, "go on even if a crash is likely to harm other tables or clients")
	command.ValidArgs = nil
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := own.check(flags, args); err != nil {
			return usage.Mark(err)
		}
		if a.remote = v.run.watch.ssh; a.remote.Host != "" {
			return a.crashTestThere(command)
		}
		j, err := a.resolve(command, v, tpcc.Name)
		if err != nil {
			return usage.Mark(err)
		}
		if !flags.Changed("warmup") {
			j.run.Warmup = 0
		}
		if !flags.Changed("duration") {
			j.run.Duration = 10 * time.Second
		}
		return a.crashTest(command.Context(), j, own)
	}
	return command
}

func (f *crashFlags) check(flags *pflag.FlagSet, args []string) error {
	var p problems
	if len(args) > 0 && args[0] != tpcc.Name {
		p.addf("unexpected argument %q; the workload is tpcc, and the server goes after --server", args[0])
	}
	if flags.Lookup("server").Value.String() == "" {
		p.addf("name a managed server with --server DIR, which `dbdyno server create` makes; to test one that you fail over yourself, use `dbdyno run tpcc`")
	}
	flags.Visit(func(flag *pflag.Flag) {
		if flag.Hidden {
			p.addf("--%s is not an option of crashtest", flag.Name)
		}
	})
	if f.recoveryLimit < 0 {
		p.addf("--recovery-timeout %v: give a time above 0s", f.recoveryLimit)
	}
	return errors.Join(p...)
}

// crashTestThere forwards the whole command, since the terminals run beside a managed server.
func (a *app) crashTestThere(command *cobra.Command) error {
	forwarded := newFlags()
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"ssh", "sudo", "remote-binary"}, flag.Name) {
			forwarded.AddFlag(flag)
		}
	})
	args, err := forwardFlags(command, forwarded)
	if err != nil {
		return usage.Mark(err)
	}
	return a.runThere(command.Context(), command.Name(), tpcc.Name, args, a.Stdout)
}

type crashPlan struct {
	Server   string           `json:"server"`
	State    server.State     `json:"state"`
	Engine   string           `json:"engine"`
	Settings *result.Settings `json:"settings"`
	Steps    []string         `json:"steps"`
}

func planCrashTest(j *job, own crashFlags) *crashPlan {
	p := &crashPlan{Server: j.server.Directory, State: j.server.State(), Engine: j.engine.Name, Settings: planRun(j, workload.Size{}).Settings}
	step := func(format string, args ...any) { p.Steps = append(p.Steps, fmt.Sprintf(format, args...)) }
	if p.State != server.Running {
		step("Start the server on a port of its own, and stop it again at the end.")
	} else {
		step("Restart the server on a port of its own, and at the end on its usual one.")
	}
	step("Look for other tables and clients, and %s if a crash is likely to harm them.", map[bool]string{false: "refuse", true: "warn"}[own.force])
	if j.load.Replace {
		step("Drop the TPC-C tables, and load %s.", j.load.Spec.Size)
	} else {
		step("Load %s, unless the TPC-C tables are there.", j.load.Spec.Size)
	}
	step("Run %s for %v, and send SIGKILL to all of the server's processes.", report.Count(j.run.Terminals, "terminal"), j.run.Warmup+j.run.Duration)
	step("Start the server, and compare each New-Order with the database.")
	if own.crashes == 0 {
		step("Do that %d times, or up to %d if the settings allow a loss, and stop at the first fault.", crashtest.UsualCrashes, crashtest.MostCrashes)
	} else if own.crashes > 1 {
		step("Do that %d times, and stop at the first fault.", own.crashes)
	}
	if j.run.Check != workload.NoCheck {
		step("Make a %s check of the data.", j.run.Check)
	}
	return p
}

func (a *app) crashTest(ctx context.Context, j *job, own crashFlags) error {
	if j.dryRun {
		if err := j.server.CheckFree(); err != nil {
			return err
		}
		plan := planCrashTest(j, own)
		return output(a, plan, report.Plain(fmt.Sprintf("Would test %s in %s, which is %s:\n  %s\n", j.server.Program, plan.Server, plan.State, strings.Join(plan.Steps, "\n  "))))
	}
	j.server.Say = a.console.Printf
	reserved, err := j.server.Reserve(ctx)
	if err != nil {
		return err
	}
	defer reserved.Abandon()
	directory, err := a.claimDirectory(j.out, "crashtest-"+j.engine.Name)
	if err != nil {
		return err
	}
	defer directory.Close()
	outcome, err := a.runCrashTest(ctx, j, own, reserved, directory)
	err = a.alsoFailed(err, reserved.Release(ctx))
	if outcome == nil {
		return err
	}
	if !a.json {
		a.console.Printf("")
	}
	document := crashTestViews(outcome)
	err = cmp.Or(err, a.emit(formatFlags{}, document))
	a.console.Printf("%s", a.writePage(directory.Path, document[asHTML]))
	if err == nil && !outcome.Verdict.Valid {
		return errFault
	}
	return err
}

// secludeForCrashes restarts the server where no other client finds it, unless a crash is likely to do harm.
func (a *app) secludeForCrashes(ctx context.Context, s *server.Server, reserved *server.Reservation, force bool) (
	private *server.Server, warnings finding.List, err error,
) {
	wasRunning := s.PID() != 0
	if wasRunning {
		if warnings, err = crashtest.CheckRisks(ctx, s, force); err != nil {
			return nil, nil, err
		}
	}
	if err := reserved.SetAside(ctx, force); err != nil {
		return nil, nil, err
	}
	a.console.Printf("Starting the server in %s on a port of its own, for this command", s.Directory)
	if private, err = reserved.StartPrivately(ctx); err != nil {
		return nil, nil, err
	}
	if !wasRunning {
		warnings, err = crashtest.CheckRisks(ctx, private, force)
	}
	return private, warnings, err
}

func (a *app) runCrashTest(
	ctx context.Context, j *job, own crashFlags, reserved *server.Reservation, directory *result.Directory,
) (*result.CrashTest, error) {
	private, warnings, err := a.secludeForCrashes(ctx, j.server, reserved, own.force)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		a.console.Printf("warning: %s", warning.Message)
	}
	if j.Target, err = private.Target(); err != nil {
		return nil, err
	}
	j.run.Place(private)
	database, err := engine.Open(ctx, j.Target)
	if err != nil {
		return nil, err
	}
	test := &crashtest.Test{Server: private, Database: database, Workload: j.workload, Load: j.run, Crashes: own.crashes,
		RecoveryLimit: own.recoveryLimit, Directory: directory, Say: a.console.Printf,
		Observe: func() measure.Observer { return report.NewRunView(a.console, j.period) }}
	test.Load.Notes = slices.Concat(j.run.Notes, warnings)
	err = a.watchServer(ctx, private, func() (err error) {
		if test.JustLoaded, err = workload.NeedsLoad(ctx, database, j.workload, j.load); err != nil {
			return err
		}
		return a.loadIfNeeded(ctx, database, j)
	})
	if err != nil {
		return nil, err
	}
	outcome, err := test.Run(ctx)
	if outcome != nil && private.PID() == 0 { // it did not come back, which the outcome says
		reserved.LeaveStopped()
	}
	return outcome, err
}

func crashTestViews(t *result.CrashTest) views {
	return sheetViews(t, report.CrashTest(t), page.CrashTest, export.CrashTestCSV)
}
