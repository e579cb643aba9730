package monitor

import (
	"fmt"
	"path/filepath"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// InMemory gives the reasons why files in the directories would not survive a power cut: one for each kind of storage
// that keeps any of them in memory alone. It passes over a directory that is not there, or is closed to this user.
func InMemory(directories ...string) []string {
	return inMemory(directories, func(directory string) string { return directory })
}

// inMemory looks for each directory where locate says that it is.
func inMemory(directories []string, locate func(string) string) (reasons []string) {
	named := map[string]bool{}
	for _, directory := range directories {
		storage, _ := kernel.VolatileStorage(locate(directory))
		if storage == "" || named[storage] {
			continue
		}
		named[storage] = true
		if directory == "." {
			directory = "the data directory"
		}
		reasons = append(reasons, fmt.Sprintf("%s is on a %s, so it is only in memory", directory, storage))
	}
	return reasons
}

// Storage is InMemory for the server that is followed, which may see other mounts than this process does.
// The directories are as engine.Database.Storage lists them.
func (a *Agent) Storage(directories []string, reasons *[]string) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	process := fmt.Sprint("/proc/", a.family.main)
	if _, err := kernel.VolatileStorage(process + "/cwd"); err != nil {
		return err
	}
	*reasons = inMemory(directories, func(directory string) string {
		if filepath.IsAbs(directory) {
			return process + "/root" + directory
		}
		return process + "/cwd/" + directory
	})
	if *reasons == nil {
		*reasons = []string{} // JSON-RPC takes null for no answer
	}
	return nil
}
