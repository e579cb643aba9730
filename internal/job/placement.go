package job

import (
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// Placement returns a server's placement with the options of PlacementGroup in place of its own parts.
// An empty value takes a part away. The root is that of the machine that the server runs on.
func Placement(values option.Values, placement server.Placement, root kernel.Root) (server.Placement, error) {
	if err := placeMemory(&placement, values, root); err != nil {
		return placement, err
	}
	if option.CPUs.Given(values) {
		cpus, err := ParseCPUs(option.CPUs.Option, option.CPUs.Get(values))
		if err != nil {
			return placement, usage.Mark(err)
		}
		placement.CPUs = cpus
	}
	if option.LockedMemory.Given(values) {
		limit := option.LockedMemory.Get(values)
		placement.LockedMemory = limit.Size
		if limit.Unlimited {
			placement.LockedMemory = server.Unlimited
		}
	}
	placement.OpenFiles = option.OpenFiles.Or(values, placement.OpenFiles)
	placement.HugePages = option.HugePages.Or(values, placement.HugePages)
	placement.RunFrom = option.RunFrom.Or(values, placement.RunFrom)
	placement.Environment = listOr(option.Env, values, placement.Environment)
	placement.Preload = listOr(option.Preload, values, placement.Preload)
	return placement, nil
}

// listOr returns the values of a list if it is given, and otherwise the stored ones. One empty value is an empty list.
func listOr(list option.Of[string], values option.Values, stored []string) []string {
	if !list.Given(values) {
		return stored
	}
	given := list.All(values)
	if len(given) == 1 && given[0] == "" {
		return nil
	}
	return given
}

// placeMemory gives a placement the NUMA policy that the options ask for.
func placeMemory(placement *server.Placement, values option.Values, root kernel.Root) error {
	bound, err := nodesOf(option.NUMABind.Get(values), root)
	if err != nil {
		return err
	}
	interleaved, err := nodesOf(option.NUMAInterleave.Get(values), root)
	if err != nil {
		return err
	}
	emptiesBind := option.NUMABind.Given(values) && placement.Policy == server.Bind
	emptiesInterleave := option.NUMAInterleave.Given(values) && placement.Policy == server.Interleave
	switch {
	case len(bound) > 0 && len(interleaved) > 0:
		return usage.Errorf("%v and %v: memory has one policy", option.NUMABind, option.NUMAInterleave)
	case len(bound) > 0:
		placement.Policy, placement.Nodes = server.Bind, bound
	case len(interleaved) > 0:
		placement.Policy, placement.Nodes = server.Interleave, interleaved
	case emptiesBind || emptiesInterleave:
		placement.Policy, placement.Nodes = "", nil
	}
	return nil
}

func nodesOf(nodes option.Nodes, root kernel.Root) (idset.Set, error) {
	if !nodes.All {
		return nodes.List, nil
	}
	machine, err := topology.ReadCPUs(root)
	if err != nil {
		return nil, err
	}
	return machine.MemoryNodes(), nil
}
