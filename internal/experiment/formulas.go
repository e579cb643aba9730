package experiment

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// isCountable reports whether the value of a key may follow from the machine.
func isCountable(key string) bool {
	if key == record.Cores || key == record.Nodes {
		return true
	}
	o := record.OptionOf(key)
	return o != nil && o.InPlans.Has(option.Countable)
}

// isFormula leaves whatever looks like a number to the key's own reader, so that 0x10 is refused as a number.
func isFormula(key, value string) bool {
	_, err := strconv.ParseInt(value, 0, 64)
	looksLikeNumber := err == nil || strings.Trim(value, "0123456789+-.,_eE ") == ""
	return isCountable(key) && !looksLikeNumber
}

func hasFormulas(p record.Plan) bool {
	for key, value := range p.All() {
		if isFormula(key, value) {
			return true
		}
	}
	return false
}

// sizePlan works out the plan's formulas for the machine.
func (r *resolver) sizePlan() error {
	if !hasFormulas(r.plan) {
		return nil
	}
	machine, err := topology.ReadCPUs(r.root)
	if err != nil {
		return fmt.Errorf("the plan has counts that follow from the machine, but %w; give them as numbers", err)
	}
	r.plan, err = evaluateFormulas(r.plan, machineCounts(machine))
	if err != nil {
		return err
	}

	message := fmt.Sprintf("the plan was sized for %s, %s and %s of memory",
		wording.Count(len(machine.CPUs), "CPU"), wording.Count(max(len(machine.Nodes), 1), "NUMA node"),
		machine.Memory.Usable())
	if r.plan.Options.HasAny(option.DB.Name) {
		message += "; if the database is on another machine, give the sizes for that"
	}
	r.note(compare.TopicFit, message)
	return nil
}

// machineCounts returns what a formula can be a multiple of. The counts of a node are those of the smallest node.
func machineCounts(machine *topology.Machine) map[string]int {
	nodes := 0
	nodeCores := machine.Cores
	nodeMemory := machine.Memory.Usable()
	for _, node := range machine.Nodes {
		cores := machine.CoresOf(node.CPUs)
		if cores == 0 {
			continue
		}
		nodes++
		nodeCores = min(nodeCores, cores)
		if node.Memory > 0 {
			nodeMemory = min(nodeMemory, node.Memory)
		}
	}

	warehouse := workload.DataSize(workload.Size{Warehouses: 1})
	return map[string]int{
		"cpus":              len(machine.CPUs),
		"cores":             machine.Cores,
		"nodes":             max(nodes, 1),
		"node_cores":        nodeCores,
		"memory_warehouses": int(machine.Memory.Usable() / warehouse),
		"node_warehouses":   int(nodeMemory / warehouse),
	}
}

// evaluateFormulas returns the plan with a number, of at least 1, in place of each formula.
func evaluateFormulas(written record.Plan, counts map[string]int) (record.Plan, error) {
	var errs []error
	sized := written.MapValues(func(key, value string) string {
		if !isFormula(key, value) {
			return value
		}
		count, err := search.Count(value, counts)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		return strconv.FormatInt(max(count, 1), 10)
	})

	for i, axis := range sized.Vary {
		sized.Vary[i].Values = withoutRepeatedResults(written.Vary[i].Values, axis.Values)
	}
	return sized, errors.Join(errs...)
}

// withoutRepeatedResults drops each value of an axis that comes from a formula, if the axis has that value already.
func withoutRepeatedResults(written, evaluated []string) []string {
	var kept []string
	for i, value := range evaluated {
		isResult := written[i] != value
		isRepeated := slices.Contains(written, value) || slices.Contains(evaluated[:i], value)
		if !isResult || !isRepeated {
			kept = append(kept, value)
		}
	}
	return kept
}
