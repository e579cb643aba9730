package experiment

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// counted is the keys whose value may follow from the machine.
var counted = []string{record.Warehouses, "tables", "table-size", "partitions", "workers", search.Terminals, "connections", record.Cores, record.Nodes}

// isFormula leaves whatever looks like a number to the key's own reader.
func isFormula(key, value string) bool {
	_, notWhole := strconv.ParseInt(value, 0, 64) // so that 0x10 is refused as a number, and not as a formula
	return slices.Contains(counted, key) && notWhole != nil && strings.Trim(value, "0123456789+-.,_eE ") != ""
}

// HasFormulas reports whether a plan has counts that follow from the machine.
func HasFormulas(p record.Plan) (has bool) {
	p.MapValues(func(key, value string) string { has = has || isFormula(key, value); return value })
	return has
}

// countsOf is what a formula can be a multiple of. Those of a node are the smallest node's.
func countsOf(m *topology.Machine) map[string]int {
	nodes, cores, memory := 0, m.Cores, m.Memory.Usable()
	for _, node := range m.Nodes {
		if own := m.CoresOf(node.CPUs); own > 0 {
			if nodes, cores = nodes+1, min(cores, own); node.Memory > 0 {
				memory = min(memory, node.Memory)
			}
		}
	}
	warehouses := func(size bytesize.Size) int { return int(size / suggest.WarehouseSize) }
	return map[string]int{"cpus": len(m.CPUs), "cores": m.Cores, "nodes": max(nodes, 1), "node_cores": cores,
		"memory_warehouses": warehouses(m.Memory.Usable()), "node_warehouses": warehouses(memory)}
}

// Size works out a plan's formulas for a machine. Where one comes to a value that its axis has already, it is dropped.
func Size(p record.Plan, m *topology.Machine) (record.Plan, error) {
	var errs []error
	counts := countsOf(m)
	sized := p.MapValues(func(key, value string) string {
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
		sized.Vary[i].Values = nil
		for k, value := range axis.Values {
			if written := p.Vary[i].Values; written[k] == value || !slices.Contains(slices.Concat(written, axis.Values[:k]), value) {
				sized.Vary[i].Values = append(sized.Vary[i].Values, value)
			}
		}
	}
	return sized, errors.Join(errs...)
}
