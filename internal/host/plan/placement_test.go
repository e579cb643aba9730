package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

func TestAnyMachineIsDividedSoundly(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	made := 0
	for range 3000 {
		s := randomShape(random)
		m := s.machine()
		request := randomRequest(random, s, m.Cores)

		p, err := Make(m, request)
		if err != nil {
			// With a core to spare for each use, there is no reason to refuse.
			if request.IRQCPUs == nil && request.Cores == 0 && s.coresPerNode >= 4 && len(s.offline) == 0 {
				t.Fatalf("%+v on %+v: %v", request, s, err)
			}
			continue
		}
		made++

		err = errors.Join(
			checkEachCPU(m, request, p),
			checkPlacement(m, request, p),
			checkKnobs(m, request, p),
			checkReadsBack(p),
		)
		if err != nil {
			t.Fatalf("%+v on %+v: %v, in %+v", request, s, err, p)
		}
	}
	if made < 2000 {
		t.Errorf("only %d plans were made", made)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// oftenZero returns 0 half of the time, and otherwise a number up to most.
func oftenZero(random *rand.Rand, most int) int { return random.IntN(2) * random.IntN(most+1) }

func randomShape(random *rand.Rand) shape {
	s := shape{
		coresPerNode:     1 + random.IntN(12),
		threadsPerCore:   pick(random, 1, 2, 4),
		adjacentSiblings: pick(random, true, false),
		hugePageSize:     pick(random, 2*bytesize.MB, 512*bytesize.MB),
	}
	for range 1 + random.IntN(5) {
		s.nodes = s.nodes.Union(idset.Set{random.IntN(9)})
	}
	for range oftenZero(random, 6) {
		s.offline = s.offline.Union(idset.Set{1 + random.IntN(24)})
	}
	return s
}

func randomRequest(random *rand.Rand, s shape, cores int) Request {
	request := Request{
		Role:    pick(random, Server, Client, Both),
		NIC:     pick(random, "", "eth0"),
		Spread:  pick(random, "", AllNodes),
		Cores:   oftenZero(random, cores),
		Nodes:   s.nodes[:oftenZero(random, len(s.nodes))],
		Offline: pick(random, true, false),
	}
	if request.Role != Client {
		request.HugePages = bytesize.Size(oftenZero(random, 100)) * bytesize.GB
	}
	if pick(random, true, false) {
		request.IRQCPUs = new(random.IntN(9))
	}
	return request
}

func parts(p Placement) []idset.Set { return []idset.Set{p.Database, p.Interrupts, p.Client, p.Spare} }

// mainPart returns the CPUs that a request's Cores and Nodes limit.
func mainPart(request Request, p Placement) idset.Set {
	if request.Role == Client {
		return p.Client
	}
	return p.Database
}

func plannedHugePages(m *topology.Machine, p *Plan, node int) bytesize.Size {
	pages, _ := strconv.Atoi(plannedValue(p, knob.HugePagesKey(node, m.Memory.HugePageSize)))
	return bytesize.Size(pages) * m.Memory.HugePageSize
}

func checkEachCPU(m *topology.Machine, request Request, p *Plan) error {
	placement := p.Placement
	main := mainPart(request, placement)
	keepsToNIC := request.NIC != "" && request.Spread == ""
	for _, cpu := range m.CPUs {
		holdsCore := func(part idset.Set) bool { return len(cpu.Siblings.Minus(part)) == 0 }
		goesOffline := plannedValue(p, knob.Online.Key(fmt.Sprint("cpu", cpu.ID))) == "0"
		nodeHasDatabase := len(m.Node(cpu.Node).CPUs.Intersect(placement.Database)) > 0
		switch {
		case !slices.ContainsFunc(parts(placement), holdsCore):
			return errors.New("siblings are apart")
		case main.Has(cpu.ID) && len(request.Nodes) > 0 && !request.Nodes.Has(cpu.Node):
			return errors.New("a CPU is on a node that was not asked for")
		case placement.Interrupts.Has(cpu.ID) && keepsToNIC && cpu.Node != m.NICs[0].Node:
			return errors.New("an interrupt is away from its NIC")
		case goesOffline != (request.Offline && placement.Spare.Has(cpu.ID)):
			return errors.New("the wrong CPUs go offline")
		case plannedHugePages(m, p, cpu.Node) > 0 && !nodeHasDatabase:
			return errors.New("huge pages are away from the database")
		}
	}
	return nil
}

func checkPlacement(m *topology.Machine, request Request, p *Plan) error {
	placement := p.Placement
	main := mainPart(request, placement)
	placed := slices.Concat(parts(placement)...)
	slices.Sort(placed)
	hasClient := len(placement.Client) > 0
	hasDatabase := len(placement.Database) > 0
	interrupts := len(placement.Interrupts)

	switch {
	case !slices.Equal(placed, m.Online()):
		return errors.New("the online CPUs are not each in one part")
	case hasClient != (request.Role != Server) || hasDatabase != (request.Role != Client):
		return errors.New("the parts are not the role's")
	case request.Cores > 0 && m.CoresOf(main) != request.Cores:
		return errors.New("the number of cores is wrong")
	case request.IRQCPUs != nil && (interrupts < *request.IRQCPUs || interrupts > *request.IRQCPUs+3):
		return errors.New("the number of CPUs for interrupts is wrong")
	}
	return nil
}

func checkKnobs(m *topology.Machine, request Request, p *Plan) error {
	pinned, _ := idset.Parse(strings.ReplaceAll(plannedValue(p, "irq_affinity:eth0"), " ", ","))
	backlog := plannedValue(p, "net.core.somaxconn")
	var reserved bytesize.Size
	for _, node := range m.Nodes {
		reserved += plannedHugePages(m, p, node.ID)
	}

	switch {
	case request.NIC != "" && !slices.Equal(pinned, p.Placement.Interrupts):
		return errors.New("the interrupts are not on their CPUs")
	case request.NIC != "" && len(pinned) > 0 && p.Changes[0].Key != "service:irqbalance":
		return errors.New("irqbalance is not stopped first")
	case reserved < request.HugePages || reserved > request.HugePages*11/10+3*bytesize.GB:
		return errors.New("the huge pages do not match the cache")
	case backlog != "" && backlog != "99999":
		return errors.New("a limit is lowered")
	}
	return nil
}

func checkReadsBack(p *Plan) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	if !slices.Equal(parsed.Changes, p.Changes) {
		return errors.New("the changes differ after saving and reading")
	}
	return nil
}
