package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/experiment/trials"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// share is a part of a machine, as a point asks for it. A count of 0 sets no limit.
type share struct {
	cores, nodes int
	// hold gives the cores their share of the last-level cache, and one frequency: by default the base frequency.
	hold      bool
	frequency plan.Hertz
}

func (s share) isGiven() bool { return s.cores > 0 || s.nodes > 0 }

// allocation is what a share comes to on a machine.
type allocation struct {
	cpus, nodes idset.Set
	changes     []plan.Change
	// caveats say what could not be held.
	caveats []string
}

// allocate takes the first nodes, and cores from each of them in turn. Without nodes, it fills one after another.
func (s share) allocate(machine *topology.Machine, root kernel.Root) (allocation, error) {
	var nodesWithCPUs idset.Set
	for _, node := range machine.Nodes {
		if len(node.CPUs) > 0 {
			nodesWithCPUs = append(nodesWithCPUs, node.ID)
		}
	}
	nodeCount := max(len(nodesWithCPUs), 1)
	if s.nodes > nodeCount || s.cores > machine.Cores {
		return allocation{}, fmt.Errorf("the machine has %s, on %s",
			wording.Count(machine.Cores, "core"), wording.Count(nodeCount, "NUMA node"))
	}

	request := plan.Request{Cores: s.cores, CacheShare: s.hold, Frequency: s.frequency}
	if s.nodes > 0 && nodeCount > 1 {
		request.Nodes = nodesWithCPUs[:s.nodes]
	}
	if s.hold && s.frequency == 0 {
		request.Frequency = baseFrequency(machine, root)
	}
	made, err := plan.Make(machine, request)
	if err != nil && s.frequency == 0 { // cores of two kinds may have no frequency in common
		request.Frequency = 0
		made, err = plan.Make(machine, request)
	}
	if err != nil {
		return allocation{}, err
	}

	allocated := allocation{cpus: made.Placement.Database, nodes: request.Nodes.Intersect(machine.MemoryNodes())}
	if s.hold {
		allocated.changes = holdingChanges(made.Changes)
		allocated.caveats = holdingCaveats(made.Unavailable, request.Frequency != 0 && len(machine.Clocks) > 0)
	}
	return allocated, nil
}

// holdingChanges returns the changes that divide the cache or hold the frequency.
func holdingChanges(all []plan.Change) []plan.Change {
	var changes []plan.Change
	for _, change := range all {
		kind := change.Key.Kind()
		if kind == knob.CacheMask || kind == knob.Frequency || change.Key == knob.Mount.Key("resctrl") {
			changes = append(changes, change)
		}
	}
	return changes
}

func holdingCaveats(unavailable []plan.Missing, holdsFrequency bool) []string {
	var caveats []string
	isCacheMask := func(missing plan.Missing) bool { return missing.Key == knob.Key(knob.CacheMask) }
	if slices.ContainsFunc(unavailable, isCacheMask) {
		caveats = append(caveats, "the cache was not divided, since the machine has no resctrl, "+
			"so few cores had more of it each than many")
	}
	if !holdsFrequency {
		caveats = append(caveats, "the frequency was not held, since the kernel cannot give these cores one, "+
			"so few may have run faster than many")
	}
	return caveats
}

// baseFrequency returns the highest frequency that all cores can keep at once. Where the machine does not say, it
// returns the highest of all.
func baseFrequency(machine *topology.Machine, root kernel.Root) plan.Hertz {
	if len(machine.Clocks) == 0 {
		return 0
	}
	clock := machine.Clocks[0]
	nominalPath := fmt.Sprintf("%s/cpu%d/acpi_cppc/nominal_freq", topology.CPUDirectory, machine.CPUs[0].ID)
	nominal := 1000 * root.Int(nominalPath, 0)
	base := root.Int(topology.ClockDirectory(root, clock.Name)+"base_frequency", nominal)

	inRange := base >= clock.Min && base <= clock.Max
	switch {
	case inRange && (len(clock.Steps) == 0 || slices.Contains(clock.Steps, base)):
		return plan.Hertz(base)
	case len(clock.Steps) == 0:
		return plan.Hertz(clock.Max)
	default:
		return plan.Hertz(max(clock.Min, slices.Max(clock.Steps)))
	}
}

