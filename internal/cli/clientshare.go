package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/fleet"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// agentCommand is what runs on a client machine or in a pod.
func (a *app) agentCommand() *cobra.Command {
	var relay bool
	agent := &fleet.Agent{}
	agent.Work = func(ctx context.Context, request *fleet.Request) fleet.Outcome {
		return (&share{Agent: agent, request: request}).serve(ctx, a.Getenv)
	}
	command := &cobra.Command{Use: fleet.Verb, Hidden: true, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) (err error) {
		ctx := command.Context()
		if relay {
			return fleet.Relay(ctx, a.Stdin, a.Stdout)
		}
		if agent.Lease <= 0 {
			return usage.Mark(errors.New("this command is only for dbdyno's own use, through --client-ssh or --kubernetes"))
		}
		if agent.Build, err = remote.OwnBuild(); err != nil {
			return err
		}
		if agent.FirstCall == 0 {
			return agent.Serve(ctx, fleet.OnlyCall(a.Stdin, a.Stdout))
		}
		calls, stop, err := fleet.Listen(ctx)
		if err != nil {
			return err
		}
		defer stop()
		return agent.Serve(ctx, calls)
	}}
	flags := command.Flags()
	flags.DurationVar(&agent.Lease, fleet.LeaseFlag, 0, "how long to go on without the controller")
	flags.DurationVar(&agent.FirstCall, fleet.ListenFlag, 0, "take calls, and wait this long for the first")
	flags.BoolVar(&relay, fleet.RelayFlag, false, "call the agent beside this one")
	return command
}

// share is a command that does one shard's part for a controller.
type share struct {
	*fleet.Agent
	request *fleet.Request
	err     error
}

func (s *share) serve(ctx context.Context, getenv func(string) string) fleet.Outcome {
	if err := os.Chdir(s.Directory); err != nil {
		return fleet.Outcome{Error: err.Error()}
	}
	var complaint strings.Builder
	code := Run(ctx, Env{Args: s.request.Args, Stdout: io.Discard, Stderr: &complaint, share: s, Getenv: func(name string) string {
		if name == "DBDYNO_PASSWORD" && len(s.request.Password) > 0 {
			return string(s.request.Password)
		}
		return getenv(name)
	}})
	switch {
	case code == exitDone || code == exitInterrupted:
		return fleet.Outcome{}
	case s.err != nil:
		return fleet.Outcome{Error: s.err.Error(), Refused: code == exitUsage}
	default:
		return fleet.Outcome{Error: strings.TrimSpace(complaint.String()), Refused: code == exitUsage}
	}
}

// takeShare makes a run what it would be with --shard.
func takeShare(p *problems, flags *pflag.FlagSet, v *verb, j *job, part result.Part) {
	(&shardFlags{measure.Sharing{Part: part}}).resolve(p, flags, &verb{run: v.run}, j)
}

// do is the job of the whole load or run, cut down to this shard.
func (s *share) do(ctx context.Context, flags *pflag.FlagSet, v *verb, j *job) (err error) {
	defer func() { s.err = err }()
	password := j.Password
	j.Target = s.request.Target
	j.Password, j.JDBC = password, db.Secret(s.request.JDBC)
	if v.run != nil {
		var p problems
		if takeShare(&p, flags, v, j, s.request.Part); errors.Join(p...) != nil {
			return usage.Mark(errors.Join(p...))
		}
	}
	database, err := engine.Open(ctx, j.Target)
	if err == nil && v.load != nil {
		err = s.load(ctx, database, j, v.run != nil)
	}
	if err != nil || v.run == nil {
		return err
	}
	return s.run(ctx, database, j)
}

func (s *share) load(ctx context.Context, database *engine.Database, j *job, ifNeeded bool) error {
	if ifNeeded { // of which all are of one mind, since none begins before all have met
		if needed, err := workload.NeedsLoad(ctx, database, j.workload, j.load); err != nil || !needed {
			return err
		}
		if homes, shards := j.load.Spec.Size.Warehouses, s.request.Part.Count; homes > 0 && homes < shards {
			return usage.Mark(fmt.Errorf("%d shards need a home warehouse each, and %d would be loaded; give more with --warehouses", shards, homes))
		}
		if _, err := measure.Preflight(ctx, database, j.workload.Catalog(database.Dialect, j.run.Isolation, j.load.Spec.Size), j.run.Own()); err != nil {
			return err
		}
	}
	start, err := s.Meet(ctx, fleet.Loading)
	if err != nil {
		return err
	}
	// The time only tells this load from others, so it is one that has passed on any clock.
	j.load.Part, j.load.StartAt, j.load.Progress = s.request.Part, start.At.AddDate(-20, 0, 0), &s.Progress
	loaded, err := workload.Load(ctx, database, j.workload, j.load)
	if err == nil {
		s.Report(fleet.Loaded{Loaded: loaded, Engine: database.Name})
	}
	return err
}

func (s *share) run(ctx context.Context, database *engine.Database, j *job) error {
	start, err := s.Meet(ctx, fleet.Connecting)
	if err != nil {
		return err
	}
	o := j.run
	o.Seed, o.StartAt, o.ClockAhead, o.Notes = s.request.Seed, start.At, start.Ahead, nil // the controller has the same notes
	o.Agree = func(ctx context.Context) (time.Time, time.Duration, error) {
		start, err := s.Meet(ctx, fleet.Running)
		return start.At, start.Ahead, err
	}
	if watched := s.request.Watched; watched != nil {
		o.Monitor.SSH, o.Monitor.PID, o.Monitor.Through = &remote.Machine{Host: watched.Host}, watched.PID, s.Watched()
	}
	directory, err := result.Create(fleet.ResultDirectory)
	if err != nil {
		return err
	}
	defer directory.Close()
	_, err = measure.Run(ctx, database, j.workload, o, directory, measure.Observers{})
	return err
}
