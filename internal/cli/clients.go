package cli

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/fleet"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/result"
)

// clientFlags name the machines that do a verb's work in place of this one.
type clientFlags struct {
	hosts     []string
	job       fleet.Job
	selectors []string
	binary    string // for a verb that watches nothing, and so has no such flag yet

	all, pods *pflag.FlagSet
}

func (f *clientFlags) register(flags *pflag.FlagSet) {
	f.all, f.pods = newFlags(), newFlags()
	job := &f.job
	f.all.StringArrayVar(&f.hosts, "client-ssh", nil, "do a share of the work on `HOST`, through your own ssh; repeatable")
	flagtype.Int(f.all, &job.Count, "kubernetes", 0, 1, result.MaxShards, "do the work in N pods, through your own kubectl")
	f.pods.StringVar(&job.Image, "image", "", "the pods' `IMAGE`, which holds this dbdyno")
	f.pods.StringVar(&job.Context, "kube-context", "", "kubectl's context, by `NAME` (default its current one)")
	f.pods.StringVar(&job.Namespace, "namespace", "", "the pods' namespace, by `NAME` (default the context's)")
	f.pods.StringVar(&job.CPU, "pod-cpu", "1", "the CPUs that each pod requests, as a `QUANTITY`")
	f.pods.StringVar(&job.Memory, "pod-memory", "512Mi", "and the memory, as a `QUANTITY`")
	f.pods.StringArrayVar(&f.selectors, "node-selector", nil, "keep the pods to nodes with the label `KEY=VALUE`; repeatable")
	f.pods.StringArrayVar(&job.Tolerated, "tolerate", nil, "let them onto nodes with a taint of this `KEY`; repeatable")
	f.pods.StringArrayVar(&job.PullSecrets, "image-pull-secret", nil, "the Secret for the image's registry, by `NAME`; repeatable")
	f.pods.DurationVar(&job.Deadline, "job-deadline", 0, "when Kubernetes ends the Job (default an hour after a timed run's end, or else 24h)")
	f.all.AddFlagSet(f.pods)
	f.all.DurationVar(&job.StartWithin, "start-within", 5*time.Minute, "how long to wait for the last client machine or pod")
	f.all.DurationVar(&job.Lease, "client-timeout", 15*time.Second, "how long one may be silent, and how long it goes on without this process")
	if flags.Lookup("remote-binary") == nil {
		f.all.StringVar(&f.binary, "remote-binary", "", "dbdyno for the client machines' architecture, as a `FILE` here")
	}
	flags.AddFlagSet(f.all)
}

// clients is where a job's shards run, and what they are asked.
type clients struct {
	fleet.Plan
	loads, runs bool
	// flags repeats the choice of them.
	flags given
}

// resolve is for a job that is otherwise complete. typed is the flags before a props file added to them.
func (f *clientFlags) resolve(p *problems, flags *pflag.FlagSet, v *verb, j *job, verbName string, typed given) {
	count := len(f.hosts) + f.job.Count
	switch name := firstChanged(f.pods); {
	case len(f.hosts) > 0 && f.job.Count > 0:
		p.addf("--client-ssh and --kubernetes: choose one")
		return
	case name != "" && f.job.Count == 0:
		p.addf("--%s needs --kubernetes N", name)
	case count == 0 && firstChanged(f.all) != "":
		p.addf("--%s needs --client-ssh HOST or --kubernetes N", firstChanged(f.all))
	}
	if count == 0 {
		return
	}
	chosen := map[bool]string{true: "--client-ssh", false: "--kubernetes"}[len(f.hosts) > 0]
	f.check(p, flags, chosen)
	checkReachable(p, j, chosen)
	if v.run != nil { // as each shard will
		var own problems
		whole := *j
		whole.server, whole.waits = nil, false
		if takeShare(&own, flags, v, &whole, result.Part{Index: 1, Count: count}); errors.Join(own...) != nil {
			p.add(errors.New(regexp.MustCompile(`--shard 1/\d+`).ReplaceAllString(errors.Join(own...).Error(), chosen)))
		}
	}
	if errors.Join(*p...) != nil {
		return
	}
	c := &clients{loads: v.load != nil, runs: v.run != nil, flags: givenFlags(f.all)}
	c.StartWithin, c.Lease = f.job.StartWithin, f.job.Lease
	password, err := pack(&c.Request, j, verbName, flags, f.forwarded(typed))
	if p.add(err); len(f.hosts) > 0 {
		c.Request.Password = []byte(password)
		c.Transport = fleet.NewMachines(f.hosts, flags.Lookup("remote-binary").Value.String(), c.Lease)
	} else {
		f.job.Deadline = f.deadline(p, flags, v, j)
		f.job.Password, f.job.Description = password, "dbdyno "+strings.Join(c.Request.Args, " ")
		c.Transport = fleet.NewCluster(f.job)
	}
	j.clients = c
}

