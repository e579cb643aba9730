package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/merge"
	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/fleet"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

// shardsDirectory holds the shards' own results, within the merged one.
const shardsDirectory = "shards"

// onClients has other machines do a job. This one never connects to the database, which may be out of its reach.
func (a *app) onClients(ctx context.Context, j *job) error {
	c := j.clients
	if j.dryRun {
		return a.planClients(j)
	}
	if j.server == nil && slices.ContainsFunc(c.Request.Target.Hosts, isLocal) {
		a.console.Printf("warning: to each client, %s is on its own machine, not on this one", j.Target)
	}
	if !c.runs {
		outcome, err := a.conductClients(ctx, j)
		if err != nil || outcome.Loaded == nil {
			return err
		}
		return a.showLoad(j, outcome.Loaded.Engine, outcome.Loaded.Loaded)
	}
	directory, err := a.claimDirectory(j.out, j.resultName())
	if err != nil {
		return err
	}
	defer directory.Close()
	c.Directory = filepath.Join(directory.Path, shardsDirectory)
	if _, err := os.Lstat(c.Directory); !errors.Is(err, fs.ErrNotExist) {
		return usage.Mark(fmt.Errorf("%s already holds the shards of a run; name another directory with --out", directory.Path))
	}
	endWatch, err := a.prepareWatch(ctx, j)
	if err != nil {
		return err
	}
	defer endWatch()
	return a.withServer(ctx, j, func() error { return a.measureOnClients(ctx, j, directory) })
}

func (a *app) measureOnClients(ctx context.Context, j *job, directory *result.Directory) error {
	outcome, err := a.conductClients(ctx, j)
	if err == nil {
		var r *result.Result
		if r, err = mergeClients(context.WithoutCancel(ctx), j, outcome, directory); err == nil {
			if !a.json {
				a.console.Printf("")
			}
			defer a.leavePage(r, directory)
			return a.show(r)
		}
	}
	if _, missing := os.Stat(j.clients.Directory); missing == nil {
		a.advice = "What the shards had stored is in " + j.clients.Directory
	} else if ctx.Err() == nil && !usage.Is(err) && a.advice == "" {
		a.advice = "The run is void: nothing was measured."
	}
	return err
}

func (a *app) conductClients(ctx context.Context, j *job) (fleet.Report, error) {
	c := j.clients
	view := &clientsView{Observers: append(measure.Observers{report.NewRunView(a.console, j.period)}, j.observers...), Console: a.console, announces: c.runs}
	c.View = view
	if watching := j.run.Monitor; c.runs && (watching.SSH != nil || j.server != nil) {
		c.Request.Watched = &fleet.Watched{Host: "the controller's machine", PID: watching.PID}
		if watching.SSH != nil {
			c.Request.Watched.Host = watching.SSH.Host
		}
		c.Watch = func(ctx context.Context, calls io.Reader, answers io.Writer) error {
			return monitor.Answer(ctx, watching.SSH, calls, answers)
		}
	}
	where := "through ssh"
	if cluster, ok := c.Transport.(*fleet.Cluster); ok {
		where = "as the Job " + cluster.JobName()
	}
	a.console.Printf("Starting %s %s", report.Count(c.Transport.Shards(), "shard"), where)
	outcome, err := fleet.Run(ctx, c.Plan)
	if outcome.LoadBegun && outcome.Loaded == nil {
		a.advice = resumeAdvice
	}
	if own, ownErr := remote.OwnBuild(); ownErr == nil && outcome.Build != "" && outcome.Build != own {
		outcome.Findings.Addf(result.TopicShards, finding.Warning, "the shards ran the build %.12s of dbdyno, and their controller is %.12s", outcome.Build, own)
		if err != nil || !c.runs { // so there is no verdict to say it
			a.console.Printf("warning: %s", outcome.Findings[len(outcome.Findings)-1].Message)
		}
	}
	return outcome, err
}

// mergeClients stores the merged result, with what only the controller knows.
func mergeClients(ctx context.Context, j *job, outcome fleet.Report, directory *result.Directory) (*result.Result, error) {
	r, err := merge.Shards(ctx, outcome.Results, directory, outcome.Lost)
	if err != nil {
		return nil, errors.New("merge the shards: " + err.Error()) // which is not the user's fault
	}
	r.Settings.Database, r.Engine.Placement, r.Notes = j.String(), j.run.Placement(), slices.Concat(j.run.Notes, r.Notes)
	r.Merged.Findings = append(r.Merged.Findings, outcome.Findings...)
	r.Command, r.Verdict = j.repeat(r), verdict.Judge(r)
	if err := directory.Save(r); err != nil {
		return nil, fmt.Errorf("store the result: %w", err)
	}
	return r, nil
}

// clientsView implements fleet.View.
type clientsView struct {
	measure.Observers
	*report.Console
	// announces is true if a load is only a step of the command.
	announces bool
}

func (v *clientsView) Loaded(sum *fleet.Loaded) {
	if len(sum.Dropped) > 0 {
		v.Printf("Dropped %s.", strings.Join(sum.Dropped, ", "))
	}
	for _, note := range sum.Notes {
		v.Printf("note: %s", note)
	}
	if v.Clear(); v.announces {
		v.Printf("%s", describeLoad(sum.Loaded))
	}
}

// planClients prints a dry run. That of Kubernetes is only its manifests, so that kubectl can read it.
func (a *app) planClients(j *job) error {
	c := j.clients
	if cluster, ok := c.Transport.(*fleet.Cluster); ok {
		text, objects, err := cluster.Manifests()
		if err != nil {
			return err
		}
		return output(a, &struct {
			APIVersion string            `json:"apiVersion"`
			Kind       string            `json:"kind"`
			Items      []json.RawMessage `json:"items"`
		}{"v1", "List", objects}, text)
	}
	plan := newDryRun(j)
	if c.loads {
		plan = planLoad(j)
	}
	if c.runs {
		plan.Settings = planRun(j, j.load.Spec.Size).Settings
	}
	text := plan.text()
	for number := 1; number <= c.Transport.Shards(); number++ {
		plan.Clients = append(plan.Clients, c.Transport.Name(number))
		text += fmt.Sprintf("-- Do shard %d/%d on %s.\n", number, c.Transport.Shards(), c.Transport.Name(number))
	}
	return output(a, plan, text)
}
