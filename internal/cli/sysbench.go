package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/compat/sysbench"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func (a *app) sysbenchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sysbench [OPTIONS] SCRIPT prepare|prewarm|run|check|cleanup",
		Short: "Take sysbench's command line, and print as it does",
		Long:  "Take sysbench's command line, and print as it does. `dbdyno help workloads` lists the scripts.",
		Example: "  dbdyno sysbench oltp_read_only.lua --mysql-host=db1 --tables=4 prepare\n" +
			"  dbdyno sysbench oltp_read_only.lua --mysql-host=db1 --tables=4 --threads=8 run",
		DisableFlagParsing: true, DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			var own dropInFlags
			c, err := sysbench.Parse(args, own.flags(a), &own.bridge, a.Getenv)
			switch {
			case err != nil:
				return err
			case c.Action == sysbench.ShowVersion:
				_, err = fmt.Fprintln(a.Stdout, sysbench.Version)
				return err
			case c.Action == sysbench.Help:
				a.describe(command, c.Options, commonFlags[command.Name()])
				return nil
			}
			a.remark(c.Remarks)
			a.terms = strings.NewReplacer("--warehouses ", "--scale=", "--terminals", "--threads", "`dbdyno load "+c.Workload.Name(), "`prepare")
			j := &job{selection: selection{Target: c.Target, named: true}, workload: c.Workload, load: c.Load, run: c.Run}
			j.load.Workers, j.run.Notes = min(max(c.Run.Terminals, defaultWorkers()), maxWorkers), c.Remarks.ForResult()
			err = own.apply(a, j)
			err = errors.Join(err, c.Fit(&j.Target, &j.load.Spec.Layout), c.FitRun(j.Target, &j.run))
			if j.engine != nil && c.Action == sysbench.Prepare {
				err = errors.Join(checkLayout(j), err)
			}
			if err != nil {
				return usage.Mark(err)
			}
			if c.Action == sysbench.Run { // which starts the server itself
				return a.sysbench(command.Context(), c, j)
			}
			return a.withServer(command.Context(), j, func() error { return a.sysbench(command.Context(), c, j) })
		},
	}
	command.SetHelpFunc(func(*cobra.Command, []string) {
		var own dropInFlags
		c, _ := sysbench.Parse(nil, own.flags(a), &own.bridge, a.Getenv) // which asks for help
		a.describe(command, c.Options, "")
	})
	return command
}

func (a *app) sysbench(ctx context.Context, c *sysbench.Command, j *job) error {
	if c.Action != sysbench.Run && !a.json && !j.dryRun {
		_, _ = io.WriteString(a.Stdout, sysbench.Version+"\n\n") // what follows reports a failure to write
	}
	switch c.Action {
	case sysbench.Prepare:
		return a.load(ctx, j)
	case sysbench.Cleanup:
		if err := spareBenchmarkSQL(ctx, j); err != nil {
			return err
		}
		return a.drop(ctx, j)
	case sysbench.Check:
		return a.check(ctx, j, workload.Full, j.load.Workers)
	case sysbench.Prewarm:
		return a.prewarm(ctx, j)
	default:
	}
	if a.json {
		return a.run(ctx, j, nil)
	}
	view := sysbench.NewView(a.Stdout, c.Report)
	j.run.Watch = view.Watch
	return a.run(ctx, j, &imitation{view, view.Finish})
}

// spareBenchmarkSQL keeps tpcc.lua's cleanup, with which many scripts begin, off tables that dbdyno did not
// load. sysbench-tpcc has other names for its own, and would never touch them.
func spareBenchmarkSQL(ctx context.Context, j *job) error {
	if j.dryRun || j.workload.Name() != tpcc.Name {
		return nil
	}
	database, conn, err := j.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	first := tpcc.New(tpcc.Options{Tables: 1})
	if state, err := workload.Inspect(ctx, database, conn, first); err != nil || state.Empty() || state.Unfinished {
		return err
	}
	if data, err := workload.Open(ctx, database, conn, first); err == nil && data.Describe().LoadedBy == result.LoadedByDbdyno {
		return nil
	}
	return usage.Mark(errors.New("the bmsql_ tables here are not a whole load of dbdyno's, and may be BenchmarkSQL's; `dbdyno drop tpcc` removes them"))
}

func (a *app) prewarm(ctx context.Context, j *job) error {
	plan := &dryRun{Workload: j.workload.Name(), Engine: j.engine.Name, Before: oltp.Prewarm(j.load.Spec.Size)}
	if j.dryRun {
		return output(a, plan, plan.text())
	}
	database, data, err := openData(ctx, j)
	if err != nil {
		return err
	}
	if err := workload.Each(ctx, database, plan.Before, j.load.Workers); err != nil {
		return fmt.Errorf("read the tables: %w", err)
	}
	return output(a, plan, "Prewarmed "+data.Size().String()+".\n")
}
