package server

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// Policy is how a server's memory is spread over NUMA nodes, in the word that /proc uses.
type Policy string

// The policies.
const (
	Bind       Policy = "bind"
	Interleave Policy = "interleave"
)

// Unlimited is no limit on locked memory.
const Unlimited bytesize.Size = -1

// Placement is where and how a server runs. The zero Placement leaves all to the kernel.
type Placement struct {
	CPUs   idset.Set `json:"cpus,omitempty"`
	Policy Policy    `json:"numa_policy,omitempty"`
	Nodes  idset.Set `json:"numa_nodes,omitempty"`
	// OpenFiles is by default as many as are allowed.
	OpenFiles    int           `json:"open_files,omitempty"`
	LockedMemory bytesize.Size `json:"locked_memory_bytes,omitempty"`
	HugePages    bool          `json:"huge_pages,omitempty"`
	// Environment is variables as NAME=VALUE.
	Environment []string `json:"environment,omitempty"`
	Preload     []string `json:"preload,omitempty"`
	// RunFrom is a directory on a tmpfs with huge pages, for a copy of the program.
	RunFrom string `json:"run_from,omitempty"`
}

var variable = regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00]*$`)

// check compares the placement with the machine as it is now, and makes its paths absolute.
func (p *Placement) check(account Account) error {
	machine, err := topology.ReadCPUs(kernel.Live)
	if err != nil {
		return fmt.Errorf("dbdyno runs servers only on Linux: %w", err)
	}
	var errs []error
	addf := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }
	if missing := p.CPUs.Minus(machine.Online()); len(missing) > 0 {
		addf("--cpus %s: the online CPUs are %s, which leaves out %s", p.CPUs, machine.Online(), missing)
	}
	if missing := p.Nodes.Minus(machine.MemoryNodes()); len(missing) > 0 {
		addf("--numa-%s %s: the nodes with memory are %s, which leaves out %s", p.Policy, p.Nodes, machine.MemoryNodes(), missing)
	}
	if pool := machine.Memory.HugePages.Of(machine.Memory.HugePageSize); p.HugePages && pool.Free == 0 {
		addf("--huge-pages: none is free, of %d that are reserved; reserve them with `dbdyno host apply --huge-pages SIZE`", pool.Pages)
	}
	for _, assignment := range p.Environment {
		if name, _, _ := strings.Cut(assignment, "="); !variable.MatchString(assignment) {
			addf("--env %q: write NAME=VALUE", name)
		} else if name == "LD_PRELOAD" || name == "D_PRELOAD" {
			addf("--env %s: name the library with --preload", name)
		}
	}
	p.Preload = slices.Clone(p.Preload)
	for i, library := range p.Preload {
		if p.Preload[i], err = filepath.Abs(library); err == nil {
			err = account.act(func() error { return readable(p.Preload[i]) })
		}
		if err != nil {
			addf("--preload: as %s: %w", account.Name, err)
		} else if strings.ContainsAny(p.Preload[i], ": ") {
			addf("--preload %q: the dynamic linker takes no blank or colon in a path", p.Preload[i])
		}
	}
	if p.RunFrom != "" {
		errs = append(errs, p.checkRunFrom(account))
	}
	_, err = p.limits()
	return errors.Join(append(errs, err)...)
}

func readable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func (p *Placement) checkRunFrom(account Account) (err error) {
	if p.RunFrom, err = resolve(p.RunFrom); err != nil {
		return err
	}
	mount := kernel.Live.MountOf(p.RunFrom)
	if _, err := os.Stat(p.RunFrom); err != nil || !hasHugePages(mount) || slices.Contains(mount.Options, "noexec") {
		return fmt.Errorf("--run-from %s: that is no directory on a tmpfs with huge=always that may hold programs; "+
			"`dbdyno host apply --huge-tmpfs` mounts one", p.RunFrom)
	}
	return account.reach(p.RunFrom)
}

func hasHugePages(mount kernel.Mount) bool {
	return mount.Type == "tmpfs" && slices.Contains([]string{"always", "within_size"}, mount.Option("huge"))
}

func (p *Placement) preload() string { return strings.Join(p.Preload, ":") }

// limits is the shell's commands that set the limits. A child can only lower those of this process, so it raises these.
func (p *Placement) limits() (string, error) {
	allow := func(resource int, flag string, wanted uint64) (hard uint64, err error) {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err != nil || wanted <= limit.Max {
			return limit.Max, err
		}
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: limit.Cur, Max: wanted}); err != nil {
			return 0, fmt.Errorf("%s: the hard limit is %d, and this process may not raise it; do so in /etc/security/limits.conf or for the container", flag, limit.Max)
		}
		return wanted, nil
	}
	files, err := allow(unix.RLIMIT_NOFILE, "--open-files", uint64(p.OpenFiles))
	if files = min(files, 1<<20); p.OpenFiles > 0 {
		files = uint64(p.OpenFiles)
	}
	commands, locked, kilobytes := fmt.Sprint("ulimit -n ", files), uint64(p.LockedMemory), fmt.Sprint(p.LockedMemory.Units(bytesize.KB))
	switch p.LockedMemory {
	case 0:
		return commands, err
	case Unlimited:
		locked, kilobytes = math.MaxUint64, "unlimited"
	default:
	}
	_, lockErr := allow(unix.RLIMIT_MEMLOCK, "--locked-memory", locked)
	return commands + " && ulimit -l " + kilobytes, errors.Join(err, lockErr)
}

// Resources fills in what a server in this placement has of the machine, where the inputs leave it out.
// directory is where its log will be.
func (p *Placement) Resources(inputs suggest.Inputs, directory string) suggest.Inputs {
	return p.ResourcesOn(kernel.Live, inputs, directory)
}

// ResourcesOn is Room on the machine below a root. The disks of a snapshot are not known.
func (p *Placement) ResourcesOn(root kernel.Root, inputs suggest.Inputs, directory string) suggest.Inputs {
	memory, cpus := bytesize.Size(0), runtime.NumCPU()
	if machine, err := topology.Read(root); err == nil {
		if root != kernel.Live {
			cpus = len(machine.CPUs)
		}
		for _, node := range p.Nodes {
			memory += machine.Node(node).Memory
		}
		memory = min(cmp.Or(memory, machine.Memory.Total), machine.Memory.Usable())
		if pool := machine.Memory.HugePages.Of(machine.Memory.HugePageSize); p.HugePages {
			inputs.HugePages = bytesize.Size(pool.Free) * pool.PageSize
		}
		if inputs.Engine == db.OpenGauss && inputs.Threads == nil {
			inputs.Threads = p.threads(machine)
		}
	}
	inputs.Memory, inputs.CPUs = cmp.Or(inputs.Memory, memory), cmp.Or(inputs.CPUs, len(p.CPUs), cpus)
	if absolute, err := resolve(directory); err == nil && root == kernel.Live {
		inputs.Disk, _ = kernel.FreeSpace(absolute) // which is 0 if it is not known
	}
	return inputs
}
