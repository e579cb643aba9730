package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// resolver turns values into setups. It says each thing once, however many points it holds for.
type resolver struct {
	*app
	plan   record.Plan
	dryRun bool
	// resumed is true if --resume names the experiment. Then the user knows that it holds earlier trials.
	resumed bool
	// root is the machine, which for a dry run may be a snapshot.
	root      kernel.Root
	temporary map[string]*server.Request
	programs  map[[3]string]installed.Program
	composed  map[string]server.Settings
	password  db.Secret
	// tuning has the hidden values of a tuning's space. It is nil in a sweep.
	tuning *record.Tuning
	// largest is what a temporary server is sized for.
	largest sizingFlags
	memory  bytesize.Size
	layouts layouts
	// clientCPUs is those that no point gives the database.
	clientCPUs idset.Set
	machines   map[string]*remote.Machine
	notes      finding.List
	said       map[string]bool
}

const mostKeyErrors = 20

// read checks a point's values, without looking at a server's programs or at the machine.
func (r *resolver) read(values record.Values) (*point, error) {
	quiet := *r.app
	quiet.console, quiet.Getenv = report.NewConsole(io.Discard, true), func(name string) string {
		return map[string]string{"DBDYNO_PASSWORD": string(r.password)}[name]
	}
	pt, command := &point{values: r.plan.Options.With(values), root: r.root}, &cobra.Command{}
	pt.register(&quiet, command)
	pt.flags = command.Flags()
	flagtype.Decimal(pt.flags)
	if r.tuning != nil {
		pt.values = r.tuning.Reveal(pt.values)
	}
	var p problems
	for _, key := range pt.values.Keys() {
		if err := pt.apply(key, pt.values[key]); err != nil {
			p.add(err)
		}
		if len(p) == mostKeyErrors {
			p.addf("any further keys were not checked")
			break
		}
	}
	if err := errors.Join(p...); err != nil {
		return nil, err
	}
	var err error
	if pt.target.dryRun = r.dryRun && (pt.target.url != "" || pt.target.version != ""); !pt.flags.Changed("report-interval") {
		pt.pointFlags.run.period = 0
	}
	pt.job, err = quiet.resolve(command, &pt.verb, cmp.Or(pt.values[record.Workload], tpcc.Name))
	if err == nil && pt.server == nil && pt.values["password-file"] != "" {
		pt.Password = r.password
	}
	return pt, err
}

// resolve makes a point's setup.
func (r *resolver) resolve(ctx context.Context, values record.Values) (*experiment.Setup, error) {
	pt, err := r.read(values)
	if err != nil {
		return nil, err
	}
	s, _, err := r.setUp(ctx, pt)
	return s, err
}

func (r *resolver) setUp(ctx context.Context, pt *point) (*experiment.Setup, experiment.Tuning, error) {
	s := &experiment.Setup{Server: pt.server, Target: pt.Target, Workload: pt.workload, Load: pt.load, Run: pt.run, Variation: server.Variation{Waits: pt.waits}}
	if ssh := s.Run.Monitor.SSH; ssh != nil {
		r.machines[ssh.Host] = cmp.Or(r.machines[ssh.Host], ssh)
		s.Run.Monitor.SSH = r.machines[ssh.Host]
	}
	s.Run.Monitor.Warn = func(gap string) { r.say("warning: " + gap) }
	tuning, err := r.vary(ctx, pt, s)
	if err == nil {
		err = cmp.Or(r.place(pt, s), r.layouts.insist(pt, &s.Load))
	}
	if err == nil && s.Server != nil && len(s.Host) == 0 { // whose huge pages it may need
		err = s.Server.CanTry(ctx, s.Variation)
	}
	if err == nil && len(s.Host) > 0 && s.Run.Monitor.SSH == nil {
		_, err = (&plan.Plan{Changes: s.Host}).Against(r.root)
		err = unfit(err)
	}
	switch {
	case err != nil || len(s.Host) == 0:
	case !r.plan.MayChangeHost():
		err = unfit(errors.New("that changes the host for the time of a trial, which takes --change-host, and root"))
	case s.Run.Monitor.SSH == nil && !r.dryRun && os.Geteuid() != 0:
		err = errors.New("only root can change the machine's knobs; run this under sudo")
	}
	return s, tuning, err
}

func (r *resolver) say(line string) {
	if !r.said[line] {
		r.said[line] = true
		r.console.Printf("%s", report.Plain(line))
	}
}

