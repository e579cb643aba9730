package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// pointFlags are all that one point of an experiment can have. A point's values are read as these flags are.
type pointFlags struct {
	verb
	setup      setupFlags
	hostPlan   string
	hostTuning experiment.HostTuning
	share      experiment.Share
}

func (f *pointFlags) register(a *app, command *cobra.Command) {
	f.verb = verb{standsAlone: true, load: &loadFlags{}, run: &runFlags{}}
	a.workloadCommand(command, &f.verb, nil)
	flags := command.Flags()
	f.run.register(command, workload.NoCheck)
	f.load.register(command)
	f.setup.register(flags)
	f.setup.placement.own.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.StringVar(&f.hostPlan, "host-plan", "", "apply the saved host plan in `FILE` for each trial")
	flagtype.Parsed(flags, &f.hostTuning, "host-tuning", "or these `GROUPS` of the plan for this machine, as in placement,huge-pages, or all", experiment.ParseHostTuning)
	flags.BoolVar(&f.share.Hold, "hold", true, "with cores or nodes, divide the cache and hold the frequency where the machine allows")
	flagtype.Parsed(flags, &f.share.Frequency, "frequency", "hold that at this `FREQUENCY` (default the base one)", plan.ParseHertz)
	for name, help := range map[string]string{"out": "the experiment's `DIR`; one that holds the same experiment is resumed (default a new one in ./dbdyno-results)",
		"replace": "load the tables anew: for each trial, unless the server is managed", "report-interval": "time between a trial's progress lines (default none)",
		"config": "try the settings in `FILE`, over the server's own", "bin-dir": "the `DIR` of the server's programs, or of another build of them",
		"engine": "make a temporary server of this kind, or for a dry run assume it"} {
		flags.Lookup(name).Usage = help
	}
	flags.Lookup("report-interval").DefValue = "0s"
}

// point is the values of one, as flags and the job that they make.
type point struct {
	pointFlags
	*job
	flags  *pflag.FlagSet
	values record.Values
	root   kernel.Root
}

var (
	leadingZero = regexp.MustCompile(`(^|\s)-?0\d`)
	errStars    = errors.New("the stars stand for a value that dbdyno did not store; put the value itself in their place")
)

// isKey reports whether a point can have a key.
func (pt *point) isKey(key string) bool {
	prefix, _, _ := strings.Cut(key, ".")
	return slices.Contains([]string{record.SetPrefix, record.EnvPrefix, record.HostPrefix}, prefix+".") ||
		pt.flags.Lookup(key) != nil ||
		slices.Contains([]string{record.Workload, record.Without, record.Cores, record.Nodes}, key)
}

// apply gives the point one of its values. The error of an unknown key leaves out the value, which may be a password.
func (pt *point) apply(key, value string) error {
	if slices.Contains([]string{"out", "overwrite", "json", "dry-run", "help", "root", "change-host"}, key) {
		return fmt.Errorf("%s: give that on the command line", key)
	}
	if !pt.isKey(key) {
		return fmt.Errorf("%s: there is no such key%s", key, pt.adviceFor(key))
	}
	if err := checkName(key, value); err != nil {
		return err
	}
	if value == "" || (value == "0" && slices.Contains(unsetByZero, key)) {
		return nil
	}
	if err := pt.set(key, value); err != nil {
		return fmt.Errorf("%s=%s: %w", key, record.PublicValue(key, value), err)
	}
	return nil
}

var variableName = regexp.MustCompile(`^\w+$`)

// checkName refuses an unknown knob, and a variable that is not NAME=VALUE. Its errors have no more than the name.
func checkName(key, value string) error {
	if name, isKnob := strings.CutPrefix(key, record.HostPrefix); isKnob {
		if _, err := knob.Open(kernel.Live, knob.Key(name)); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	name, isVariable := strings.CutPrefix(key, record.EnvPrefix)
	if isVariable && (!variableName.MatchString(name) || value == record.Bare) {
		return fmt.Errorf("%s: write a variable as NAME=VALUE, with only letters, digits and _ in its name", spelling.Name(key))
	}
	return nil
}

// unsetByZero is the keys whose flags have no 0, and for which 0 can only mean none.
var unsetByZero = []string{"rate", "partitions", "transactions", "fill-factor"}

func (pt *point) adviceFor(key string) string {
	if key == "password" {
		return "; keep the password in a file, and name that with password-file"
	}
	names := []string{record.Workload, record.Cores, record.Nodes}
	pt.flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return spelling.Hint(key, names) + "; a server's setting is set.NAME, and a host's knob host.KEY"
}

// set is for a key that the point can have.
func (pt *point) set(key, value string) (err error) {
	prefix, name, _ := strings.Cut(key, ".")
	switch prefix + "." {
	case record.SetPrefix, record.EnvPrefix:
		if name == "" {
			return fmt.Errorf("put the name in the key, as in %s.NAME", prefix)
		}
		if db.IsHidden(value) {
			return errStars
		}
		return pt.flags.Set(prefix, strings.TrimSuffix(name+"="+value, "="+record.Bare))
	case record.HostPrefix:
		k, err := knob.Open(kernel.Live, knob.Key(name))
		if err != nil {
			return err
		}
		if knob.Key(name).Kind() == knob.Sysctl && leadingZero.MatchString(value) {
			return errors.New("the kernel would read that as octal; leave out the zero before the number")
		}
		return k.Accepts(value)
	}
	switch flag := pt.flags.Lookup(key); {
	case key == record.Workload || key == record.Without || key == "password-file":
	case key == record.Cores || key == record.Nodes:
		count, err := strconv.Atoi(value)
		if *map[string]*int{record.Cores: &pt.share.Cores, record.Nodes: &pt.share.Nodes}[key] = count; err != nil || count < 1 {
			return errors.New("give a count from 1; cpus and numa-bind take lists")
		}
	case value == "all" && strings.HasPrefix(key, "numa-") && pt.root != kernel.Live:
		m, err := topology.ReadCPUs(pt.root)
		if err != nil {
			return err
		}
		return pt.flags.Set(key, m.MemoryNodes().String())
	case key == "client-cpus" && pt.root != kernel.Live: // where this machine's CPUs do not count
		pt.pointFlags.run.options.CPUs, err = parseClientCPUs(value)
	case key == "preload":
		for library := range strings.SplitSeq(value, ":") {
			err = errors.Join(err, pt.flags.Set(key, library))
		}
	default:
		err, flag.Changed = flag.Value.Set(value), true
	}
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return errors.New(adviceForNumber(pt.flags.Lookup(key), number))
	}
	return err
}
