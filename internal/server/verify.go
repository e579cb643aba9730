package server

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Check compares one part of a placement with what /proc shows of the server.
type Check struct {
	What  string `json:"what"`
	Asked string `json:"asked,omitempty"`
	Found string `json:"found"`
	// Holds is null if /proc does not show it to this user. Then Found says why.
	Holds *bool `json:"holds"`
}

// Checks is a whole placement.
type Checks []Check

// Err names the checks that do not hold.
func (c Checks) Err() error {
	var faults []string
	for _, check := range c {
		if check.Holds != nil && !*check.Holds {
			faults = append(faults, fmt.Sprintf("%s was to be %s, but is %s", check.What, check.Asked, check.Found))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; and "))
}

// Found is what was found, by what was checked.
func (c Checks) Found() map[string]string {
	found := map[string]string{}
	for _, check := range c {
		found[check.What] = check.Found
	}
	return found
}

// inspection reads a running server's files in /proc.
type inspection struct {
	*Server
	*process
	checks Checks
}

// Verify returns nothing for a server that does not run.
func (s *Server) Verify() Checks {
	i := &inspection{Server: s, process: s.running(), checks: Checks{}}
	if i.process == nil {
		return i.checks
	}
	p := s.Placement
	i.add("user", s.Account.Name, "status", func(text string) (string, bool) {
		var uid int
		_, rest, _ := strings.Cut(text, "\nUid:")
		_, err := fmt.Sscan(rest, &uid)
		return accountName(uid), err == nil && uid == s.Account.UID
	})
	var cpus idset.Set
	for _, allowed := range kernel.Affinities(kernel.Family(i.process.PID)...) {
		cpus = cpus.Union(allowed)
	}
	i.checks = append(i.checks, Check{"cpus", p.CPUs.String(), cpus.String(), new(len(p.CPUs) == 0 || slices.Equal(cpus, p.CPUs))})
	if asked := string(p.Policy) + ":" + p.Nodes.String(); p.Policy != "" {
		i.add("numa_policy", asked, "numa_maps", func(text string) (string, bool) {
			found := append(strings.Fields(text[:min(len(text), 1000)]), "", "")[1] // the program's text has the process's own policy
			return found, found == asked
		})
	}
	i.limits()
	if p.HugePages {
		asked := "at least the " + i.Cache.String() + " of the page cache"
		if i.Cache == 0 { // an observer takes its memory as it goes
			asked = "in use"
		}
		i.add("huge_pages", asked, "smaps", func(text string) (string, bool) {
			size := mapped(text, "Size", func(mapping string) bool { return strings.Contains(mapping+" ", " ht ") })
			return size.String(), size >= i.Cache*95/100 && size > 0
		})
	}
	i.libraries()
	return i.checks
}

// add judges a file. Root may lack the right to read it, where the server's own account has it.
func (i *inspection) add(what, asked, file string, judge func(text string) (found string, holds bool)) {
	path := fmt.Sprintf("/proc/%d/%s", i.process.PID, file)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		_ = i.Account.act(func() error { text, err = os.ReadFile(path); return nil })
	}
	check := Check{What: what, Asked: asked, Found: fmt.Sprint("not known: ", err)}
	if err == nil {
		check.Holds = new(false)
		check.Found, *check.Holds = judge(string(text))
	}
	i.checks = append(i.checks, check)
}

func (i *inspection) limits() {
	p, err := procfs.NewProc(i.process.PID)
	var limits procfs.ProcLimits
	if err == nil {
		limits, err = p.Limits()
	}
	if err != nil {
		i.checks = append(i.checks, Check{What: "limits", Found: fmt.Sprint("not known: ", err)})
		return
	}
	files := Check{What: "open_files", Found: strconv.FormatUint(limits.OpenFiles, 10)}
	if i.Placement.OpenFiles > 0 {
		files.Asked = strconv.Itoa(i.Placement.OpenFiles)
	}
	locked := Check{What: "locked_memory", Found: lockedMemory(bytesize.Size(limits.LockedMemory))}
	if i.Placement.LockedMemory != 0 {
		locked.Asked = lockedMemory(i.Placement.LockedMemory)
	}
	for _, check := range []Check{files, locked} {
		check.Holds = new(check.Asked == "" || check.Asked == check.Found)
		i.checks = append(i.checks, check)
	}
}

func lockedMemory(size bytesize.Size) string {
	if size < 0 || size == math.MaxInt64 {
		return "unlimited"
	}
	return size.String()
}

func (i *inspection) libraries() {
	for _, assignment := range i.Placement.Environment {
		name, value, _ := strings.Cut(assignment, "=")
		shown := db.RedactEnvironment(name, value)
		i.add("env "+name, shown, "environ", func(text string) (string, bool) {
			// Before 2.39, glibc cuts GLIBC_TUNABLES up in place.
			cut := strings.NewReplacer(":", "\x00").Replace
			if strings.Contains(cut("\x00"+text), cut("\x00"+assignment+"\x00")) {
				return shown, true
			}
			return "missing or different", false
		})
	}
	for _, library := range i.Placement.Preload {
		i.add("preload "+library, "loaded", "maps", func(text string) (string, bool) {
			if file, err := filepath.EvalSymlinks(library); err == nil && strings.Contains(text, " "+file) {
				return "loaded", true
			}
			return "not loaded", false
		})
	}
	if i.Placement.RunFrom != "" {
		i.add("program", i.copyPath(), "smaps", func(text string) (string, bool) {
			ofCopy := func(mapping string) bool { return strings.Contains(mapping, " "+i.copyPath()+"\n") }
			if !ofCopy(text) {
				return "another file", false
			}
			huge := mapped(text, "ShmemPmdMapped", ofCopy)
			if huge == 0 {
				return i.copyPath() + ", but with no part mapped as a huge page: the kernel did not load it at a multiple of their size", true
			}
			return fmt.Sprintf("%s, with %s mapped as huge pages", i.copyPath(), huge), true
		})
	}
}

// mapped adds up a field of some of the mappings in smaps, each of which ends with its flags.
func mapped(smaps, field string, counts func(mapping string) bool) (total bytesize.Size) {
	var mapping strings.Builder
	var size bytesize.Size
	for line := range strings.Lines(smaps) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			size, _ = bytesize.Parse(value)
		}
		if !strings.HasPrefix(line, "VmFlags:") {
			mapping.WriteString(line)
			continue
		}
		if counts(mapping.String() + strings.TrimSpace(line)) {
			total += size
		}
		mapping.Reset()
	}
	return total
}
