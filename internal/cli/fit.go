package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
)

// unfitError is why a point that has no mistake cannot be run here. A plan that is to fit leaves such a point out.
type unfitError struct{ error }

func (e unfitError) Unwrap() error { return e.error }

func unfit(err error) error {
	if err == nil {
		return nil
	}
	return unfitError{err}
}

// size works out the formulas of the plan.
func (r *resolver) size() error {
	if !experiment.HasFormulas(r.plan) {
		return nil
	}
	m, err := topology.ReadCPUs(r.root)
	if err != nil {
		return fmt.Errorf("the plan has counts that follow from the machine, but %w; give them as numbers", err)
	}
	if r.plan, err = experiment.Size(r.plan, m); err != nil {
		return err
	}
	text := fmt.Sprintf("the plan was sized for %s, %s and %s of memory", report.Count(len(m.CPUs), "CPU"), report.Count(max(len(m.Nodes), 1), "NUMA node"), m.Memory.Usable())
	if r.plan.Options["db"] != "" {
		text += "; if the database is on another machine, give the sizes for that"
	}
	r.note(compare.TopicFit, text)
	return nil
}

// boundMemory is that of the fewest nodes that a point binds the database to, or 0 if none does.
func (r *resolver) boundMemory(points []*point) (least bytesize.Size) {
	m, err := topology.ReadCPUs(r.root)
	for i := 0; err == nil && i < len(points); i++ {
		if points[i].flags.Changed("numa-bind") || points[i].flags.Changed("numa-interleave") {
			continue
		}
		portion, _ := experiment.Share{Nodes: points[i].share.Nodes}.Of(m, r.root) // setUp reports a share that is too large
		var memory bytesize.Size
		for _, id := range portion.Nodes {
			memory += m.Node(id).Memory
		}
		if memory > 0 && (least == 0 || memory < least) {
			least = min(memory, m.Memory.Usable())
		}
	}
	return least
}

// tuneHost makes the plan that a point's host-tuning asks for.
func (r *resolver) tuneHost(pt *point, s *experiment.Setup) (p plan.Plan, err error) {
	if pt.hostPlan != "" {
		return p, errors.New("host-plan and host-tuning: give a saved plan, or have one made")
	} else if s.Server == nil && s.Temporary == nil {
		return p, unfit(errors.New("host-tuning needs a server that dbdyno starts; for another, save a plan with `dbdyno host plan`, and give it as host-plan"))
	}
	var cache bytesize.Size
	if s.Variation.Placement.HugePages && pt.hostTuning.ReservesHugePages() {
		if cache = slices.Concat(s.OwnSettings(), s.Variation.Settings).PageCache(); cache == 0 {
			return p, unfit(errors.New("host-tuning reserves huge pages for the page cache, and the server's settings do not give its size with a unit"))
		}
	}
	m, err := knob.Survey(r.root)
	if err == nil {
		p, err = pt.hostTuning.Plan(m, cache)
	}
	return p, unfit(err)
}

// noteLeftOut has a note for each cause. It names a variant in place of its points if that holds for all of them.
func (r *resolver) noteLeftOut(points []record.Point, causes []string) {
	var order []string
	names, each := map[string][]string{}, len(points)/max(len(r.plan.Variants), 1)
	for i, cause := range causes {
		name := points[i].Name
		if len(r.plan.Variants) > 0 && !slices.ContainsFunc(causes[i/each*each:][:each], func(other string) bool { return other != cause }) {
			name = r.plan.Variants[i/each].Name
		}
		if cause != "" && !slices.Contains(names[cause], name) {
			if names[cause] = append(names[cause], name); len(names[cause]) == 1 {
				order = append(order, cause)
			}
		}
	}
	for _, cause := range order {
		r.note(compare.TopicFit, fmt.Sprintf("left out (%s): %s", strings.Join(names[cause], ", "), cause))
	}
}
