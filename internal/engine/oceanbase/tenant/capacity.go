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
const (
	leastMemory  = bytesize.GB
	leastLogDisk = 2 * bytesize.GB
)

// freeCapacity is what a cluster has for a new tenant. The tenant goes on as many observers of each zone as the
// smallest zone has.
type freeCapacity struct {
	zones        []string
	unitsPerZone int
	// cpus is the least that any observer has free, and so are logDisk from 4.0 on and dataDisk before 4.0.
	cpus              int
	logDisk, dataDisk bytesize.Size
	// memory is the memory of the observer that has the least free.
	memory observerMemory
	// leastUnitMemory is the memory that the cluster wants a unit to have.
	leastUnitMemory bytesize.Size
}

// observerMemory is an observer's memory_limit, with what the system and the tenants take of it.
type observerMemory struct{ limit, system, assigned bytesize.Size }

func (m observerMemory) free() bytesize.Size { return max(m.limit-m.system-m.assigned, 0) }

// observerCapacity is a row of capacityQuery.
type observerCapacity struct {
	zone     string
	freeCPUs int
	// memoryCapacity is what system_memory leaves of memory_limit. memoryLimit is 0 before 4.0.
	memoryCapacity, memoryAssigned, memoryLimit bytesize.Size
	// disk is the free part of the log's disk from 4.0 on, and the whole data disk before.
	disk bytesize.Size
}

func capacityQuery(v version) string {
	if v.isBefore4() {
		return "SELECT zone, cpu_total - cpu_assigned, mem_total, mem_assigned, disk_total, 0" +
			" FROM oceanbase.__all_virtual_server_stat"
	}
	return "SELECT zone, LEAST(cpu_capacity - cpu_assigned, cpu_capacity_max - cpu_assigned_max)," +
		" mem_capacity, mem_assigned, log_disk_capacity - log_disk_assigned, memory_limit" +
		" FROM oceanbase.GV$OB_SERVERS"
}

func (c *cluster) readObservers(ctx context.Context) ([]observerCapacity, error) {
	rows, err := c.conn.Query(ctx, capacityQuery(c.version))
	if err != nil {
		return nil, fmt.Errorf("read what the observers have free: %w", err)
	}
	if len(rows) == 0 {
		return nil, errors.New("read what the observers have free: none is listed yet; try again in a moment")
	}

	var observers []observerCapacity
	for _, row := range rows {
		observers = append(observers, observerCapacity{
			zone:           row[0],
			freeCPUs:       int(parseNumber(row[1])),
			memoryCapacity: bytesize.Size(parseNumber(row[2])),
			memoryAssigned: bytesize.Size(parseNumber(row[3])),
			disk:           bytesize.Size(parseNumber(row[4])),
			memoryLimit:    bytesize.Size(parseNumber(row[5])),
		})
	}
	return observers, nil
}

// parseNumber returns 0 for what is no number.
func parseNumber(text string) float64 {
	number, _ := strconv.ParseFloat(text, 64)
	return number
}

// parameterSize reads a parameter, in which a number without a unit is so many of the given unit.
func parameterSize(text string, unit bytesize.Size) bytesize.Size {
	if size, err := bytesize.Parse(text); err == nil {
		return size
	}
	return bytesize.Size(parseNumber(text)) * unit
}

// memory takes the present system_memory, and the one that is about to be set. The larger of the two counts.
func (o observerCapacity) memory(system, comingSystem bytesize.Size) observerMemory {
	limit := cmp.Or(o.memoryLimit, o.memoryCapacity+system)
	return observerMemory{limit: limit, system: max(limit-o.memoryCapacity, comingSystem), assigned: o.memoryAssigned}
}

// readFreeCapacity allows for a system_memory among the parameters that are about to be set.
func (c *cluster) readFreeCapacity(ctx context.Context, parameters map[string]string) (freeCapacity, error) {
	observers, err := c.readObservers(ctx)
	if err != nil {
		return freeCapacity{}, err
	}
	leastUnit, err := c.readSysParameter(ctx, "__min_full_resource_pool_memory")
	if err != nil {
		return freeCapacity{}, err
	}
	system, err := c.readSysParameter(ctx, "system_memory")
	if err != nil {
		return freeCapacity{}, err
	}
	systemMemory := parameterSize(system.value, bytesize.MB)
	comingSystemMemory := parameterSize(parameters["system_memory"], bytesize.MB)

	free := freeCapacity{cpus: math.MaxInt, leastUnitMemory: max(parameterSize(leastUnit.value, 1), leastMemory)}
	leastDisk := bytesize.Size(math.MaxInt64)
	observersByZone := map[string]int{}
	for i, observer := range observers {
		observersByZone[observer.zone]++
		free.cpus = min(free.cpus, observer.freeCPUs)
		leastDisk = min(leastDisk, observer.disk)
		if memory := observer.memory(systemMemory, comingSystemMemory); i == 0 || memory.free() < free.memory.free() {
			free.memory = memory
		}
	}

	if c.version.isBefore4() {
		free.dataDisk = leastDisk
	} else {
		free.logDisk = leastDisk
	}
	free.zones = slices.Sorted(maps.Keys(observersByZone))
	free.unitsPerZone = slices.Min(slices.Collect(maps.Values(observersByZone)))
	return free, nil
}

func wholeMegabytes(size bytesize.Size) bytesize.Size { return size / bytesize.MB * bytesize.MB }

// fit completes a size from what is free, and refuses a size that is more.
func (f freeCapacity) fit(asked Size, v version) (Size, error) {
	size := asked.withDefaults(Size{CPUs: f.cpus, Memory: wholeMegabytes(f.memory.free())})
	size.LogDisk = cmp.Or(size.LogDisk, wholeMegabytes(min(3*size.Memory, f.logDisk)))

	var problems usage.Problems
	if need := max(size.CPUs, 1); need > f.cpus {
		problems.Addf("the tenant needs %d CPUs, but an observer has only %d free; "+
			"ask for fewer with --cpus, or shrink another tenant", need, max(f.cpus, 0))
	}
	if need := max(size.Memory, f.leastUnitMemory); need > f.memory.free() {
		problems.Addf("the tenant needs %s of memory, but an observer has only %s free: of its memory_limit of %s, "+
			"system_memory takes %s and other tenants %s; ask for less with --memory, or change one of these",
			need, f.memory.free(), f.memory.limit, f.memory.system, f.memory.assigned)
	} else if size.Memory < f.leastUnitMemory {
		problems.Addf("--memory %s: this cluster's __min_full_resource_pool_memory asks for at least %s",
			size.Memory, f.leastUnitMemory)
	}
	if need := max(size.LogDisk, leastLogDisk); !v.isBefore4() && need > f.logDisk {
		problems.Addf("the tenant needs %s for its log, but an observer has only %s free; "+
			"ask for less with --log-disk, or raise log_disk_size", need, f.logDisk)
	}
	return size, problems.Err()
}
