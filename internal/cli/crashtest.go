package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/experiment/crashtest"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/report/publish"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (a *app) crashTestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "crashtest --server DIR",
		Short: "Kill a managed server under load, and prove that it lost no order",
		Example: "  dbdyno crashtest --server /srv/pg\n" +
			"  dbdyno crashtest --server /srv/my --terminals 64 --duration 5m --crashes 1",
	}
	// It takes the name of its one workload as other verbs do, but neither its help nor a shell offers any.
	workloadArgs(command, true)
	command.ValidArgs = nil
	command.Long = "Load TPC-C if needed. Under load, send SIGKILL to all of the server's processes," +
		" start it again, and prove\n" +
		"that every acknowledged New-Order is there, that no rolled-back one is," +
		" and that the consistency conditions hold.\n" +
		"It exits with 3 if not. Killing a process does not test a power cut."

	flags := a.tableFlags(command, option.CrashTest)
	command.RunE = func(command *cobra.Command, args []string) error {
		values, valuesErr := flags.values()
		if err := errors.Join(valuesErr, crashtest.Check(describeCommand(values, args))); err != nil {
			return err
		}
		if option.SSH.Get(values) != "" { // the terminals run beside the managed server
			return a.forwardVerb(command.Context(), []string{command.Name(), crashtest.Workload}, values)
		}
		return crashtest.Run(command.Context(), a.invocation(), values, a.showCrashTest)
	}
	return command
}

// showCrashTest is a crashtest.ShowFunc. It writes the page even if the report cannot be printed.
func (a *app) showCrashTest(outcome *result.CrashTest, directory string) error {
	if !a.json {
		a.console.Printf("")
	}
	document := publish.CrashTest(outcome)
	err := a.invocation().Print(document)
	a.console.Printf("%s", a.invocation().SavePage(document, directory))
	return err
}
