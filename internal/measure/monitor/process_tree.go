package monitor

import (
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
)

// processTree follows the CPU time of a server's main process and its descendants.
type processTree struct {
	root        int
	members     map[int]kernel.Clocks // as last read, by process id
	everMembers map[int]bool
	parents     map[int]int // of all the machine's processes at the last search
}

func newProcessTree(root int) *processTree {
	t := &processTree{root: root, members: map[int]kernel.Clocks{root: {}}, everMembers: map[int]bool{root: true}}
	t.next(true)
	return t
}

func (t *processTree) pids() []int { return slices.Sorted(maps.Keys(t.members)) }

// next returns the CPU time since the last call, or nil once the main process has ended.
// It looks for new members only if the machine has forked since.
func (t *processTree) next(forked bool) *result.ProcessTime {
	if forked {
		t.readParents()
		t.addDescendants()
	}

	var used kernel.Clocks
	for pid, before := range t.members {
		now, err := kernel.ReadClocks(pid)
		// A clock that went back belongs to another process with the same id.
		if err != nil || now.Exact < before.Exact {
			delete(t.members, pid)
			delete(t.parents, pid)
			continue
		}
		t.members[pid] = now
		used.Exact += now.Exact - before.Exact
		used.Ticked += now.Ticked - before.Ticked
		used.User += now.User - before.User
	}
	if _, alive := t.members[t.root]; !alive {
		return nil
	}

	// The exact clock gives the amount, and the ticks only its division into user and system time.
	seconds := float64(used.Exact) / 1e9
	userShare := 1.0
	if used.Ticked > 0 {
		userShare = min(max(float64(used.User)/float64(used.Ticked), 0), 1)
	}
	return &result.ProcessTime{
		User:   roundToMicros(seconds * userShare),
		System: roundToMicros(seconds * (1 - userShare)),
	}
}

// readParents lists the machine's processes, and reads the parent of each one that it has not seen before.
func (t *processTree) readParents() {
	directory, err := os.Open("/proc")
	if err != nil {
		return
	}
	names, _ := directory.Readdirnames(0)
	_ = directory.Close()

	parents := make(map[int]int, len(names))
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		parent, seen := t.parents[pid]
		if !seen {
			parent = kernel.Parent(pid)
		}
		parents[pid] = parent
	}
	t.parents = parents
}

// addDescendants makes members of the members' children, until there are no more.
func (t *processTree) addDescendants() {
	for grown := true; grown; {
		grown = false
		for pid, parent := range t.parents {
			_, isMember := t.members[pid]
			_, parentIsMember := t.members[parent]
			if parentIsMember && !isMember {
				t.members[pid] = kernel.Clocks{}
				t.everMembers[pid] = true
				grown = true
			}
		}
	}
}
