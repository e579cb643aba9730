package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/measure/metrics"
	"github.com/dbdyno/dbdyno/internal/measure/monitor/perf"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/server"
)

// watchFlags say what is collected beyond the usual.
type watchFlags struct {
	ssh            remote.Machine
	profile, waits bool
	callGraph      perf.CallGraph
	metrics        string
}

func (f *watchFlags) register(flags *pflag.FlagSet) {
	remoteFlags(flags, &f.ssh, "watch the database's machine `HOST`, through your own ssh")
	flags.BoolVar(&f.waits, "waits", false, "have a managed server time its waits and statements; it is restarted for that")
	flags.BoolVar(&f.profile, "profile", false, "run perf on the database during the window")
	flagtype.Choose(flags, &f.callGraph, "call-graph", "how perf finds callers (default fp)", perf.FramePointers, perf.DWARF)
	flagtype.Parsed(flags, &f.metrics, "metrics-addr", "serve the live figures to Prometheus on `[HOST:]PORT` (default host loopback)", func(s string) (string, error) {
		v := option.NewValues(option.Run)
		err := v.Add(option.MetricsAddress.Option, s)
		return option.MetricsAddress.Get(v), err
	})
}

// resolve is for a job whose database and window are known.
func (f *watchFlags) resolve(j *job, sshClients bool) error {
	var p problems
	embedded := j.Scheme == db.SQLite
	managed := j.server != nil || (!j.named && !embedded)
	switch {
	case f.ssh.Host == "" && (f.ssh.Sudo || (f.ssh.Binary != "" && !sshClients)):
		p.addf("--sudo and --remote-binary need --ssh HOST")
	case f.ssh.Host != "" && (j.server != nil || embedded || (managed && !j.dryRun)):
		p.addf("--ssh: this database runs here, and is watched without it")
	case f.ssh.Host != "":
		j.run.Monitor.SSH = &f.ssh
	}
	if f.waits && !managed {
		p.addf("--waits needs --server, or bench --engine; on another server, the verdict says what to turn on")
	}
	if f.profile && embedded {
		p.addf("--profile is of a server, and SQLite runs inside dbdyno")
	}
	if f.profile && f.ssh.Host == "" {
		p.add(needLinux("--profile", "name the database's machine with --ssh HOST"))
	}
	if f.profile {
		j.run.Monitor.Profile = &perf.Options{CallGraph: cmp.Or(f.callGraph, perf.FramePointers), Window: j.run.Duration}
	} else if f.callGraph != "" {
		p.addf("--call-graph needs --profile")
	}
	j.waits, j.metrics = f.waits, f.metrics
	return errors.Join(p...)
}

// prepareWatch does before any other work what may fail or ask for a password. The caller must call end.
func (a *app) prepareWatch(ctx context.Context, j *job) (end func(), err error) {
	j.run.Monitor.Warn = func(gap string) { a.console.Printf("warning: %s", gap) }
	if err := a.logIn(ctx, j.run.Monitor.SSH); err != nil {
		return nil, err
	}
	if j.metrics == "" {
		return func() {}, nil
	}
	endpoint, err := metrics.Listen(ctx, j.metrics)
	if err != nil {
		return nil, fmt.Errorf("--metrics-addr: %w", err)
	}
	a.console.Printf("Serving %s", endpoint.URL)
	j.observers = append(j.observers, endpoint)
	return endpoint.Close, nil
}

// logIn does nothing without a machine.
func (a *app) logIn(ctx context.Context, ssh *remote.Machine) error {
	if ssh == nil {
		return nil
	}
	ssh.Stderr, ssh.AskPassword = a.Stderr, func() (db.Secret, error) { return a.sudoPassword(ssh.Host) }
	err := ssh.Prepare(ctx)
	if err != nil && !usage.Is(err) && ctx.Err() == nil {
		err = fmt.Errorf("%w\nwithout --ssh, the run leaves that machine unwatched", err)
	}
	return err
}

// withInstruments does a job with its managed server's instruments on, and then stops that or starts it as it was.
func (a *app) withInstruments(ctx context.Context, j *job, do func() error) (err error) {
	reserved, err := j.server.Reserve(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if a.temporary {
			reserved.Abandon()
		} else {
			err = a.alsoFailed(err, reserved.Release(ctx))
		}
	}()
	if err := j.server.CanTry(ctx, server.Variation{Waits: true}); err != nil {
		return err
	}
	if err := reserved.SetAside(ctx, false); err != nil {
		return fmt.Errorf("--waits: %w", err)
	}
	a.console.Printf("Starting the server with its instruments on, for this command")
	running, err := reserved.StartWithInstruments(ctx)
	if err != nil {
		return fmt.Errorf("--waits: %w", err)
	}
	j.run.Place(running)
	return a.watchServer(ctx, running, do)
}
