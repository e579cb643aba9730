package experiment

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// HostTuning is the groups to take from the plan for a machine that runs both the database and the client.
type HostTuning []string

// ParseHostTuning reads a list of groups, or the word all.
func ParseHostTuning(text string) (HostTuning, error) {
	all := HostTuning{placementGroup}
	for _, group := range knobGroups {
		if group.name != interruptsGroup { // no packet between the two passes a NIC
			all = append(all, group.name)
		}
	}
	if text == "all" {
		return all, nil
	}
	groups := HostTuning(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }))
	if len(groups) == 0 || slices.ContainsFunc(groups, func(name string) bool { return !slices.Contains(all, name) }) {
		return nil, fmt.Errorf("give all, or some of %s", strings.Join(all, ", "))
	}
	return groups, nil
}

// ReservesHugePages reports whether it has the group that does.
func (groups HostTuning) ReservesHugePages() bool { return slices.Contains(groups, hugePagesGroup) }

// Plan makes that plan, with huge pages for a page cache unless its size is 0.
func (groups HostTuning) Plan(m *topology.Machine, cache bytesize.Size) (plan.Plan, error) {
	if cache > 0 { // a small server's other buffers are more than the plan's tenth
		cache += cache/20 + 256*bytesize.MB
	}
	request, placed := plan.Request{Role: plan.Both, HugePages: cache}, slices.Contains(groups, placementGroup)
	if placed && m.Cores < 2 {
		return plan.Plan{}, errors.New("the machine has no core to spare for the client")
	} else if m.Cores < 2 {
		request.Role = plan.Server
	}
	p, err := plan.Make(m, request)
	if err != nil {
		return plan.Plan{}, err
	}
	if slices.ContainsFunc(p.Unavailable, func(missing plan.Missing) bool { return strings.HasPrefix(string(missing.Key), string(knob.HugePages)) }) {
		return plan.Plan{}, errors.New("the machine has no huge pages")
	}
	// The knobs that are right already count too, since the plan must not depend on what a killed trial left.
	own := plan.Plan{Changes: slices.DeleteFunc(slices.Concat(p.Changes, p.Unchanged), func(c plan.Change) bool { return !slices.Contains(groups, knobGroup(c.Key)) })}
	slices.SortFunc(own.Changes, func(a, b plan.Change) int { return strings.Compare(string(a.Key), string(b.Key)) })
	slices.SortStableFunc(own.Changes, func(a, b plan.Change) int { return knob.Compare(a.Key, b.Key) })
	if placed {
		own.Placement = p.Placement
	} else if len(own.Changes) == 0 {
		return own, fmt.Errorf("the machine has no knob of %s", strings.Join(groups, ", "))
	}
	return own, nil
}
