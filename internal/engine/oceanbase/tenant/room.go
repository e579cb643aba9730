package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// The least that any version takes for a unit.
const leastMemory, leastLogDisk = bytesize.GB, 2 * bytesize.GB

// room is where a tenant can go: on as many observers of each zone as the smallest zone has.
type room struct {
	zones []string
	units int // in each zone
	// free is the least of any observer, and dataDisk likewise, on 3.x.
	free     Size
	dataDisk bytesize.Size
	// These explain the free memory, on the observer that has the least.
	limit, system, assigned bytesize.Size
	// least is the memory that the cluster wants a unit to have.
	least bytesize.Size
}

func number(text string) float64 {
	x, _ := strconv.ParseFloat(text, 64)
	return x
}

// parseSize reads a parameter, in which a number without a unit is so many of the given one.
func parseSize(text string, unit bytesize.Size) bytesize.Size {
	if size, err := bytesize.Parse(text); err == nil {
		return size
	}
	return bytesize.Size(number(text)) * unit
}

// survey counts the memory that the system is about to get too, if parameters gives it more.
func (c *cluster) survey(ctx context.Context, parameters map[string]string) (r room, err error) {
	const zone, cpus, capacity, assigned, disk, limit = 0, 1, 2, 3, 4, 5
	sql := "SELECT zone, " + c.either(
		"cpu_total - cpu_assigned, mem_total, mem_assigned, disk_total, 0 FROM oceanbase.__all_virtual_server_stat",
		"LEAST(cpu_capacity - cpu_assigned, cpu_capacity_max - cpu_assigned_max), mem_capacity, mem_assigned, log_disk_capacity - log_disk_assigned, memory_limit"+
			" FROM oceanbase.GV$OB_SERVERS")
	rows, err := c.conn.Query(ctx, sql)
	if err != nil || len(rows) == 0 {
		return r, fmt.Errorf("read what the observers have free: %w", cmp.Or(err, errors.New("none is listed yet; try again in a moment")))
	}
	least, leastErr := c.parameter(ctx, "__min_full_resource_pool_memory", false)
	system, systemErr := c.parameter(ctx, "system_memory", false)
	if err := errors.Join(leastErr, systemErr); err != nil {
		return r, err
	}
	r.least = max(parseSize(least.value, 1), leastMemory)
	r.free, r.dataDisk = Size{math.MaxInt, math.MaxInt64, 0}, math.MaxInt64
	observers := map[string]int{}
	for _, row := range rows {
		size := func(column int) bytesize.Size { return bytesize.Size(number(row[column])) }
		observers[row[zone]]++
		r.free.CPUs, r.dataDisk = min(r.free.CPUs, int(number(row[cpus]))), min(r.dataDisk, size(disk))
		// The capacity is what system_memory leaves of memory_limit.
		total := cmp.Or(size(limit), size(capacity)+parseSize(system.value, bytesize.MB))
		reserved := max(total-size(capacity), parseSize(parameters["system_memory"], bytesize.MB))
		if free := max(total-reserved-size(assigned), 0); free < r.free.Memory {
			r.free.Memory, r.limit, r.system, r.assigned = free, total, reserved, size(assigned)
		}
	}
	if !c.isOld() {
		r.free.LogDisk = r.dataDisk
	}
	r.zones, r.units = slices.Sorted(maps.Keys(observers)), slices.Min(slices.Collect(maps.Values(observers)))
	return r, nil
}

// fit completes a size from what is free, and refuses one that is more.
func (r room) fit(asked Size, v version) (Size, error) {
	whole := func(size bytesize.Size) bytesize.Size { return size / bytesize.MB * bytesize.MB }
	size := asked.or(Size{CPUs: r.free.CPUs, Memory: whole(r.free.Memory)})
	size.LogDisk = cmp.Or(size.LogDisk, whole(min(3*size.Memory, r.free.LogDisk)))
	var errs []error
	if need := max(size.CPUs, 1); need > r.free.CPUs {
		errs = append(errs, fmt.Errorf("the tenant needs %d CPUs, but an observer has only %d free; ask for fewer with --cpus, or shrink another tenant", need, max(r.free.CPUs, 0)))
	}
	if need := max(size.Memory, r.least); need > r.free.Memory {
		errs = append(errs, fmt.Errorf("the tenant needs %s of memory, but an observer has only %s free: of its memory_limit of %s, system_memory takes %s and other tenants %s; "+
			"ask for less with --memory, or change one of these", need, r.free.Memory, r.limit, r.system, r.assigned))
	} else if size.Memory < r.least {
		errs = append(errs, fmt.Errorf("--memory %s: this cluster's __min_full_resource_pool_memory asks for at least %s", size.Memory, r.least))
	}
	if need := max(size.LogDisk, leastLogDisk); !v.isOld() && need > r.free.LogDisk {
		errs = append(errs, fmt.Errorf("the tenant needs %s for its log, but an observer has only %s free; ask for less with --log-disk, or raise log_disk_size", need, r.free.LogDisk))
	}
	return size, usage.Mark(errors.Join(errs...))
}
