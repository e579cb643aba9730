package cli

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/server"
)

// An empty value of a point takes away what the layers below give its key. For the plan's options that has happened
// when the point is read. This file does it for a file of settings and for a managed server.

// emptied is the names of the keys with a prefix whose values are empty.
func (pt *point) emptied(prefix string) (names []string) {
	for _, key := range pt.values.Keys() {
		if name, ok := strings.CutPrefix(key, prefix); ok && pt.values[key] == "" {
			names = append(names, name)
		}
	}
	return names
}

// emptySettings returns the settings of a point's file without those that the point empties. A setting that can be
// the empty text becomes that, where leaving it out would give it some other text.
func (r *resolver) emptySettings(pt *point, program installed.Program, filed, own server.Settings) server.Settings {
	names := pt.emptied(record.SetPrefix)
	if len(names) == 0 {
		return filed
	}
	known, settings := catalog.Nearest(program.Engine, program.Version), slices.Clone(filed)
	for _, name := range names {
		same := func(setting server.Setting) bool { return known.Resolve(setting.Key).Name == known.Resolve(name).Name }
		spec := known.Settings[known.Resolve(name).Name]
		key := record.SetPrefix + name
		// On an axis, an empty value alone stands for the server's default.
		varied := slices.ContainsFunc(r.plan.Vary, func(axis record.Axis) bool { return axis.Key == key })
		given := r.plan.Options[key] != "" || slices.ContainsFunc(settings, same)
		overridesDefault := slices.Contains(textsWithDefaults, spec.Name) && (given || !varied)
		// An empty log_bin would turn the log on.
		overridesOwn := spec.Kind == catalog.Text && spec.Name != "log_bin" && slices.ContainsFunc(own, same)
		settings = slices.DeleteFunc(settings, same)
		if overridesDefault || overridesOwn {
			empty := conffile.Entry{Group: "mysqld", Key: name}
			settings = append(settings, server.Setting{Entry: empty, Why: "emptied by the plan"})
		}
	}
	return settings
}

// textsWithDefaults is the settings that may be empty, and are not by default.
var textsWithDefaults = []string{"sql_mode", "old_mode", "search_path", "log_line_prefix"}

// emptyPlacement returns a managed server's placement without the parts that the point empties.
func (pt *point) emptyPlacement(p server.Placement) server.Placement {
	for _, key := range pt.emptied("") {
		switch key {
		case "cpus":
			p.CPUs = nil
		case "preload":
			p.Preload = nil
		case "run-from":
			p.RunFrom = ""
		case "huge-pages":
			p.HugePages = false
		case "open-files":
			p.OpenFiles = 0
		case "locked-memory":
			p.LockedMemory = 0
		}
		if (key == "numa-bind" && p.Policy == server.Bind) || (key == "numa-interleave" && p.Policy == server.Interleave) {
			p.Policy, p.Nodes = "", nil
		}
	}
	return p
}

// environmentOver is the point's variables, after those of a managed server that the point neither sets nor empties.
func (pt *point) environmentOver(own []string) []string {
	kept := slices.DeleteFunc(slices.Clone(own), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		_, given := pt.values[record.EnvPrefix+name]
		return given
	})
	return append(kept, pt.setup.placement.Environment...)
}
