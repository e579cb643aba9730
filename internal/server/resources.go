package server

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Resources fills in what a server in this placement has of the machine, where the inputs leave it out.
// The directory is where the server's log will be.
func (p *Placement) Resources(inputs suggest.Inputs, directory string) suggest.Inputs {
	return p.ResourcesOn(kernel.Live, inputs, directory)
}

// ResourcesOn is Resources on the machine below a root. The disks of a machine's snapshot are not known.
func (p *Placement) ResourcesOn(root kernel.Root, inputs suggest.Inputs, directory string) suggest.Inputs {
	cpus := runtime.NumCPU()
	if machine, err := topology.Read(root); err == nil {
		if root != kernel.Live {
			cpus = len(machine.CPUs)
		}
		p.fillInFrom(machine, &inputs)
	}
	inputs.CPUs = cmp.Or(inputs.CPUs, len(p.CPUs), cpus)

	if absolute, err := resolve(directory); err == nil && root == kernel.Live {
		inputs.Disk, _ = kernel.FreeSpace(absolute) // which is 0 if it is not known
	}
	return inputs
}

// fillInFrom fills in the memory, the huge pages and the threads.
func (p *Placement) fillInFrom(machine *topology.Machine, inputs *suggest.Inputs) {
	var onNodes bytesize.Size
	for _, node := range p.Nodes {
		onNodes += machine.Node(node).Memory
	}
	memory := min(cmp.Or(onNodes, machine.Memory.Total), machine.Memory.Usable())
	inputs.Memory = cmp.Or(inputs.Memory, memory)

	if p.HugePages {
		pool := machine.Memory.HugePages.Of(machine.Memory.HugePageSize)
		inputs.HugePages = bytesize.Size(pool.Free) * pool.PageSize
	}
	if binder, ok := driverOf(inputs.Engine).(ThreadBinder); ok && inputs.Threads == nil {
		inputs.Threads = binder.Threads(p, machine)
	}
}

// ThreadMove is a change of placement, for a ThreadBinder.
type ThreadMove struct {
	// Own has the settings in the server's file, and Changes the settings that the user gives with the move.
	Own, Changes Settings
	// Before and After are the suggested settings for the old placement and for the new one.
	Before, After Settings
}

// withMovedThreads returns the settings that move the server's threads to another placement, and then the changes.
// Left on the old CPUs, the threads would pass every check and make no use of new ones.
func (s *Server) withMovedThreads(to *Placement, changes Settings) Settings {
	variation := Variation{Settings: changes, Placement: to}
	return variation.SettingsWithThreads(kernel.Live, s.Spec, s.OwnSettings)
}

// SettingsWithThreads returns the settings that move a server's threads to the variation's placement, and then the
// variation's own settings. The server is on the machine below a root.
func (v Variation) SettingsWithThreads(root kernel.Root, spec Spec, own func() Settings) Settings {
	binder, ok := driverOf(spec.Engine).(ThreadBinder)
	if !ok || v.Placement == nil {
		return v.Settings
	}
	suggestedFor := func(placement *Placement) Settings {
		inputs := suggest.Inputs{Engine: spec.Engine, Version: spec.Version}
		return Suggested(suggest.For(placement.ResourcesOn(root, inputs, spec.Origin)))
	}
	moved := binder.MoveThreads(ThreadMove{
		Own:     own(),
		Changes: v.Settings,
		Before:  suggestedFor(&spec.Placement),
		After:   suggestedFor(v.Placement),
	})
	return slices.Concat(moved, v.Settings)
}
