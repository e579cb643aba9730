package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/server"
)

func (a *app) serverCommand() *cobra.Command {
	return a.sshFlags(group(&cobra.Command{
		Use:   "server",
		Short: "Create and run a database server in a directory",
		Example: "  dbdyno server create /srv/pg --engine postgres --start\n" +
			"  dbdyno bench --server /srv/pg",
	}, a.createCommand(), a.startCommand(), a.stopCommand(), a.statusCommand(), a.snapshotCommand(), a.restoreCommand(),
		a.recoverCommand(), a.destroyCommand()))
}

// serverVerb adds what every verb on a server's directory has. A snapshot's name may follow the directory if the use says so.
func (a *app) serverVerb(command *cobra.Command, do func(ctx context.Context, directory, name string, dryRun bool) error) *cobra.Command {
	var dryRun bool
	command.Args = func(_ *cobra.Command, args []string) error {
		switch most := len(strings.Fields(command.Use)) - 1; {
		case len(args) == 0:
			return errors.New("name the server's directory")
		case len(args) > most:
			return cmp.Or(spelling.PastedDash(args[most]), fmt.Errorf("unexpected argument %q", args[most]))
		default:
			return spelling.PastedDash(args[len(args)-1])
		}
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		return do(command.Context(), args[0], append(args, "")[1], dryRun)
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be done, and change nothing")
	a.jsonFlag(command.Flags())
	return command
}

// onServer is a verb that does something to a server that exists, and then shows it. do returns a line on what it did, or would do.
func (a *app) onServer(command *cobra.Command, do func(ctx context.Context, s *server.Server, name string, dryRun bool) (string, error)) *cobra.Command {
	return a.serverVerb(command, func(ctx context.Context, directory, name string, dryRun bool) error {
		s, err := server.Open(directory)
		if err != nil {
			return err
		}
		s.Say = a.console.Printf
		slow := time.AfterFunc(15*time.Second, func() { a.console.Printf("Still at work; the server's log is %s", s.Messages()) })
		done, err := do(ctx, s, name, dryRun)
		if slow.Stop(); err != nil {
			return err
		}
		return a.showServer(s, done)
	})
}

// showServer prints a line on what was done, or without one the server's status. It returns errFault if the placement does not hold.
func (a *app) showServer(s *server.Server, done string) error {
	status, text := s.Status(), done+"\n"
	if done == "" {
		text = report.Server(status)
	}
	if err := output(a, status, text); err != nil || status.Checks.Err() == nil {
		return err
	}
	return errFault
}

type createPlan struct {
	*server.Spec
	Settings string `json:"settings"`
}

func (a *app) createCommand() *cobra.Command {
	var setup setupFlags
	var sizing sizingFlags
	var engine db.Scheme
	var where server.Request
	var tablespaces []string
	command := &cobra.Command{
		Use:   "create DIR",
		Short: "Make a server with a database, a user and a password",
		Example: "  dbdyno server create /srv/pg --engine postgres --warehouses 1000 --terminals 300\n" +
			"  dbdyno server create /srv/my --engine mysql --config my.cnf --cpus 0-59 --log-dir /nvme1 --tablespace stock=/nvme2",
	}
	flags := command.Flags()
	choiceFlag(command, &engine, "engine", "the product", append(server.Engines(), "mogdb")...)
	flags.BoolVar(&where.Start, "start", false, "leave it running")
	flagtype.Int(flags, &where.Port, "port", 0, 1, 65535, "the port (default a free one)")
	flags.StringVar(&where.Listen, "listen", server.Loopback, "the IP `ADDRESS` to listen on; 0.0.0.0 for all")
	flags.StringVar(&where.LogDirectory, "log-dir", "", "keep the write-ahead or redo log in `DIR`")
	flags.StringArrayVar(&tablespaces, "tablespace", nil, "make a tablespace, as `NAME=DIR`; repeatable")
	sizing.register(flags)
	setup.register(flags)
	aliases(command, map[string]string{"threads": "terminals"})
	return a.serverVerb(command, func(ctx context.Context, directory, _ string, dryRun bool) error {
		var p problems
		if engine = db.SchemeOf(string(engine)); engine == "" {
			p.addf("name the product with --engine postgres, mysql, mariadb, opengauss, mogdb or oceanbase")
		}
		where.Tablespaces = map[string]string{}
		for _, entry := range tablespaces {
			name, path, ok := strings.Cut(entry, "=")
			if _, twice := where.Tablespaces[name]; !ok || twice {
				p.addf("--tablespace %q: write NAME=DIR, once for each name", entry)
			}
			where.Tablespaces[name] = path
		}
		if err := errors.Join(p...); err != nil {
			return usage.Mark(err)
		}
		request, err := a.request(ctx, &setup, engine, sizing.inputs(), cmp.Or(where.LogDirectory, directory))
		if err != nil {
			return err
		}
		where.Program, where.Settings, where.Load, where.Placement, where.Account = request.Program, request.Settings, request.Load, request.Placement, request.Account
		return a.create(ctx, directory, where, dryRun)
	})
}

func (a *app) create(ctx context.Context, directory string, request server.Request, dryRun bool) error {
	s, err := server.Plan(ctx, directory, request)
	if err != nil {
		return err
	}
	if dryRun {
		text := s.Planned().Redacted().Text(s.Engine, fmt.Sprintf("Would create %s in %s, to run as %s, with these settings.", s.Program, s.Directory, s.Account.Name))
		s.Placement = s.Placement.Redacted()
		return output(a, &createPlan{&s.Spec, text}, report.Plain(text))
	}
	a.console.Printf("Creating a server of %s in %s", request.Program, directory)
	if s, err = server.Create(ctx, directory, request); err != nil {
		return err
	}
	return a.showServer(s, "")
}

func (a *app) startCommand() *cobra.Command {
	var placement placementFlags
	var sources server.Sources
	var change server.Change
	command := &cobra.Command{
		Use: "start DIR", Short: "Start it, wait until it takes connections, and verify its placement",
		Long:    "Start it, wait until it takes connections, and verify its placement. What a flag changes is kept for later starts.",
		Example: "  dbdyno server start /srv/pg\n  dbdyno server start /srv/pg --cpus 0-31 --set shared_buffers=64GB",
	}
	setFlag(command.Flags(), &sources.Set)
	flagtype.Int(command.Flags(), &change.Port, "port", 0, 1, 65535, "another port")
	placement.register(command.Flags())
	return a.onServer(command, func(ctx context.Context, s *server.Server, _ string, dryRun bool) (_ string, err error) {
		if firstChanged(placement.own) != "" {
			change.Placement = &server.Placement{}
			if *change.Placement, err = placement.over(s.Placement); err != nil {
				return "", err
			}
		}
		if change.Settings, err = a.compose(ctx, s.Program, sources); err != nil {
			return "", err
		}
		if dryRun {
			return fmt.Sprintf("Would start %s on port %d, unless it runs.", s.Program, cmp.Or(change.Port, s.Port)), s.CanStart(ctx, change)
		}
		return "", s.Start(ctx, change)
	})
}

func (a *app) stopCommand() *cobra.Command {
	var kill bool
	command := &cobra.Command{Use: "stop DIR", Short: "Shut it down cleanly, ending its connections", Example: "  dbdyno server stop /srv/pg"}
	command.Flags().BoolVar(&kill, "kill", false, "end it at once; it will recover when it next starts")
	return a.onServer(command, func(ctx context.Context, s *server.Server, _ string, dryRun bool) (string, error) {
		switch {
		case dryRun:
			return fmt.Sprintf("Would stop the server if it runs; it is %s.", s.State()), nil
		case s.PID() == 0:
			return "The server was already stopped.", s.Stop(ctx)
		case kill:
			return "Killed the server.", s.Kill(ctx)
		default:
			return "Stopped the server.", s.Stop(ctx)
		}
	})
}

func (a *app) statusCommand() *cobra.Command {
	command := a.onServer(&cobra.Command{Use: "status DIR", Short: "Show its state, address, placement and snapshots", Example: "  dbdyno server status /srv/pg"},
		func(context.Context, *server.Server, string, bool) (string, error) { return "", nil })
	_ = command.Flags().MarkHidden("dry-run")
	return command
}

func (a *app) snapshotCommand() *cobra.Command {
	var replace, remove bool
	command := &cobra.Command{
		Use: "snapshot DIR [NAME]", Short: "Copy the files of a stopped server, under a name or the next number",
		Example: "  dbdyno server snapshot /srv/pg loaded",
	}
	command.Flags().BoolVar(&replace, "replace", false, "replace the snapshot of that name, once the new one is whole")
	command.Flags().BoolVar(&remove, "delete", false, "delete the snapshot of that name")
	return a.onServer(command, func(ctx context.Context, s *server.Server, name string, dryRun bool) (string, error) {
		switch {
		case remove && (name == "" || replace):
			return "", usage.Mark(errors.New("--delete takes the name of a snapshot, and no --replace"))
		case remove && dryRun:
			_, err := s.FindSnapshot(name)
			return "Would delete the snapshot " + name + ".", err
		case remove:
			return "Deleted the snapshot " + name + ".", s.DeleteSnapshot(name)
		case dryRun:
			name, err := s.CanSnapshot(name, replace)
			return "Would take the snapshot " + name + ".", err
		}
		start := time.Now()
		snapshot, err := s.Snapshot(ctx, name, replace)
		return describeCopy("Took", snapshot, start), err
	})
}

func describeCopy(verb string, snapshot server.Snapshot, start time.Time) string {
	way := map[bool]string{true: "by reflink", false: "copied"}[snapshot.Cloned]
	return fmt.Sprintf("%s the snapshot %s: %s in %s, %s in %.1f s.", verb, snapshot.Name, snapshot.Total().Size,
		report.Count(snapshot.Total().Files, "file"), way, time.Since(start).Seconds())
}

func (a *app) restoreCommand() *cobra.Command {
	return a.onServer(&cobra.Command{
		Use: "restore DIR [NAME]", Short: "Put a snapshot, by default the latest, in place of a stopped server's data",
		Example: "  dbdyno server restore /srv/pg loaded",
	}, func(ctx context.Context, s *server.Server, name string, dryRun bool) (string, error) {
		if dryRun {
			snapshot, err := s.CanRestore(name)
			return fmt.Sprintf("Would replace the server's data with the %s of the snapshot %s.", snapshot.Total().Size, snapshot.Name), err
		}
		start := time.Now()
		snapshot, err := s.Restore(ctx, name)
		return describeCopy("Restored", snapshot, start), err
	})
}

func (a *app) recoverCommand() *cobra.Command {
	var choice server.Choice
	command := &cobra.Command{
		Use: "recover DIR", Short: "Choose its data, if that has changed since a sweep was killed",
		Long: "Choose between the data as it is now, and as it was before a sweep or a tuning that was killed. " +
			"The other becomes a snapshot.",
		Example: "  dbdyno server recover /srv/pg --use original",
	}
	choiceFlag(command, &choice, "use", "the data to go on with", server.Current, server.Original)
	return a.onServer(command, func(ctx context.Context, s *server.Server, _ string, dryRun bool) (string, error) {
		if choice == "" {
			return "", usage.Mark(errors.New("pass --use current for the data as it is, or --use original for that before the trials"))
		}
		if dryRun {
			kept, err := s.CanRecover(choice)
			return fmt.Sprintf("Would go on with the %s data, and keep the other as the snapshot %s.", choice, kept), err
		}
		kept, err := s.Recover(ctx, choice)
		return fmt.Sprintf("The server has the %s data. The other is the snapshot %s.", choice, kept), err
	})
}

type destroyDocument struct {
	Removed []string `json:"removed"`
	Left    []string `json:"left"`
}

func (a *app) destroyCommand() *cobra.Command {
	return a.serverVerb(&cobra.Command{
		Use: "destroy DIR", Short: "End it, and remove its data, its snapshots and all else that dbdyno made for it",
		Example: "  dbdyno server destroy /srv/pg",
	}, func(ctx context.Context, directory, _ string, dryRun bool) error {
		removed, err := server.Removals(directory)
		if err != nil {
			return err
		}
		if dryRun {
			return output(a, &destroyDocument{removed, []string{}}, report.Plain("Would remove:\n  "+strings.Join(removed, "\n  ")+"\n"))
		}
		left, err := server.Destroy(ctx, directory)
		if err != nil {
			return err
		}
		text := "Destroyed the server in " + directory + ".\n"
		if len(left) > 0 {
			text += "Left, since dbdyno did not make it:\n  " + strings.Join(left, "\n  ") + "\n"
		}
		return output(a, &destroyDocument{removed, append([]string{}, left...)}, report.Plain(text))
	})
}
