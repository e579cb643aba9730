package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

func rootFlag(flags *pflag.FlagSet, root *string) {
	flags.StringVar(root, "root", string(kernel.Live), "read sys and proc below `DIR`, a snapshot of another machine")
}

// planFlags say what to plan for.
type planFlags struct {
	plan.Request
	own          *pflag.FlagSet
	irqCPUs, pid int
	sysctl, root string
}

func (f *planFlags) register(command *cobra.Command) {
	flags := newFlags()
	f.own, f.Role, f.root = flags, plan.Server, string(kernel.Live)
	flagtype.Choose(flags, &f.Role, "role", "what the machine runs", plan.Server, plan.Client, plan.Both)
	flags.StringVar(&f.NIC, "nic", "", "the `INTERFACE` that carries the load")
	flagtype.Int(flags, &f.irqCPUs, "irq-cpus", 0, 0, idset.MaxID, "CPUs to keep for its interrupts (default with --nic a tenth)")
	flagtype.Choose(flags, &f.Spread, "irq-placement", "on the NIC's node if that is known, or over the nodes", plan.Local, plan.AllNodes)
	flagtype.Parsed(flags, &f.Nodes, "nodes", "the `LIST` of NUMA nodes for the database (default all)", idset.Parse)
	flagtype.Int(flags, &f.Cores, "cores", 0, 1, idset.MaxID, "the database's cores, each with all its threads (default the rest)")
	flagtype.Int(flags, &f.ClientCores, "client-cores", 0, 1, idset.MaxID, "the client's, with --role both (default an eighth)")
	flagtype.Int(flags, &f.pid, "pid", 0, 2, 1<<22, "move this running process, with its threads and children, to those CPUs")
	flagtype.Parsed(flags, &f.HugePages, "huge-pages", "reserve them for a page cache of this `SIZE`", bytesize.Parse)
	flags.BoolVar(&f.Gazelle, "gazelle", false, "reserve huge pages for Gazelle too, and mount a hugetlbfs")
	flags.BoolVar(&f.Hugetlbfs, "hugetlbfs", false, "mount a hugetlbfs")
	flags.BoolVar(&f.Tmpfs, "huge-tmpfs", false, "mount a tmpfs with huge pages, for the --run-from of a server")
	flags.StringVar(&f.sysctl, "sysctl", "", "also set those in your sysctl.conf `FILE`")
	flags.BoolVar(&f.Offline, "offline", false, "take the CPUs offline that are left over")
	flagtype.Parsed(flags, &f.Frequency, "frequency", "hold the cores at this `FREQUENCY`, as in 2.6GHz", plan.ParseHertz)
	flagtype.Parsed(flags, &f.UncoreFrequency, "uncore-frequency", "hold the uncore at this `FREQUENCY`", plan.ParseHertz)
	flags.BoolVar(&f.CacheShare, "cache-share", false, "cut the last-level cache down in proportion to the database's cores")
	flags.StringSliceVar(&f.Skip, "skip", nil, "leave alone the knobs with this `KEY`, or of this kind; repeatable")
	if command.Name() == "plan" {
		rootFlag(flags, &f.root)
	}
	command.Flags().AddFlagSet(flags)
}

func (a *app) planCommand() *cobra.Command {
	var f planFlags
	var out, export string
	command := &cobra.Command{
		Use:   "plan [PLAN]",
		Short: "Divide the CPUs and list the changes, or show a saved plan; this changes nothing",
		Example: "  dbdyno host plan --nic eth0 --irq-cpus 12 --irq-placement spread --huge-pages 200GB --out plan.json\n" +
			"  dbdyno host plan --cores 16 --offline --frequency 2.6GHz --cache-share",
		Args: cobra.MaximumNArgs(1),
	}
	f.register(command)
	command.Flags().StringVar(&out, "out", "", "save the plan in `FILE`, to edit or to apply")
	command.Flags().StringVar(&export, "export", "", "write a sysctl.d file and a systemd unit into `DIR`, to keep it over reboots")
	a.overwriteFlag(command.Flags())
	a.jsonFlag(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := a.obtainPlan(command, &f, args)
		if err != nil {
			return err
		}
		if err := a.checkPlanOutputs(out, export, p); err != nil {
			return err
		}
		if out != "" {
			if err := savePlan(out, p); err != nil {
				return err
			}
			a.advice = "Saved in " + out
		}
		if export != "" {
			if err := a.exportPlan(export, p); err != nil {
				return err
			}
		}
		return output(a, p, report.Plan(p))
	}
	return command
}

// exportedProgram is where an exported unit expects dbdyno.
const exportedProgram = "/usr/local/bin/dbdyno"

// checkPlanOutputs looks at every file that --out and --export name, before any is written.
func (a *app) checkPlanOutputs(out, export string, p *plan.Plan) error {
	var refusals problems
	if out != "" {
		refusals.add(a.mayReplace(out, plan.IsSaved))
	}
	if export != "" {
		files, err := p.Export(exportedProgram)
		refusals.add(err)
		own := slices.Concat(files, plan.ExportedIn(export, exportedProgram))
		isOwn := func(content []byte) bool {
			same := func(file plan.Exported) bool { return file.Text == string(content) }
			return plan.IsSaved(content) || slices.ContainsFunc(own, same)
		}
		for _, file := range files {
			refusals.add(a.mayReplace(filepath.Join(export, file.Name), isOwn))
		}
	}
	return errors.Join(refusals...)
}