// vary gives a setup its server, and what a trial changes of that and of the host. It returns the whole tuning.
func (r *resolver) vary(ctx context.Context, pt *point, s *experiment.Setup) (whole experiment.Tuning, err error) {
	program, stored, err := r.findServer(ctx, pt, s)
	if err != nil {
		return whole, err
	}
	if whole.Settings, err = r.composeOnce(ctx, program, server.Sources{File: pt.setup.sources.File}); err != nil {
		return whole, err
	}
	stored = pt.emptyPlacement(stored)
	given, err := r.composeOnce(ctx, program, server.Sources{Set: pt.setup.sources.Set})
	if err == nil && pt.hostPlan != "" {
		var saved *plan.Plan
		if saved, err = plan.Read(pt.hostPlan); err == nil {
			whole.Host = *saved
		}
	}
	if err == nil && len(pt.hostTuning) > 0 {
		placement, _ := pt.setup.placement.over(stored) // whose error comes below
		s.Variation.Settings, s.Variation.Placement = slices.Concat(whole.Settings, given), &placement
		whole.Host, err = r.tuneHost(pt, s)
	}
	if err != nil {
		return whole, err
	}
	tuning, err := whole.Without(pt.values[record.Without])
	if err != nil {
		return whole, err
	}
	if s.Server != nil || s.Temporary != nil {
		tuning.Settings = r.emptySettings(pt, program, tuning.Settings, s.OwnSettings())
	}
	s.Variation.Settings, s.Host = slices.Concat(tuning.Settings, given), slices.Clone(tuning.Host.Changes)
	for _, key := range pt.values.Keys() {
		name, isKnob := strings.CutPrefix(key, record.HostPrefix)
		if !isKnob {
			continue
		}
		s.Host = slices.DeleteFunc(s.Host, func(c plan.Change) bool { return c.Key == knob.Key(name) })
		if pt.values[key] != "" {
			s.Host = append(s.Host, plan.Change{Key: knob.Key(name), To: pt.values[key]})
		}
	}
	if cpus := tuning.Host.Placement; len(cpus.Database) > 0 && (s.Server != nil || s.Temporary != nil) {
		if stored.CPUs = cpus.Database; len(s.Run.CPUs) == 0 {
			s.Run.CPUs = cpus.Client
		}
	}
	placement, err := pt.setup.placement.over(stored)
	placement.Environment = pt.environmentOver(stored.Environment)
	s.Variation.Placement = &placement
	return whole, err
}

// findServer returns the program that is to run, and the placement that it has without the point's.
func (r *resolver) findServer(ctx context.Context, pt *point, s *experiment.Setup) (program installed.Program, stored server.Placement, err error) {
	f := pt.setup
	switch {
	case pt.server != nil && r.root != kernel.Live:
		return program, stored, errors.New("--root is another machine, and --server a server on this one; use --engine")
	case pt.server != nil:
		for _, name := range []string{"stock", "unsafe", "memory", "user"} {
			if pt.flags.Changed(name) {
				return program, stored, fmt.Errorf("%s is for a temporary server, which --engine makes", name)
			}
		}
		if program = pt.server.Program; f.directory != "" {
			program, err = installed.Find(ctx, program.Engine, f.directory, installed.Version{})
			s.Variation.Program = &program
		}
		return program, pt.server.Placement, err
	case pt.named || pt.engine.Embedded || (r.dryRun && r.plan.Goal == nil && !slices.Contains(server.Engines(), pt.Scheme)):
		if name := firstChanged(f.own); name != "" {
			return program, stored, unfit(fmt.Errorf("%s needs a server that dbdyno starts: name one with --server, or have --engine make one", strings.Replace(name, "set", "a setting", 1)))
		}
		return program, stored, nil
	default:
		// The trials have all else.
		f.stock, f.sources, f.placement = f.stock || pt.values["config"] != "", server.Sources{}, placementFlags{own: newFlags()}
		if program, err = r.findProgram(ctx, pt); err != nil {
			return program, stored, err
		}
		key := fmt.Sprint(program, program.Path, f.stock, f.unsafe, f.memory, f.account)
		if r.temporary[key] == nil { // only once, since suggestions follow the free disk space
			inputs := r.largest.inputs()
			f.program, f.root, inputs.Memory = &program, r.root, r.memory
			request, err := r.request(ctx, &f, pt.Scheme, inputs, os.TempDir())
			if err != nil {
				return program, stored, err
			}
			r.temporary[key] = &request
		}
		s.Temporary = r.temporary[key]
		return program, stored, nil
	}
}

