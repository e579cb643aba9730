package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Placement divides the online CPUs. The threads of a core always go together.
type Placement struct {
	Database   idset.Set `json:"database"`
	Interrupts idset.Set `json:"interrupts"`
	Client     idset.Set `json:"client"`
	Spare      idset.Set `json:"spare"`
}

// Used is all but the spare CPUs.
func (p Placement) Used() idset.Set { return p.Database.Union(p.Interrupts).Union(p.Client) }

// stock is the cores that are still free, by node, each in the order of their first CPUs.
type stock map[int][]idset.Set

func newStock(m *topology.Machine) stock {
	s, seen := stock{}, map[int]bool{}
	for _, cpu := range m.CPUs {
		core := slices.DeleteFunc(slices.Clone(cpu.Siblings), func(id int) bool { return seen[id] })
		if len(core) > 0 {
			s[cpu.Node] = append(s[cpu.Node], core)
		}
		for _, id := range core {
			seen[id] = true
		}
	}
	return s
}

func (s stock) nodes() idset.Set { return slices.Sorted(maps.Keys(s)) }

func (s stock) count(nodes idset.Set) (cores int) {
	for _, node := range nodes {
		cores += len(s[node])
	}
	return cores
}

// takeLast takes the last core of whichever of the nodes has most left, until it has enough or there is none.
// That leaves the nodes even, and their first CPUs, on which the kernel does its own work, to the database.
func (s stock) takeLast(nodes idset.Set, enough func(cpus, cores int) bool) (taken idset.Set) {
	for cores := 0; !enough(len(taken), cores) && s.count(nodes) > 0; cores++ {
		node := slices.MaxFunc(nodes, func(a, b int) int { return len(s[a]) - len(s[b]) })
		last := len(s[node]) - 1
		taken, s[node] = taken.Union(s[node][last]), s[node][:last]
	}
	return taken
}

// takeFirst takes cores from the start of the nodes: in turn from each, or from one until it has none.
func (s stock) takeFirst(nodes idset.Set, cores int, inTurn bool) (taken idset.Set) {
	for i := 0; cores > 0 && s.count(nodes) > 0; {
		node := nodes[i%len(nodes)]
		if len(s[node]) > 0 {
			taken, s[node], cores = taken.Union(s[node][0]), s[node][1:], cores-1
		}
		if inTurn || len(s[node]) == 0 {
			i++
		}
	}
	return taken
}

func (p *planner) place() error {
	free := newStock(p.m)
	all, nodes := free.nodes(), p.Nodes
	if missing := nodes.Minus(all); len(missing) > 0 {
		return fmt.Errorf("--nodes %s: the nodes with online CPUs are %s", nodes, all.Minus(idset.Set{topology.NoNode}))
	} else if len(nodes) == 0 {
		nodes = all
	}
	if p.ClientCores > 0 && p.Role != Both {
		return errors.New("--client-cores is for --role both; on a machine of its own, --cores limits the client")
	}
	if err := p.placeInterrupts(free, nodes); err != nil {
		return err
	}
	placeClient := func() {
		wanted := cmp.Or(p.ClientCores, max(p.m.Cores/8, 1))
		from := all.Minus(nodes)
		if free.count(from) == 0 || free.count(from) < p.ClientCores {
			from = all
		}
		if p.Role == Both && free.count(from) >= max(p.ClientCores, 1) {
			p.Placement.Client = free.takeLast(from, func(_, cores int) bool { return cores == wanted })
		}
	}
	if p.Cores == 0 {
		placeClient()
	}
	left := free.count(nodes)
	if left == 0 || p.Cores > left {
		return fmt.Errorf("the nodes %s have %d cores left beside %d CPUs for interrupts and the client, and %d are needed; ask for fewer",
			nodes.Minus(idset.Set{topology.NoNode}), left, len(p.Placement.Used()), max(p.Cores, 1))
	}
	main := free.takeFirst(nodes, cmp.Or(p.Cores, left), len(p.Nodes) > 0)
	if p.Cores > 0 {
		placeClient()
	}
	if p.Role == Both && len(p.Placement.Client) == 0 {
		return fmt.Errorf("too few of the %d cores are left for the client; give the database or the interrupts fewer, or use --role server", p.m.Cores)
	}
	if p.Role == Client {
		p.Placement.Client = main
	} else {
		p.Placement.Database = main
	}
	p.Placement.Spare = p.m.Online().Minus(p.Placement.Used())
	return nil
}

// findNICs takes the name of a NIC, or of a bond or a bridge for those in it.
func (p *planner) findNICs(name string) []topology.NIC {
	return slices.DeleteFunc(slices.Clone(p.m.NICs), func(nic topology.NIC) bool { return name == "" || (nic.Name != name && nic.Master != name) })
}

func (p *planner) chooseNICs() error {
	var names, up []string
	for _, nic := range p.m.NICs {
		if names = append(names, nic.Name); nic.Up {
			up = append(up, nic.Name)
		}
	}
	switch p.nics = p.findNICs(cmp.Or(p.NIC, p.m.Route)); {
	case p.NIC != "" && len(p.nics) == 0:
		return fmt.Errorf("--nic %s: the interfaces that have a device are [%s]", p.NIC, strings.Join(names, " "))
	case len(p.nics) == 0 && len(up) == 1:
		p.nics = p.findNICs(up[0])
	case len(p.nics) == 0:
		p.advisef("Name the NIC with --nic, so that its interrupts are moved to the CPUs that are kept for them.")
	}
	return nil
}

func (p *planner) placeInterrupts(free stock, nodes idset.Set) error {
	wanted := p.m.Cores / 10 * len(p.m.CPUs[0].Siblings)
	if p.m.Cores >= 4 {
		wanted = max(wanted, 1)
	}
	if p.IRQCPUs != nil {
		wanted = *p.IRQCPUs
	}
	if p.NIC == "" && ((p.IRQCPUs == nil && p.Spread == "") || wanted == 0) {
		return nil
	}
	if err := p.chooseNICs(); err != nil {
		return err
	}
	var own idset.Set
	for _, nic := range p.nics {
		own = own.Union(idset.Set{nic.Node}.Intersect(free.nodes()).Minus(idset.Set{topology.NoNode}))
	}
	switch {
	case p.Spread != AllNodes && len(own) > 0:
		nodes = own
	case p.Spread == Local && len(free) > 1:
		return errors.New("--irq-placement local: the NIC's node is not known, or has no online CPU; use spread")
	}
	if p.IRQCPUs == nil { // a default leaves a node half of its cores
		wanted = min(wanted, max(free.count(nodes)/2, 1))
	}
	p.Placement.Interrupts = free.takeLast(nodes, func(cpus, _ int) bool { return cpus >= wanted })
	switch got := len(p.Placement.Interrupts); {
	case got < wanted:
		return fmt.Errorf("--irq-cpus %d: the nodes %s have %d CPUs; ask for fewer, or for --irq-placement spread", wanted, nodes, got)
	case got > wanted && p.IRQCPUs != nil:
		p.advisef("The interrupts get %d CPUs and not %d, so that the threads of a core stay together.", got, wanted)
	}
	return nil
}

// nodesOf lists the nodes that some CPUs are on.
func (p *planner) nodesOf(cpus idset.Set) (nodes []topology.Node) {
	return slices.DeleteFunc(slices.Clone(p.m.Nodes), func(node topology.Node) bool { return len(node.CPUs.Intersect(cpus)) == 0 })
}