func savePlan(path string, p *plan.Plan) error {
	var text bytes.Buffer
	return cmp.Or(result.Encode(&text, p), os.WriteFile(path, text.Bytes(), 0o666))
}

func (a *app) exportPlan(directory string, p *plan.Plan) error {
	files, err := p.Export(exportedProgram)
	if err = cmp.Or(err, os.MkdirAll(directory, 0o777)); err != nil {
		return err
	}
	advice := []string{a.advice,
		"To keep the plan over reboots, install dbdyno as " + exportedProgram + " on its machine, and there:"}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(directory, file.Name), []byte(file.Text), 0o666); err != nil {
			return err
		}
		advice = append(advice, fmt.Sprintf("  install -D -m 644 %s %s/%[1]s", file.Name, file.Directory))
	}
	a.advice = strings.TrimSpace(strings.Join(append(advice, "  systemctl enable dbdyno-host"), "\n"))
	return nil
}

// obtainPlan reads a saved plan, or makes one here or on the other machine.
func (a *app) obtainPlan(command *cobra.Command, f *planFlags, args []string) (*plan.Plan, error) {
	if len(args) > 0 {
		if err := spelling.PastedDash(args[0]); err != nil {
			return nil, usage.Mark(err)
		}
		if name := firstChanged(f.own); name != "" {
			return nil, usage.Mark(fmt.Errorf("--%s is for making a plan, and %s is one that was made; give one or the other", name, args[0]))
		}
		p, err := plan.Read(args[0])
		return p, usage.Mark(err)
	}
	if a.remote.Host == "" {
		p, err := a.makePlan(command.Context(), f)
		return p, usage.Mark(err)
	}
	forwarded, err := forwardFlags(command, f.own)
	if err != nil {
		return nil, usage.Mark(err)
	}
	return a.planThere(command.Context(), "plan", forwarded)
}

func (a *app) planThere(ctx context.Context, verb string, args []remote.Arg) (*plan.Plan, error) {
	var text strings.Builder
	if err := a.runThere(ctx, "host", verb, append([]remote.Arg{{Text: "--json"}}, args...), &text); err != nil {
		return nil, err
	}
	return plan.Parse(text.String())
}

func (a *app) makePlan(ctx context.Context, f *planFlags) (_ *plan.Plan, err error) {
	root, request := kernel.Root(f.root), f.Request
	if f.own.Changed("irq-cpus") {
		request.IRQCPUs = &f.irqCPUs
	}
	if f.pid != 0 {
		if request.Process, err = knob.AffinityKey(f.pid); err != nil || root != kernel.Live {
			return nil, fmt.Errorf("--pid: %w", cmp.Or(err, errors.New("a snapshot has no processes")))
		}
	}
	m, err := knob.Survey(root, request.Process)
	if err == nil && f.sysctl != "" {
		request.Sysctls, err = a.readSysctls(ctx, f.sysctl, m)
	}
	if err != nil {
		return nil, err
	}
	return plan.Make(m, request)
}

// readSysctls refuses a file in which lint finds an error. Of a key that is set twice, it takes the last value, as sysctl does.
func (a *app) readSysctls(ctx context.Context, path string, m *topology.Machine) (changes []plan.Change, err error) {
	file, err := conffile.Read(path, conffile.Sysctl)
	if err != nil {
		return nil, fmt.Errorf("--sysctl: %w", err)
	}
	found, err := lint.Check(ctx, []*conffile.File{file}, lint.Options{Machine: lint.Machine{Memory: m.Memory}})
	if err != nil {
		return nil, err
	}
	findings := slices.DeleteFunc(found.Findings, func(f conffile.Finding) bool { return f.Severity == finding.Note })
	a.printFindings(findings)
	if slices.ContainsFunc(findings.Errors(), func(f conffile.Finding) bool { return f.ID != lint.TopicDuplicate }) {
		return nil, fmt.Errorf("--sysctl: %s has the errors above", path)
	}
	for _, entry := range file.Entries {
		key := (&catalog.Catalog{Engine: catalog.Linux}).Resolve(entry.Key)
		changes = append(changes, plan.Change{Key: knob.Key(strings.Replace(key.Name, "*", cmp.Or(key.Scope, "*"), 1)), To: entry.Value,
			Why: fmt.Sprintf("from %s:%d", filepath.Base(path), entry.Line)})
	}
	return changes, nil
}

// parseCPUs reads a list of CPUs, or takes a part of the placement of a saved plan.
func parseCPUs(text, whose string, part func(plan.Placement) idset.Set) (idset.Set, error) {
	cpus, err := idset.Parse(text)
	if _, missing := os.Stat(text); err == nil || missing != nil {
		return cpus, err
	}
	p, err := plan.Read(text)
	if err != nil {
		return nil, err
	}
	if cpus = part(p.Placement); len(cpus) == 0 {
		return nil, fmt.Errorf("that plan gives the %s no CPUs; make one with another --role", whose)
	}
	return cpus, nil
}

func parseDatabaseCPUs(text string) (idset.Set, error) {
	return parseCPUs(text, "database", func(p plan.Placement) idset.Set { return p.Database })
}

func parseClientCPUs(text string) (idset.Set, error) {
	return parseCPUs(text, "client", func(p plan.Placement) idset.Set { return p.Client })
}