// findProgram is for a temporary server. A dry run assumes a program that is not installed, or not in the version that it names.
func (r *resolver) findProgram(ctx context.Context, pt *point) (program installed.Program, err error) {
	key := [3]string{string(pt.Scheme), pt.setup.directory, pt.target.version}
	if program, known := r.programs[key]; known {
		return program, nil
	}
	version, _ := installed.ParseVersion(pt.target.version) // which is zero if none was given
	if !r.dryRun || pt.setup.directory != "" || !slices.Contains(server.Engines(), pt.Scheme) {
		program, err = findProgram(ctx, pt.Scheme, pt.setup.directory)
	} else if program, err = installed.Find(ctx, pt.Scheme, "", version); err != nil {
		if program, err = (installed.Program{Engine: pt.Scheme, Version: version}), nil; pt.Scheme != db.OceanBase {
			program.Version = cmp.Or(version, catalog.Nearest(pt.Scheme, version).Version)
		}
		r.say("note: " + strings.TrimSpace(program.String()) + " is assumed, since it is not installed here")
	}
	if err == nil {
		r.programs[key] = program
	}
	return program, err
}

// composeOnce spares each point the lint, which runs the server's program.
func (r *resolver) composeOnce(ctx context.Context, program installed.Program, sources server.Sources) (server.Settings, error) {
	key := fmt.Sprintf("%s %q %q %q", program, program.Path, sources.File, sources.Set)
	if _, known := r.composed[key]; !known && (sources.File != "" || len(sources.Set) > 0) {
		sources.Root = r.root
		settings, findings, err := server.Compose(ctx, program, sources)
		if err != nil {
			return nil, err
		}
		for _, found := range findings {
			r.say(found.String())
		}
		r.composed[key] = settings
	}
	return r.composed[key], nil
}

// place gives the database the cores and nodes that a point asks for.
func (r *resolver) place(pt *point, s *experiment.Setup) error {
	share := pt.share
	if share.Cores+share.Nodes == 0 {
		if pt.flags.Changed("frequency") {
			return errors.New("frequency goes with cores or nodes")
		}
		return nil
	}
	if s.Server == nil && s.Temporary == nil && !pt.engine.Embedded {
		return unfit(errors.New("cores and nodes need a server that dbdyno starts: name one with --server, or have --engine make one"))
	} else if pt.flags.Changed("cpus") {
		return errors.New("cpus, and cores or nodes: give the list or the count")
	}
	m, err := knob.Survey(r.root)
	if err != nil {
		return err
	}
	portion, err := share.Of(m, r.root)
	switch {
	case err != nil:
		return unfit(err)
	case r.plan.Fit && share.Cores > 0 && !pt.engine.Embedded && len(s.Run.CPUs) == 0 && !sparesClient(m.Online(), portion.CPUs):
		return unfit(errors.New("that leaves the client less than an eighth of the CPUs"))
	case len(portion.Changes) == 0:
	case !r.plan.MayChangeHost():
		portion.Changes, portion.Unheld = nil, []string{"the cache was not divided and the frequency not held, since that takes --change-host, and root"}
	case os.Geteuid() != 0 && !r.plan.ChangeHost && r.root == kernel.Live:
		portion.Changes, portion.Unheld = nil, []string{"the cache was not divided and the frequency not held, since only root can do that"}
	}
	for _, text := range portion.Unheld {
		r.note(compare.TopicPlacement, text)
	}
	if s.Host = append(portion.Changes, s.Host...); pt.engine.Embedded {
		s.Run.CPUs = portion.CPUs
		return nil
	}
	p := s.Variation.Placement
	if p.CPUs = portion.CPUs; len(portion.Nodes) > 0 && !pt.flags.Changed("numa-bind") && !pt.flags.Changed("numa-interleave") {
		p.Policy, p.Nodes = cmp.Or(p.Policy, server.Bind), portion.Nodes
	}
	if len(s.Run.CPUs) == 0 {
		s.Run.CPUs = r.clientCPUs
	}
	return nil
}

func (r *resolver) note(topic finding.Topic, text string) {
	if found := (finding.Finding{ID: topic, Severity: finding.Note, Message: text}); !slices.Contains(r.notes, found) {
		r.notes = append(r.notes, found)
		r.say("note: " + text)
	}
}
