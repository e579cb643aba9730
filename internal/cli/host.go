package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/journal"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/report"
)

func (a *app) hostCommand() *cobra.Command {
	planning, applying := a.planCommand(), a.applyCommand()
	return a.sshFlags(group(&cobra.Command{
		Use:   "host",
		Short: "Inspect a machine, tune it for a database, and put it back",
		Example: "  dbdyno host plan --nic eth0 --huge-pages 200GB --out plan.json\n" +
			"  sudo dbdyno host apply plan.json\n  sudo dbdyno host revert",
	}, a.showCommand(), planning, applying, a.hostStatusCommand(), a.revertCommand()), planning, applying)
}

func (a *app) showCommand() *cobra.Command {
	var root string
	command := &cobra.Command{
		Use: "show", Short: "Show the hardware, and the value of every knob", Example: "  dbdyno host show --ssh db1", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			m, err := knob.Survey(kernel.Root(root))
			if err != nil {
				return markIf(command.Flags().Changed("root"), err)
			}
			return output(a, m, report.Machine(m))
		},
	}
	rootFlag(command.Flags(), &root)
	a.jsonFlag(command.Flags())
	return command
}

func markIf(bad bool, err error) error {
	if bad {
		return usage.Mark(err)
	}
	return err
}

func needRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("only root can change the machine; run this under sudo, or with --ssh add --sudo")
	}
	return nil
}

func (a *app) applyCommand() *cobra.Command {
	var f planFlags
	var yes, dryRun bool
	command := &cobra.Command{
		Use:     "apply [PLAN]",
		Short:   "Make the changes of a saved plan, or of the one that the flags describe, until a revert or a reboot",
		Example: "  sudo dbdyno host apply plan.json\n  dbdyno host apply --ssh db1 --sudo --nic eth0 --yes",
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be changed, and change nothing")
	f.register(command)
	a.jsonFlag(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		p, err := a.obtainPlan(command, &f, args)
		if err == nil {
			p, err = a.against(ctx, p)
		}
		switch {
		case err != nil:
			return err
		case dryRun:
			return output(a, p, report.Plan(p))
		case a.remote.Host == "":
			if err := needRoot(); err != nil {
				return err
			}
		}
		if !yes || a.remote.Host == "" { // or else the dbdyno there shows it
			a.console.Printf("%s", report.Plan(p))
		}
		if !yes && len(p.Due()) > 0 {
			if err := a.confirm(ctx, fmt.Sprintf("Make %s to %s?", report.Count(len(p.Due()), "change"), report.Plain(p.Host))); err != nil {
				return err
			}
			p = &plan.Plan{Changes: p.Changes, Unchanged: p.Unchanged} // the rest has been seen
		}
		return a.apply(ctx, p)
	}
	return command
}

func planArg(p *plan.Plan) (remote.Arg, error) {
	text, err := json.Marshal(p)
	return remote.Arg{FileName: "plan.json", File: text}, err
}

// against gives a plan the values that its machine has now.
func (a *app) against(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	if a.remote.Host != "" {
		file, err := planArg(p)
		if err != nil {
			return nil, err
		}
		return a.planThere(ctx, "apply", []remote.Arg{{Text: "--dry-run"}, file})
	}
	now, err := p.Against(kernel.Live)
	if err != nil {
		return nil, usage.Mark(err)
	}
	if now.Host = kernel.Live.Text("proc/sys/kernel/hostname"); p.Host != "" && p.Host != now.Host {
		now.Advice = append(slices.Clone(now.Advice), fmt.Sprintf("This plan was made for %s, and this machine is %s.", p.Host, now.Host))
	}
	return now, nil
}

func (a *app) confirm(ctx context.Context, question string) error {
	_, _ = fmt.Fprint(a.Stderr, question+" [y/N] ")
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answered <- line
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answered:
		if answer := strings.ToLower(strings.TrimSpace(line)); answer == "y" || answer == "yes" {
			return nil
		} else if line != "" {
			return errors.New("nothing was changed")
		}
		_, _ = fmt.Fprintln(a.Stderr)
		return usage.Mark(errors.New("there was no answer, so nothing was changed; pass --yes"))
	}
}

func (a *app) apply(ctx context.Context, p *plan.Plan) error {
	if a.remote.Host != "" {
		file, err := planArg(p)
		if err != nil {
			return err
		}
		return a.runThere(ctx, "host", "apply", []remote.Arg{{Text: "--yes"}, {Text: fmt.Sprint("--json=", a.json)}, file}, a.Stdout)
	}
	applied, err := journal.Live().Apply(ctx, p)
	if err != nil && ctx.Err() != nil {
		a.advice = report.Plain(err.Error()) // it says whether all is as it was
		return ctx.Err()
	} else if err != nil {
		return err
	}
	text := "The machine already has all these values.\n"
	if applied.Since != nil {
		text = fmt.Sprintf("Applied and read back: %s in all. `dbdyno host revert` puts the old values back, and so does a reboot.\n", report.Count(len(applied.Knobs), "changed knob"))
	}
	return output(a, applied, text)
}

func (a *app) hostStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show what is applied, and what someone else has changed since", Example: "  dbdyno host status", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			status, err := journal.Live().Status()
			if err != nil {
				return err
			}
			if err := output(a, status, report.HostStatus(status)); err != nil || status.Count(journal.Drifted, journal.Pending) == 0 {
				return err
			}
			return errFault
		},
	}
	a.jsonFlag(command.Flags())
	return command
}

func (a *app) revertCommand() *cobra.Command {
	var force, forget, dryRun bool
	command := &cobra.Command{
		Use: "revert", Short: "Put back every value that apply has changed", Example: "  sudo dbdyno host revert", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			status, err := journal.Live().Status()
			switch {
			case force && forget:
				return usage.Mark(errors.New("--force and --forget: put such values back, or leave them"))
			case err != nil:
				return err
			case dryRun || (status.Since == nil && !status.Rebooted):
				return output(a, status, report.HostStatus(status))
			}
			if err := needRoot(); err != nil {
				return err
			}
			drift := journal.Keep
			if force {
				drift = journal.Force
			} else if forget {
				drift = journal.Forget
			}
			reverted, err := journal.Live().Revert(drift)
			if err != nil {
				return err
			}
			switch err := output(a, reverted, report.Reverted(reverted)); {
			case err != nil || reverted.Since == nil:
				return err
			case reverted.Count(journal.Failed) > 0:
				return errors.New("some values could not be put back; mend the cause and run this again, or give them up with --forget")
			default:
				return errFault
			}
		},
	}
	command.Flags().BoolVar(&force, "force", false, "also put back the values that someone else has changed since")
	command.Flags().BoolVar(&forget, "forget", false, "leave those, and any that cannot be put back, for good")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be put back, and change nothing")
	command.Flags().BoolP("yes", "y", false, "taken as by apply; revert never asks")
	_ = command.Flags().MarkHidden("yes")
	a.jsonFlag(command.Flags())
	return command
}
