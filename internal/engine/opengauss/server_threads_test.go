package opengauss

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/server"
)

// kunpengMachine has four nodes of 32 cores.
func kunpengMachine() *topology.Machine {
	machine := &topology.Machine{Architecture: "arm64", Nodes: make([]topology.Node, 4)}
	for id := range 128 {
		node := &machine.Nodes[id/32]
		node.ID = id / 32
		node.CPUs = append(node.CPUs, id)
		machine.CPUs = append(machine.CPUs, topology.CPU{ID: id, Node: node.ID, Core: id, Siblings: idset.Set{id}})
	}
	return machine
}

// placed is a placement on kunpengMachine, with the settings that are suggested for it.
type placed struct {
	placement *server.Placement
	settings  server.Settings
}

func placeOn(t *testing.T, list string, policy server.Policy) placed {
	t.Helper()
	cpus, err := idset.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	placement := &server.Placement{CPUs: cpus, Policy: policy}
	suggestions := suggest.For(suggest.Inputs{
		Engine:    Scheme,
		Version:   installed.Version{Major: 5},
		Memory:    512 * bytesize.GB,
		CPUs:      len(cpus),
		Terminals: 10,
		Threads:   serverDriver{}.Threads(placement, kunpengMachine()),
	})
	return placed{placement: placement, settings: server.Suggested(suggestions)}
}

const mostOfEachNode = "0-27,32-59,64-91,96-123"

func TestThreadsAreBoundToThePlacement(t *testing.T) {
	all := placeOn(t, mostOfEachNode, "").settings
	if got := all.Value("thread_pool_attr"); got != "333,4,(cpubind:1-27,32-59,64-91,96-123)" {
		t.Errorf("thread_pool_attr is %s", got)
	}
	if got := all.Value("numa_distribute_mode"); got != "all" {
		t.Errorf("numa_distribute_mode is %s without a policy", got)
	}
	interleaved := placeOn(t, mostOfEachNode, server.Interleave).settings
	if got := interleaved.Value("numa_distribute_mode"); got != "none" {
		t.Errorf("numa_distribute_mode is %s with a policy", got)
	}
}

func TestThreadsFollowThePlacement(t *testing.T) {
	all := placeOn(t, mostOfEachNode, "").settings
	oneNode := placeOn(t, "32-47", server.Bind).settings
	few := placeOn(t, "4-7", "").settings
	edited := append(slices.Clone(oneNode), server.NewSetting("thread_pool_attr", "20,1,(nobind)", ""))
	withoutPool := server.Settings{server.NewSetting("enable_thread_pool", "off", "")}

	cases := []struct {
		name string
		move server.ThreadMove
		want string
	}{
		{
			name: "to more CPUs",
			move: server.ThreadMove{Own: oneNode, Before: oneNode, After: all},
			want: "thread_pool_attr=333,4,(cpubind:1-27,32-59,64-91,96-123) numa_distribute_mode=all " +
				"xloginsert_locks=28 walwriter_cpu_bind=0 max_connections=333",
		},
		{
			name: "to few",
			move: server.ThreadMove{Own: all, Before: all, After: few},
			want: "enable_thread_pool=off numa_distribute_mode=none walwriter_cpu_bind=-1",
		},
		{name: "to the same", move: server.ThreadMove{Own: oneNode, Before: oneNode, After: oneNode}},
		{name: "edited", move: server.ThreadMove{Own: edited, Before: oneNode, After: all}},
		{name: "given", move: server.ThreadMove{Own: oneNode, Before: oneNode, After: all, Changes: withoutPool}},
		{name: "stock", move: server.ThreadMove{Before: few, After: all}},
	}
	var driver serverDriver
	for _, c := range cases {
		var moved []string
		for _, setting := range driver.MoveThreads(c.move) {
			moved = append(moved, setting.Key+"="+setting.Value)
		}
		if got := strings.Join(moved, " "); got != c.want {
			t.Errorf("%s: got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestThreadsMayNotLeaveThePlacement(t *testing.T) {
	whole := placeOn(t, mostOfEachNode, "")
	if err := checkThreadsStayPlaced(whole.placement, whole.settings); err != nil {
		t.Error(err)
	}

	oneNode := placeOn(t, "32-47", server.Bind).placement
	interleaved := placeOn(t, mostOfEachNode, server.Interleave).placement
	cases := []struct {
		placement *server.Placement
		settings  server.Settings
		want      string
	}{
		{placement: oneNode, settings: whole.settings, want: "thread_pool_attr names the CPUs 1-27,48-59,64-91,96-123"},
		{placement: oneNode, settings: whole.settings, want: "walwriter_cpu_bind names the CPUs 0,"},
		{placement: interleaved, settings: whole.settings, want: "whatever --numa-interleave"},
		{
			placement: &server.Placement{CPUs: idset.Set{0, 2}},
			settings:  server.Settings{server.NewSetting("enable_thread_pool", "on", "")},
			want:      "CPU 0 and not CPU 1",
		},
	}
	for _, c := range cases {
		err := checkThreadsStayPlaced(c.placement, c.settings)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want an error with %q, got %v", c.want, err)
		}
	}
}