// applyShare gives the database the cores and nodes that a point asks for.
func (r *resolver) applyShare(p *point, setup *trials.Setup) error {
	if !p.share.isGiven() {
		if FrequencyOption.Given(p.Options) {
			return errors.New("frequency goes with cores or nodes")
		}
		return nil
	}
	allocated, err := r.allocateShare(p, setup)
	if err != nil {
		return err
	}
	for _, caveat := range allocated.caveats {
		r.note(compare.TopicPlacement, caveat)
	}

	setup.Host = append(allocated.changes, setup.Host...)
	if p.Engine.Embedded {
		setup.Run.CPUs = allocated.cpus
		return nil
	}
	placement := setup.Variation.Placement
	placement.CPUs = allocated.cpus
	if len(allocated.nodes) > 0 && !p.choosesNUMAPolicy() {
		placement.Policy = cmp.Or(placement.Policy, server.Bind)
		placement.Nodes = allocated.nodes
	}
	if len(setup.Run.CPUs) == 0 {
		setup.Run.CPUs = r.clientCPUs
	}
	return nil
}

// allocateShare leaves out the changes to the host that are not allowed, and has a caveat for them.
func (r *resolver) allocateShare(p *point, setup *trials.Setup) (allocation, error) {
	if !setup.StartsServer() && !p.Engine.Embedded {
		return allocation{}, unfit(spelling.Errorf("cores and nodes need a server that dbdyno starts: "+
			"name one with %v, or have %v make one", option.Server, option.Engine))
	}
	if option.CPUs.Given(p.Options) {
		return allocation{}, errors.New("cpus, and cores or nodes: give the list or the count")
	}
	machine, err := knob.Survey(r.root)
	if err != nil {
		return allocation{}, err
	}
	allocated, err := p.share.allocate(machine, r.root)
	if err != nil {
		return allocation{}, unfit(err)
	}

	clientNeedsCPUs := p.share.cores > 0 && !p.Engine.Embedded && len(setup.Run.CPUs) == 0
	if r.plan.Fit && clientNeedsCPUs && !leavesClientEnough(machine.Online(), allocated.cpus) {
		return allocation{}, unfit(errors.New("this point leaves the client less than an eighth of the CPUs"))
	}
	if reason := r.whyNotHold(); reason != "" && len(allocated.changes) > 0 {
		allocated.changes = nil
		allocated.caveats = []string{"the cache was not divided and the frequency not held, since " + reason}
	}
	return allocated, nil
}

// whyNotHold returns why a share goes without its changes to the host, or "" if it gets them.
func (r *resolver) whyNotHold() string {
	switch {
	case !r.plan.MayChangeHost():
		return "that takes --change-host, and root"
	case os.Geteuid() != 0 && !r.plan.ChangeHost && r.root == kernel.Live:
		return "only root can do that"
	default:
		return ""
	}
}

// leavesClientEnough reports whether an eighth of the CPUs is not taken.
func leavesClientEnough(online, taken idset.Set) bool {
	return 8*len(online.Minus(taken)) >= len(online)
}

// placeClient gives the client the same CPUs at all points with a share: the CPUs that none gives the database.
func (r *resolver) placeClient(setups []*trials.Setup) {
	var taken idset.Set
	for _, setup := range setups {
		taken = taken.Union(setup.Variation.Placement.CPUs)
	}
	if len(taken) == 0 {
		return
	}

	online := r.root.Set(topology.CPUDirectory + "/online")
	if !leavesClientEnough(online, taken) {
		r.note(compare.TopicPlacement, "too few CPUs were left over for the client, "+
			"so it shared the database's, and the more so at the points with many")
		return
	}
	r.clientCPUs = online.Minus(taken)
	for _, setup := range setups {
		setup.Run.CPUs = r.clientCPUs
	}
}

// leastBoundMemory returns the memory of the fewest nodes that a point binds the database to, or 0 if none does.
func (r *resolver) leastBoundMemory(points []*point) bytesize.Size {
	machine, err := topology.ReadCPUs(r.root)
	if err != nil {
		return 0
	}

	var least bytesize.Size
	for _, p := range points {
		if p.share.nodes == 0 || p.choosesNUMAPolicy() {
			continue
		}
		allocated, _ := share{nodes: p.share.nodes}.allocate(machine, r.root) // setUp reports a share that is too large
		var memory bytesize.Size
		for _, id := range allocated.nodes {
			memory += machine.Node(id).Memory
		}
		if memory > 0 && (least == 0 || memory < least) {
			least = min(memory, machine.Memory.Usable())
		}
	}
	return least
}
