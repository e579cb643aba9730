package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// kunpeng has four nodes of 32 cores.
func kunpeng() *topology.Machine {
	m := &topology.Machine{Architecture: "arm64", Nodes: make([]topology.Node, 4)}
	for id := range 128 {
		m.CPUs = append(m.CPUs, topology.CPU{ID: id, Node: id / 32, Core: id, Siblings: idset.Set{id}})
		m.Nodes[id/32].ID, m.Nodes[id/32].CPUs = id/32, append(m.Nodes[id/32].CPUs, id)
	}
	return m
}

func settingsOf(text string) (settings Settings) {
	for field := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(field, "=")
		settings = append(settings, setting(key, value, ""))
	}
	return settings
}

func (settings Settings) brief() (text string) {
	for _, s := range settings {
		text += s.Key + "=" + s.Value + " "
	}
	return strings.TrimSpace(text)
}

func TestThreadsFollowThePlacement(t *testing.T) {
	place := func(cpus string, policy Policy) (*Placement, Settings) {
		set, _ := idset.Parse(cpus)
		p := &Placement{CPUs: set, Policy: policy}
		return p, Suggested(suggest.For(suggest.Inputs{Engine: db.OpenGauss, Version: installed.Version{Major: 5}, Memory: 512 * bytesize.GB,
			CPUs: len(set), Terminals: 10, Threads: p.threads(kunpeng())}))
	}
	whole, all := place("0-27,32-59,64-91,96-123", "")
	node, one := place("32-47", Bind)
	_, few := place("4-7", "")
	spread, interleaved := place("0-27,32-59,64-91,96-123", Interleave)
	if got := fmt.Sprint(all.value("thread_pool_attr"), all.value("numa_distribute_mode"), interleaved.value("numa_distribute_mode")); got != "333,4,(cpubind:1-27,32-59,64-91,96-123)allnone" {
		t.Error("got", got)
	}
	for name, c := range map[string]struct {
		own, before, after, changes Settings
		want                        string
	}{
		"to more CPUs": {one, one, all, nil, "thread_pool_attr=333,4,(cpubind:1-27,32-59,64-91,96-123) numa_distribute_mode=all xloginsert_locks=28 walwriter_cpu_bind=0 max_connections=333"},
		"to few":       {all, all, few, nil, "enable_thread_pool=off numa_distribute_mode=none walwriter_cpu_bind=-1"},
		"to the same":  {one, one, one, nil, ""},
		"edited":       {append(one[:len(one):len(one)], setting("thread_pool_attr", "20,1,(nobind)", "")), one, all, nil, ""},
		"given":        {one, one, all, settingsOf("enable_thread_pool=off"), ""},
		"stock":        {nil, few, all, nil, ""},
	} {
		if got := moveThreads(c.own, c.before, c.after, c.changes).brief(); got != c.want {
			t.Errorf("%s: got %s\nwant %s", name, got, c.want)
		}
	}
	if err := whole.checkThreadPool(all); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		"thread_pool_attr names the CPUs 1-27,48-59,64-91,96-123": node.checkThreadPool(all), "walwriter_cpu_bind names the CPUs 0,": node.checkThreadPool(all),
		"whatever --numa-interleave": spread.checkThreadPool(all), "CPU 0 and not CPU 1": (&Placement{CPUs: idset.Set{0, 2}}).checkThreadPool(settingsOf("enable_thread_pool=on")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
