package server

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

var boundCPUs = regexp.MustCompile(`(?i)\((?:cpubind|numabind):([\d,-]+)\)`)

// logWriterKeys is the names that the CPU of the log writer has had.
var logWriterKeys = []string{"wal_writer_cpu", "walwriter_cpu_bind"}

// threads is nil for a server that may run anywhere, whose threads are then not bound either.
func (p *Placement) threads(machine *topology.Machine) *plan.Threads {
	if len(p.CPUs) == 0 || len(p.CPUs.Minus(machine.Online())) > 0 {
		return nil
	}
	threads := plan.ThreadsOn(machine, p.CPUs)
	if p.Policy != "" { // which the server would override
		threads.Nodes = 0
	}
	return &threads
}

// follow returns the settings that move openGauss's threads to another placement, before the given changes. Left on
// the old CPUs, they would pass every check and make no use of new ones.
func (s *Server) follow(to *Placement, changes Settings) Settings {
	return Variation{Settings: changes, Placement: to}.Followed(kernel.Live, s.Spec, s.OwnSettings)
}

// Followed is a variation's settings as a start would follow them, for a server on the machine below a root.
func (v Variation) Followed(root kernel.Root, s Spec, own func() Settings) Settings {
	if s.Engine != db.OpenGauss || v.Placement == nil {
		return v.Settings
	}
	suggested := func(p *Placement) Settings {
		return Suggested(suggest.For(p.ResourcesOn(root, suggest.Inputs{Engine: s.Engine, Version: s.Version}, s.Origin)))
	}
	return slices.Concat(moveThreads(own(), suggested(&s.Placement), suggested(v.Placement), v.Settings), v.Settings)
}

// moveThreads replaces the suggestions for one placement with those for another. If the user has chosen any, all stay.
func moveThreads(own, before, after, changes Settings) (moved Settings) {
	unbound := map[string]string{"wal_writer_cpu": "-1", "walwriter_cpu_bind": "-1", "numa_distribute_mode": "none"}
	for _, key := range append([]string{"enable_thread_pool", "thread_pool_attr", "numa_distribute_mode", "xloginsert_locks"}, logWriterKeys...) {
		now, was, next := cmp.Or(own.value(key), unbound[key]), cmp.Or(before.value(key), unbound[key]), cmp.Or(after.value(key), unbound[key])
		if changes.value(key) != "" || (was != "" && now != was) {
			return nil
		}
		if next != "" && next != now {
			moved = append(moved, setting(key, next, "follows the server's placement"))
		}
	}
	size, _, _ := strings.Cut(moved.value("thread_pool_attr"), ",")
	threads, _ := strconv.Atoi(size)
	if most, _ := strconv.Atoi(own.value("max_connections")); threads > most && changes.value("max_connections") == "" {
		moved = append(moved, setting("max_connections", size, "the pool may not have more threads than this"))
	}
	return moved
}

// checkThreadPool finds the settings with which openGauss would leave its placement.
func (p *Placement) checkThreadPool(settings Settings) error {
	var errs []error
	within := func(key, list string) {
		if cpus, err := idset.Parse(list); err == nil && len(p.CPUs) > 0 && len(cpus.Minus(p.CPUs)) > 0 {
			errs = append(errs, fmt.Errorf("%s names the CPUs %s, which --cpus %s leaves out; change one of the two", key, cpus.Minus(p.CPUs), p.CPUs))
		}
	}
	for _, key := range logWriterKeys {
		within(key, settings.value(key))
	}
	if strings.EqualFold(settings.value("numa_distribute_mode"), "all") && p.Policy != "" {
		errs = append(errs, fmt.Errorf("numa_distribute_mode = all has openGauss place its memory itself, whatever --numa-%s says; leave one of the two out", p.Policy))
	}
	if pooled, _ := flagtype.ParseSwitch(settings.value("enable_thread_pool")); pooled {
		if match := boundCPUs.FindStringSubmatch(strings.ReplaceAll(settings.value("thread_pool_attr"), " ", "")); match != nil {
			within("thread_pool_attr", match[1])
		}
		if p.CPUs.Has(0) && !p.CPUs.Has(1) {
			errs = append(errs, fmt.Errorf("--cpus %s: with its thread pool, openGauss takes all CPUs when it has CPU 0 and not CPU 1; "+
				"give it both or neither, or set enable_thread_pool=off", p.CPUs))
		}
	}
	return errors.Join(errs...)
}
