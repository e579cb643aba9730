package measure

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/result"
	managed "github.com/dbdyno/dbdyno/internal/server"
)

// Place tells a run of the managed server that it is on, and gives its result what /proc shows of that.
func (o *Options) Place(s *managed.Server) {
	checks := s.Verify()
	o.placement, o.Monitor.PID, o.Notes = checks.Found(), s.PID(), slices.Clone(o.Notes)
	if err := checks.Err(); err != nil {
		o.Notes.Addf(result.TopicSettings, finding.Warning, "the server's placement has changed since it started: %v", err)
	}
	o.dataDirectory, o.logDirectory = s.DataDirectory(), cmp.Or(s.Layout.Log, managed.Home(s.Directory)).Data()
}

// InMemory is monitor.InMemory for the managed server of Place, and the directories that engine.Database.Storage lists.
func (o *Options) InMemory(storage []string) []string {
	directories := []string{o.logDirectory, o.dataDirectory}
	for _, directory := range storage {
		if !filepath.IsAbs(directory) {
			directory = filepath.Join(o.dataDirectory, directory)
		}
		directories = append(directories, directory)
	}
	return monitor.InMemory(directories...)
}

// Placement is what Place found.
func (o *Options) Placement() map[string]string { return o.placement }
