package kernel

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

// Mount is a mounted file system.
type Mount struct {
	Source  string   `json:"source"`
	Path    string   `json:"path"`
	Type    string   `json:"type"`
	Options []string `json:"options"`
}

// Option returns the value of an option of the form name=value.
func (m Mount) Option(name string) string {
	for _, option := range m.Options {
		if value, ok := strings.CutPrefix(option, name+"="); ok {
			return value
		}
	}
	return ""
}

// Mounts lists the mounts, the oldest first.
func (r Root) Mounts() (mounts []Mount) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(r.Text("proc/mounts")) {
		if fields := strings.Fields(line); len(fields) >= 4 {
			mounts = append(mounts, Mount{
				Source:  unescape(fields[0]),
				Path:    unescape(fields[1]),
				Type:    fields[2],
				Options: strings.Split(fields[3], ","),
			})
		}
	}
	return mounts
}

// MountOf returns the mount that holds an absolute path, which need not exist yet.
func (r Root) MountOf(path string) Mount {
	path = existing(path)
	// A later mount hides those at and below its path.
	for _, mount := range slices.Backward(r.Mounts()) {
		if Within(path, mount.Path) {
			return mount
		}
	}
	return Mount{}
}

// Within reports whether a clean path is a directory or is below it.
func Within(path, directory string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(directory, "/")+"/")
}

// FreeSpace returns what an ordinary user may still write to the file system of a path, which need not exist yet.
func FreeSpace(path string) (bytesize.Size, error) {
	free, _, err := Space(path)
	return free, err
}

// Space returns the free space as FreeSpace does, and its sum with the space in use.
func Space(path string) (free, total bytesize.Size, err error) {
	var space syscall.Statfs_t
	err = syscall.Statfs(existing(path), &space)
	block := bytesize.Size(blockSize(&space))
	free = bytesize.Size(space.Bavail) * block
	used := bytesize.Size(space.Blocks-space.Bfree) * block
	return free, free + used, err
}

// existing returns the nearest of an absolute path's ancestors that exists, without links.
func existing(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil && path != filepath.Dir(path) {
		return existing(filepath.Dir(path))
	}
	return resolved
}
