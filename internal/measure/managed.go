package measure

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
)

// managedServer is what a run knows of the managed server that it is on. It is zero for any other server.
type managedServer struct {
	placement                   map[string]string
	dataDirectory, logDirectory string
}

// SetManagedServer tells a run that it is on a managed server, and gives its result the placement that /proc shows.
func (o *Options) SetManagedServer(s *server.Server) {
	checks := s.Verify()
	o.Monitor.PID = s.PID()
	o.managed = managedServer{
		placement:     checks.Found(),
		dataDirectory: s.DataDirectory(),
		logDirectory:  cmp.Or(s.Layout.Log, server.Home(s.Directory)).Data(),
	}

	o.Notes = slices.Clone(o.Notes) // other copies of the options share the list
	if err := checks.Err(); err != nil {
		o.Notes.Addf(result.TopicSettings, finding.Warning,
			"the server's placement has changed since it started: %v", err)
	}
}

// Placement returns the CPUs, the memory policy and the like that the managed server had, or nil if there is none.
func (o *Options) Placement() map[string]string { return o.managed.placement }

// InMemory is monitor.InMemory for the managed server's own directories, and for the further ones that
// engine.Database.Storage lists.
func (o *Options) InMemory(storage []string) []string {
	directories := []string{o.managed.logDirectory, o.managed.dataDirectory}
	for _, directory := range storage {
		if !filepath.IsAbs(directory) {
			directory = filepath.Join(o.managed.dataDirectory, directory)
		}
		directories = append(directories, directory)
	}
	return monitor.InMemory(directories...)
}
