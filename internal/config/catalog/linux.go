package catalog

import (
	_ "embed"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Linux stands for the kernel where an engine is asked for.
const Linux db.Scheme = "Linux"

//go:embed linux.tsv
var linuxList string

var linuxDialect = Dialect{
	Syntax:      conffile.Sysctl,
	List:        linuxList,
	Resolve:     func(_ *Catalog, key string) Key { return resolveSysctl(key) },
	ParseNumber: parseSysctlNumber,
}

var swapDotsAndSlashes = strings.NewReplacer("/", ".", ".", "/")

// resolveSysctl takes a name with dots, or a path with slashes in which a dot stands for itself.
func resolveSysctl(name string) Key {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		name = swapDotsAndSlashes.Replace(strings.TrimPrefix(name, "/"))
	}
	if name == "net.nf_conntrack_max" {
		name = "net.netfilter.nf_conntrack_max"
	}

	parts := strings.Split(name, ".")
	isOfInterface := len(parts) == 5 && parts[0] == "net" && (parts[2] == "conf" || parts[2] == "neigh")
	if !isOfInterface {
		return Key{Name: name}
	}
	networkInterface := parts[3]
	parts[3] = "*"
	return Key{Name: strings.Join(parts, "."), Scope: networkInterface}
}

func parseSysctlNumber(_ Setting, text string) (float64, error) {
	if number, err := strconv.ParseUint(text, 0, 64); err == nil {
		return float64(number), nil
	}
	number, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		return 0, errors.New("give a whole number, without a unit")
	}
	return float64(number), nil
}

// AskKernel lists the sysctls that a kernel has now. It leaves out what cannot be read.
func AskKernel(root kernel.Root) *Catalog {
	const anyWrite = 0o222
	c := &Catalog{Engine: Linux, Source: "this kernel", Partial: true, Settings: map[string]Setting{}}
	top := root.Path("proc/sys")
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			info, err := entry.Info()
			isReadOnly := err == nil && info.Mode().Perm()&anyWrite == 0
			name := resolveSysctl(strings.TrimPrefix(path, top)).Name
			c.Settings[name] = Setting{Name: name, Kind: Text, Shown: true, Fixed: isReadOnly}
		}
		return nil
	})
	return c
}
