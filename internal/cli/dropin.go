package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/compat/benchmarksql"
	"github.com/dbdyno/dbdyno/internal/compat/sysbench"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

func (a *app) benchmarkSQLCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "benchmarksql build|run|destroy PROPS [KEY VALUE]...",
		Short: "Do what BenchmarkSQL's scripts do, from its props file",
		Example: "  dbdyno benchmarksql build props.pg warehouses 100\n" +
			"  dbdyno benchmarksql run props.pg",
		ValidArgs: []string{string(benchmarksql.Build), string(benchmarksql.Run), string(benchmarksql.Destroy)},
		Args: func(command *cobra.Command, args []string) error {
			if len(args) < 2 || cobra.OnlyValidArgs(command, args[:1]) != nil {
				return errors.New("give build, run or destroy, and then a props file")
			}
			return nil
		},
	}
	flags := a.tableFlags(command, option.BenchmarkSQL)
	command.RunE = func(command *cobra.Command, args []string) error {
		values, err := flags.values()
		if err != nil {
			return err
		}
		script := &benchmarksql.Command{
			Action:    benchmarksql.Action(args[0]),
			Path:      args[1],
			Overrides: args[2:],
			Options:   values,
		}
		a.vocabulary = script
		return script.Do(command.Context(), a.invocation())
	}
	return command
}

func (a *app) sysbenchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sysbench [OPTIONS] SCRIPT prepare|prewarm|run|check|cleanup",
		Short: "Take sysbench's command line, and print as it does",
		Long:  "Take sysbench's command line, and print as it does. `dbdyno help workloads` lists the scripts.",
		Example: "  dbdyno sysbench oltp_read_only.lua --mysql-host=db1 --tables=4 prepare\n" +
			"  dbdyno sysbench oltp_read_only.lua --mysql-host=db1 --tables=4 --threads=8 run",
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE:                  a.runSysbench,
	}
	command.SetHelpFunc(func(command *cobra.Command, _ []string) {
		a.printHelp(command, describedFlags(sysbench.UsualOptions(), option.Sysbench), fullHelp)
	})
	return command
}

func (a *app) runSysbench(command *cobra.Command, args []string) error {
	parsed, err := sysbench.Parse(args, a.Getenv)
	if err != nil {
		return err
	}
	switch parsed.Action {
	case sysbench.ShowVersion:
		_, err = fmt.Fprintln(a.Stdout, sysbench.Version)
		return err
	case sysbench.Help:
		a.printHelp(command, describedFlags(parsed.HelpOptions, option.Sysbench), shortHelp)
		return nil
	default:
		own := parsed.Description.Options
		if option.Verbose.Get(own) {
			a.startDebugLog()
		}
		if !option.DryRun.Get(own) {
			a.removeLeftovers(command.Context())
		}
		a.takeOutputOptions(own)
		a.vocabulary = parsed
		return parsed.Do(command.Context(), a.invocation())
	}
}