var (
	quantity = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)(m|[kMGTPE]|[KMGTPE]i)?$`)
	dnsLabel = regexp.MustCompile(`^([a-z\d]([-a-z\d]{0,61}[a-z\d])?)?$`)
)

func (f *clientFlags) check(p *problems, flags *pflag.FlagSet, chosen string) {
	job := &f.job
	for _, name := range []string{"shard", "start-at", "clock-ahead"} {
		if flags.Changed(name) {
			p.addf("--%s with %s, which numbers and starts the shards itself", name, chosen)
		}
	}
	for _, host := range f.hosts {
		p.add(remote.CheckHost("--client-ssh", host))
	}
	if len(f.hosts) > result.MaxShards {
		p.addf("--client-ssh: give at most %d", result.MaxShards)
	}
	if job.StartWithin < time.Second || job.StartWithin > 24*time.Hour {
		p.addf("--start-within %v: give a time from 1s to 24h", job.StartWithin)
	}
	if job.Lease < 3*time.Second || job.Lease > time.Hour {
		p.addf("--client-timeout %v: give a time from 3s to 1h", job.Lease)
	}
	if job.Count == 0 {
		return
	}
	if f.binary != "" {
		p.addf("--remote-binary is for --client-ssh; a pod has the dbdyno of its --image")
	}
	if len(strings.Fields(job.Image)) != 1 || strings.TrimSpace(job.Image) != job.Image {
		p.addf("--kubernetes needs --image IMAGE, without blanks; dbdyno's Dockerfile builds one")
	}
	if !dnsLabel.MatchString(job.Namespace) {
		p.addf("--namespace %q: a name has up to 63 small letters, digits and hyphens", job.Namespace)
	}
	if !quantity.MatchString(job.CPU) {
		p.addf("--pod-cpu %q: give a number of CPUs, as in 2 or 500m", job.CPU)
	}
	if !quantity.MatchString(job.Memory) || !strings.ContainsAny(job.Memory, "kKMGTPE") {
		p.addf("--pod-memory %q: give an amount as Kubernetes writes it, as in 512Mi or 2Gi", job.Memory)
	}
	job.NodeSelector = map[string]string{}
	for _, selector := range f.selectors {
		key, value, found := strings.Cut(selector, "=")
		if _, twice := job.NodeSelector[key]; !found || key == "" || twice {
			p.addf("--node-selector %q: give KEY=VALUE, and each key once", selector)
		}
		job.NodeSelector[key] = value
	}
	for name, values := range map[string][]string{"tolerate": job.Tolerated, "image-pull-secret": job.PullSecrets} {
		if slices.Contains(values, "") { // an empty key would tolerate every taint
			p.addf("--%s: give a name", name)
		}
	}
}

// deadline is the Job's. It is only for pods that neither end nor notice that the controller has gone.
func (f *clientFlags) deadline(p *problems, flags *pflag.FlagSet, v *verb, j *job) time.Duration {
	least := j.run.Warmup + j.run.Duration
	switch given := f.job.Deadline; {
	case flags.Changed("job-deadline") && (given <= least || given > 3*measure.LongestRun):
		p.addf("--job-deadline %v: give a time above %v, which the work takes at least, and up to three years", given, least)
		return 0
	case given > 0:
		return given
	case v.load == nil && j.run.Duration > 0:
		return f.job.StartWithin + least + time.Hour
	default:
		return f.job.StartWithin + least + 24*time.Hour
	}
}

// keptHere is the flags that the controller acts on, apart from those that choose the clients.
var keptHere = strings.Fields("db server password-file engine engine-version dry-run json out report-interval metrics-addr ssh sudo remote-binary waits")

// forwarded is the flags that each shard gets: all that are not known to be the controller's.
func (f *clientFlags) forwarded(typed given) given {
	flags := maps.Clone(typed)
	maps.DeleteFunc(flags, func(name string, _ []string) bool {
		return f.all.Lookup(name) != nil || slices.Contains(keptHere, name)
	})
	return flags
}

// checkReachable refuses a database that only this machine can reach.
func checkReachable(p *problems, j *job, chosen string) {
	switch {
	case !j.named && j.dryRun:
	case !j.named:
		p.addf("%s needs a server that the clients can reach, named with --db; a temporary database is only for this machine", chosen)
	case j.Scheme == db.SQLite:
		p.addf("%s needs a server: SQLite runs inside one dbdyno, and other machines cannot share its file", chosen)
	case j.server != nil && slices.ContainsFunc(j.Hosts, isLocal):
		p.addf("%s with --server: it listens on %s, which does not lead to it from another machine; create it with --listen and this machine's address,"+
			" or give --db with a URL that the clients can use", chosen, j.server.Listen)
	}
}

// isLocal reports whether a host means whatever machine one is on.
func isLocal(host db.Host) bool {
	address, _ := netip.ParseAddr(host.Name)
	return host.Name == "" || host.IsSocket() || strings.EqualFold(host.Name, "localhost") || address.IsLoopback()
}
