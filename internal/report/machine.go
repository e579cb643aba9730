package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// section is a heading and its rows, or nothing if there are fewer than so many.
func section(heading string, least int, rows [][]string) string {
	if len(rows) < least {
		return ""
	}
	return "\n" + heading + "\n" + Columns("  ", rows)
}

// phrase joins the parts that are not empty.
func phrase(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func when(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// Machine is all that was read of a machine.
func Machine(m *topology.Machine) string {
	var caches []string
	for _, c := range m.Caches {
		caches = append(caches, fmt.Sprintf("L%d%s %d × %s", c.Level, map[string]string{"data": "d", "instruction": "i"}[c.Type], c.Count, c.Size))
	}
	siblings := m.CPUs[0].Siblings
	rows := slices.DeleteFunc([][]string{
		{"Machine", phrase(m.Name, m.Product, when(m.Virtual, "virtual"), when(m.BIOS != "", "BIOS %s", m.BIOS))},
		{"Kernel", m.Kernel},
		{"Processor", phrase(m.Model, m.Architecture, Count(m.Sockets, "socket"), Count(m.Cores, "core"), Count(len(m.CPUs), "CPU"))},
		{"CPUs", phrase(m.Online().String(), when(len(siblings) > 1, "with siblings such as %s", siblings), when(len(m.Offline) > 0, "and offline %s", m.Offline))},
		{"Caches", phrase(append(caches, when(m.LastLevel.Ways > 0, "which resctrl divides into %d ways", m.LastLevel.Ways))...)},
		{"Frequency", cmp.Or(clocks(m.Clocks), "not set by the kernel")},
		{"Uncore", clocks(m.Uncore)},
		{"Memory", phrase(m.Memory.Total.String(), when(m.Memory.Limit > 0, "of which this control group may use %s", m.Memory.Limit), when(m.Memory.Swap > 0, "swap %s", m.Memory.Swap),
			when(m.Memory.PageSize > 0, "pages of %s", m.Memory.PageSize), when(m.Memory.HugePageSize > 0, "huge pages of %s", m.Memory.HugePageSize))},
	}, func(row []string) bool { return row[1] == "" })
	nodes := [][]string{{"node", "CPUs", "memory", "distances", "huge pages"}}
	for _, node := range m.Nodes {
		var pools []string
		for _, pool := range node.HugePages {
			pools = append(pools, when(pool.Pages > 0, "%d of %s (%d free)", pool.Pages, pool.PageSize, pool.Free))
		}
		nodes = append(nodes, []string{fmt.Sprint(node.ID), cmp.Or(node.CPUs.String(), "none"), node.Memory.String(), strings.Trim(fmt.Sprint(node.Distances), "[]"), cmp.Or(phrase(pools...), "none")})
	}
	homeless := m.Online()
	for _, node := range m.Nodes {
		homeless = homeless.Minus(node.CPUs)
	}
	if len(homeless) > 0 {
		nodes = append(nodes, []string{"offline", homeless.String(), "none", "", ""})
	}
	return Columns("", rows) + section("NUMA nodes", 2, nodes) + section("Network", 1, nics(m)) + section("Disks", 1, disks(m)) + section("Knobs", 1, knobs(m))
}

func clocks(all []topology.Clock) string {
	var kinds []string
	for _, clock := range all {
		kinds = append(kinds, fmt.Sprintf("%s to %s", plan.Hertz(clock.Min), plan.Hertz(clock.Max))+when(clock.Driver != "", " by %s", clock.Driver))
	}
	return phrase(slices.Compact(kinds)...)
}

func nics(m *topology.Machine) (rows [][]string) {
	for _, nic := range m.NICs {
		var cpus idset.Set
		for _, interrupt := range nic.Interrupts {
			cpus = cpus.Union(interrupt.CPUs)
		}
		var offloads []string
		for _, name := range slices.Sorted(maps.Keys(nic.Offloads)) {
			offloads = append(offloads, when(nic.Offloads[name].On, "%s", name))
		}
		rows = append(rows, []string{nic.Name, phrase(when(!nic.Up, "down"), nic.Driver, when(nic.Firmware != "", "firmware %s", nic.Firmware),
			when(nic.Speed > 0, "%d Mbit/s", nic.Speed), when(nic.Node != topology.NoNode, "node %d", nic.Node), when(nic.Master != "", "in %s", nic.Master),
			when(nic.Queues > 0, "%s", Count(nic.Queues, "queue"))+when(nic.MaxQueues > 0, " of %d", nic.MaxQueues),
			when(len(cpus) > 0, "%s on CPUs %s", Count(len(nic.Interrupts), "interrupt"), cpus))})
		if on := phrase(offloads...); on != "" {
			rows = append(rows, []string{"", "offloads " + on})
		}
	}
	return rows
}

func disks(m *topology.Machine) (rows [][]string) {
	for _, disk := range m.Disks {
		rows = append(rows, []string{disk.Name, phrase(disk.Model, when(disk.Size > 0, "%s", disk.Size), when(disk.Rotational, "rotational"),
			when(disk.Node != topology.NoNode, "node %d", disk.Node), when(disk.Scheduler != "", "scheduler %s", disk.Scheduler), when(len(disk.MadeOf) > 0, "made of %s", strings.Join(disk.MadeOf, " ")))})
		for _, mount := range disk.Mounts {
			rows = append(rows, []string{"", fmt.Sprintf("%s on %s (%s)", mount.Type, mount.Path, strings.Join(mount.Options, ","))})
		}
	}
	return rows
}

// knobs leaves out those that are shown above.
func knobs(m *topology.Machine) (rows [][]string) {
	for _, key := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(m.Knobs))), func(a, b string) int { return knob.Compare(knob.Key(a), knob.Key(b)) }) {
		if !slices.Contains([]knob.Kind{knob.Online, knob.HugePages, knob.Scheduler, knob.Queues, knob.Offload}, knob.Key(key).Kind()) {
			rows = append(rows, []string{key, m.Knobs[key]})
		}
	}
	return fold(rows)
}

var numberedKey = regexp.MustCompile(`^(\w+:(?:cpu|policy|node|uncore))(\d+)(:\w+)?$`)

// fold makes one row of those that differ only in the number of a CPU, a policy or a node.
func fold(rows [][]string) (folded [][]string) {
	place, numbers := map[string]int{}, map[int]idset.Set{}
	for _, row := range rows {
		match := numberedKey.FindStringSubmatch(row[0])
		if match == nil {
			folded = append(folded, row)
			continue
		}
		alike := strings.Join(append([]string{match[1], match[3]}, row[1:]...), "\x00")
		if _, seen := place[alike]; !seen {
			place[alike], folded = len(folded), append(folded, row)
		}
		i := place[alike]
		number, _ := idset.Parse(match[2])
		numbers[i] = numbers[i].Union(number)
		folded[i][0] = match[1] + numbers[i].String() + match[3]
	}
	return folded
}
