// Package plan works out how to tune a machine. A plan is a pure function of what was read of the machine and of
// what was asked for; package journal applies it.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Format is the version of a saved plan.
const Format = 1

// Role is what a machine runs.
type Role string

// The roles.
const (
	Server Role = "server"
	Client Role = "client"
	Both   Role = "both"
)

// Spread is where network interrupts go.
type Spread string

// The places for interrupts.
const (
	Local    Spread = "local"  // on the NIC's node
	AllNodes Spread = "spread" // over the nodes in use
)

// Request is what to plan for. The zero Request is a database server with all of its CPUs.
type Request struct {
	Role Role
	NIC  string
	// IRQCPUs is by default a tenth of the CPUs if a NIC is named, and otherwise none.
	IRQCPUs *int
	Spread  Spread
	// Nodes and Cores limit the database, or on a client's machine the client.
	Nodes       idset.Set
	Cores       int
	ClientCores int
	// HugePages is the size of the database's page cache, to be kept in huge pages.
	HugePages                  bytesize.Size
	Gazelle, Hugetlbfs, Tmpfs  bool
	Offline, CacheShare        bool
	Frequency, UncoreFrequency Hertz
	Process                    knob.Key // the affinity of a running database
	// Skip is the keys, or the kinds, of knobs to leave alone.
	Skip []string
	// Sysctls is the user's own, which stand in place of the planned ones. Their From is not set.
	Sysctls []Change
}

// Change is one knob's.
type Change struct {
	Key  knob.Key `json:"key"`
	From string   `json:"from"`
	To   string   `json:"to"`
	Why  string   `json:"why"`
}

// Missing is a knob that the plan would have set.
type Missing struct {
	Key knob.Key `json:"key"`
	Why string   `json:"why"`
}

// Plan is a plan. Only its changes are applied.
type Plan struct {
	Format    int       `json:"format"`
	Host      string    `json:"host"`
	Placement Placement `json:"placement"`
	Changes   []Change  `json:"changes"`
	// Unchanged is the knobs that have their values already.
	Unchanged   []Change  `json:"unchanged"`
	Unavailable []Missing `json:"unavailable"`
	// Advice is what dbdyno will not do itself.
	Advice []string `json:"advice"`
	// Derived is nil if no database is placed.
	Derived *Derived `json:"derived,omitempty"`
}

type planner struct {
	Request
	*Plan
	m    *topology.Machine
	nics []topology.NIC // whose interrupts are placed
	errs []error
}

// Make plans. It fails if the machine cannot have what is asked for.
func Make(m *topology.Machine, request Request) (*Plan, error) {
	request.Role = cmp.Or(request.Role, Server)
	p := &planner{Request: request, m: m, Plan: &Plan{Format: Format, Host: m.Name, Changes: []Change{}, Unchanged: []Change{}, Unavailable: []Missing{}, Advice: []string{}}}
	if err := p.place(); err != nil {
		return nil, err
	}
	p.derive()
	p.kernel()
	p.hugePages()
	p.disks()
	p.network()
	p.cpus()
	p.cache()
	p.ownSysctls()
	p.skip()
	p.advise()
	slices.SortStableFunc(p.Changes, func(a, b Change) int { return knob.Compare(a.Key, b.Key) })
	if err := errors.Join(p.errs...); err != nil {
		return nil, err
	}
	return p.Plan, nil
}

func (p *planner) skip() {
	all := slices.Concat(p.Changes, p.Unchanged)
	for _, name := range p.Skip {
		found := false
		for _, change := range all {
			if strings.HasPrefix(string(change.Key)+":", name+":") || string(change.Key.Kind()) == name {
				p.forget(change.Key)
				found = true
			}
		}
		if !found {
			p.advisef("--skip %s matches nothing in this plan.", name)
		}
	}
}

func (p *planner) value(key knob.Key) (value string, has bool) {
	value, has = p.m.Knobs[string(key)]
	return value, has
}

// set plans a knob's value, in place of any that was planned before.
func (p *planner) set(key knob.Key, to, why string, args ...any) {
	p.forget(key)
	from, has := p.value(key)
	switch change := (Change{key, from, to, fmt.Sprintf(why, args...)}); {
	case !has:
		p.lack(key, "this machine does not have it")
	case from == to:
		p.Unchanged = append(p.Unchanged, change)
	default:
		p.Changes = append(p.Changes, change)
	}
}

func (p *planner) forget(key knob.Key) {
	isIt := func(c Change) bool { return c.Key == key }
	p.Changes, p.Unchanged = slices.DeleteFunc(p.Changes, isIt), slices.DeleteFunc(p.Unchanged, isIt)
	p.Unavailable = slices.DeleteFunc(p.Unavailable, func(m Missing) bool { return m.Key == key })
}

func (p *planner) lack(key knob.Key, why string) {
	p.Unavailable = append(p.Unavailable, Missing{key, why})
}

func (p *planner) advisef(format string, args ...any) {
	p.Advice = append(p.Advice, fmt.Sprintf(format, args...))
}

func (p *planner) failf(format string, args ...any) {
	p.errs = append(p.errs, fmt.Errorf(format, args...))
}

// Due is the changes whose knobs do not have their new values yet.
func (p *Plan) Due() []Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return c.From == c.To })
}
