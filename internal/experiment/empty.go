package experiment

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/trials"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// An empty value of a point takes away what the layers below give its key. For the plan's options that happens when the
// point is read. This file does it for a file of settings and for a managed server.

// emptiedSettings returns the names of the settings that the point gives an empty value.
func (p *point) emptiedSettings() []string {
	var names []string
	for _, key := range p.values.Keys() {
		if name, ok := strings.CutPrefix(key, record.SetPrefix); ok && p.empties(key) {
			names = append(names, name)
		}
	}
	return names
}

func (p *point) empties(key string) bool {
	value, has := p.values[key]
	return has && value == ""
}

// textsWithDefaults are the settings that may be empty, and are not by default.
var textsWithDefaults = []string{"sql_mode", "old_mode", "search_path", "log_line_prefix"}

// withoutEmptiedSettings returns the settings of a point's file, less the settings that the point empties. A setting
// that can be the empty text becomes that, where leaving it out would give it some other text.
func (r *resolver) withoutEmptiedSettings(p *point, setup *trials.Setup, filed server.Settings) server.Settings {
	names := p.emptiedSettings()
	if len(names) == 0 {
		return filed
	}

	known := setup.Catalog()
	own := setup.OwnSettings()
	settings := slices.Clone(filed)
	for _, name := range names {
		resolved := known.Resolve(name).Name
		isSame := func(setting server.Setting) bool { return known.Resolve(setting.Key).Name == resolved }
		spec := known.Settings[resolved]

		// On an axis, an empty value stands for the server's default, unless it has another value to take away.
		key := record.SetPrefix + name
		hasOtherValue := r.plan.Options[key] != "" || slices.ContainsFunc(settings, isSame)
		meansDefault := r.plan.Varies(key) && !hasOtherValue
		overridesDefault := slices.Contains(textsWithDefaults, spec.Name) && !meansDefault
		// An empty log_bin would turn the log on.
		overridesOwn := spec.Kind == catalog.Text && spec.Name != "log_bin" && slices.ContainsFunc(own, isSame)

		settings = slices.DeleteFunc(settings, isSame)
		if overridesDefault || overridesOwn {
			empty := conffile.Entry{Group: conffile.ServerGroup, Key: name}
			settings = append(settings, server.Setting{Entry: empty, Why: "emptied by the plan"})
		}
	}
	return settings
}

// withoutEmptiedPlacement returns a managed server's placement, less the parts that the point empties.
func (p *point) withoutEmptiedPlacement(placement server.Placement) server.Placement {
	if p.empties(option.CPUs.Name) {
		placement.CPUs = nil
	}
	if p.empties(option.Preload.Name) {
		placement.Preload = nil
	}
	if p.empties(option.RunFrom.Name) {
		placement.RunFrom = ""
	}
	if p.empties(option.HugePages.Name) {
		placement.HugePages = false
	}
	if p.empties(option.OpenFiles.Name) {
		placement.OpenFiles = 0
	}
	if p.empties(option.LockedMemory.Name) {
		placement.LockedMemory = 0
	}

	unbinds := placement.Policy == server.Bind && p.empties(option.NUMABind.Name)
	endsInterleaving := placement.Policy == server.Interleave && p.empties(option.NUMAInterleave.Name)
	if unbinds || endsInterleaving {
		placement.Policy = ""
		placement.Nodes = nil
	}
	return placement
}

// environmentOver returns the variables of a managed server that the point neither sets nor empties, and then the
// point's own.
func (p *point) environmentOver(own []string) []string {
	kept := slices.DeleteFunc(slices.Clone(own), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		_, given := p.values[record.EnvPrefix+name]
		return given
	})
	return append(kept, option.Env.All(p.Options)...)
}
