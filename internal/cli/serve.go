package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/fleet"
	"github.com/dbdyno/dbdyno/internal/job/clients"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/remote"
)

// The commands of this file are hidden. One dbdyno starts them on another machine, and talks to them.

// serveSSHCommand runs a command line that it reads from standard input.
func (a *app) serveSSHCommand() *cobra.Command {
	command := &cobra.Command{Use: remote.Verb, Hidden: true, Args: cobra.NoArgs}
	askedForBuild := command.Flags().Bool(remote.BuildFlag, false, "name this build")
	run := func(ctx context.Context, args []string, stdin io.Reader) int {
		return Run(ctx, Env{Args: args, Stdin: stdin, Stdout: a.Stdout, Stderr: a.Stderr, Getenv: a.Getenv})
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *askedForBuild {
			return a.printBuild()
		}
		code, err := remote.Serve(command.Context(), a.Stdin, a.Stdout, run)
		if err == nil && code != exitDone {
			return usage.ExitError(code)
		}
		return err
	}
	return command
}

func (a *app) printBuild() error {
	line, err := remote.BuildLine()
	if err != nil {
		return err
	}
	_, err = io.WriteString(a.Stdout, line)
	return err
}

// serveMonitorCommand samples the machine.
func (a *app) serveMonitorCommand() *cobra.Command {
	return &cobra.Command{
		Use: monitor.Verb, Hidden: true, Args: cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) { monitor.Serve(command.Context(), a.Stdin, a.Stdout) },
	}
}

// serveShardCommand does a shard's work, on a client machine or in a pod.
func (a *app) serveShardCommand() *cobra.Command {
	agent := &fleet.Agent{}
	command := &cobra.Command{Use: fleet.Verb, Hidden: true, Args: cobra.NoArgs}
	flags := command.Flags()
	flags.DurationVar(&agent.Lease, fleet.LeaseFlag, 0, "how long to go on without the controller")
	flags.DurationVar(&agent.ConnectTimeout, fleet.ListenFlag, 0, "take calls, and wait this long for the first")
	relays := flags.Bool(fleet.RelayFlag, false, "call the agent beside this one")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *relays {
			return fleet.Relay(command.Context(), a.Stdin, a.Stdout)
		}
		return clients.Serve(command.Context(), agent, a.Stdin, a.Stdout, a.Getenv)
	}
	return command
}
