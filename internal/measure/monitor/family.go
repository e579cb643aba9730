package monitor

import (
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
)

// family follows the CPU time of a server's main process and its descendants.
type family struct {
	main    int
	members map[int]kernel.Clocks
	parents map[int]int // of all processes at the last search
	ever    map[int]bool
}

func newFamily(pid int) *family {
	f := &family{main: pid, members: map[int]kernel.Clocks{pid: {}}, ever: map[int]bool{pid: true}}
	f.next(true)
	return f
}

func (f *family) pids() []int { return slices.Sorted(maps.Keys(f.members)) }

// search looks only at processes that it has not seen.
func (f *family) search() {
	directory, err := os.Open("/proc")
	if err != nil {
		return
	}
	names, _ := directory.Readdirnames(0)
	_ = directory.Close()
	parents := make(map[int]int, len(names))
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		parent, seen := f.parents[pid]
		if err == nil && !seen {
			parent = kernel.Parent(pid)
		}
		parents[pid] = parent
	}
	f.parents = parents
	for grown := true; grown; {
		grown = false
		for pid, parent := range parents {
			_, is := f.members[pid]
			if _, ofMember := f.members[parent]; ofMember && !is {
				f.members[pid], f.ever[pid], grown = kernel.Clocks{}, true, true
			}
		}
	}
}

// next returns the time since the last call, or nil once the main process has ended.
func (f *family) next(forked bool) *result.ProcessTime {
	if forked {
		f.search()
	}
	var sum kernel.Clocks
	for pid, before := range f.members {
		now, err := kernel.ReadClocks(pid)
		if err != nil || now.Exact < before.Exact { // the id may be another's by now
			delete(f.members, pid)
			delete(f.parents, pid)
			continue
		}
		f.members[pid] = now
		sum = kernel.Clocks{Exact: sum.Exact + now.Exact - before.Exact, Ticked: sum.Ticked + now.Ticked - before.Ticked, User: sum.User + now.User - before.User}
	}
	if _, runs := f.members[f.main]; !runs {
		return nil
	}
	seconds, user := float64(sum.Exact)/1e9, 1.0
	if sum.Ticked > 0 {
		user = min(max(float64(sum.User)/float64(sum.Ticked), 0), 1)
	}
	return &result.ProcessTime{User: micros(seconds * user), System: micros(seconds * (1 - user))}
}
