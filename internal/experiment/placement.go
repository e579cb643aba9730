package experiment

import (
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
)

// Share is a part of a machine, as a point asks for it. A count of 0 sets no limit.
type Share struct {
	Cores, Nodes int
	// Hold gives the cores their share of the last-level cache, and one frequency: by default the base one.
	Hold      bool
	Frequency plan.Hertz
}

// Portion is what a share comes to.
type Portion struct {
	CPUs, Nodes idset.Set
	Changes     []plan.Change
	// Unheld says what the machine does not let dbdyno hold.
	Unheld []string
}

// Of takes the first nodes, and cores from each of them in turn. Without nodes, it fills one after another.
func (s Share) Of(m *topology.Machine, root kernel.Root) (Portion, error) {
	var nodes idset.Set
	for _, node := range m.Nodes {
		if len(node.CPUs) > 0 {
			nodes = append(nodes, node.ID)
		}
	}
	if s.Nodes > max(len(nodes), 1) || s.Cores > m.Cores {
		return Portion{}, fmt.Errorf("the machine has %s, on %s", report.Count(m.Cores, "core"), report.Count(max(len(nodes), 1), "NUMA node"))
	}
	request := plan.Request{Cores: s.Cores, CacheShare: s.Hold, Frequency: s.Frequency}
	if s.Nodes > 0 && len(nodes) > 1 {
		request.Nodes = nodes[:s.Nodes]
	}
	if s.Hold && s.Frequency == 0 {
		request.Frequency = baseFrequency(m, root)
	}
	p, err := plan.Make(m, request)
	if err != nil && s.Frequency == 0 { // as on cores of two kinds
		request.Frequency = 0
		p, err = plan.Make(m, request)
	}
	if err != nil {
		return Portion{}, err
	}
	portion := Portion{CPUs: p.Placement.Database, Nodes: request.Nodes.Intersect(m.MemoryNodes())}
	if !s.Hold {
		return portion, nil
	}
	for _, change := range p.Changes {
		if kind := change.Key.Kind(); kind == knob.CacheMask || kind == knob.Frequency || change.Key == knob.Mount.Key("resctrl") {
			portion.Changes = append(portion.Changes, change)
		}
	}
	if slices.ContainsFunc(p.Unavailable, func(missing plan.Missing) bool { return missing.Key == knob.Key(knob.CacheMask) }) {
		portion.Unheld = append(portion.Unheld, "the cache was not divided, since the machine has no resctrl, so few cores had more of it each than many")
	}
	if request.Frequency == 0 || len(m.Clocks) == 0 {
		portion.Unheld = append(portion.Unheld, "the frequency was not held, since the kernel cannot give these cores one, so few may have run faster than many")
	}
	return portion, nil
}

// baseFrequency is the highest that all cores can keep at once, or the highest of all where the machine does not say.
func baseFrequency(m *topology.Machine, root kernel.Root) plan.Hertz {
	if len(m.Clocks) == 0 {
		return 0
	}
	clock := m.Clocks[0]
	nominal := 1000 * root.Int(fmt.Sprintf("%s/cpu%d/acpi_cppc/nominal_freq", topology.CPUDirectory, m.CPUs[0].ID), 0)
	base := root.Int(topology.ClockDirectory(root, clock.Name)+"base_frequency", nominal)
	if base < clock.Min || base > clock.Max || (len(clock.Steps) > 0 && !slices.Contains(clock.Steps, base)) {
		base = slices.Max(append([]int{clock.Min}, clock.Steps...))
		if len(clock.Steps) == 0 {
			base = clock.Max
		}
	}
	return plan.Hertz(base)
}
