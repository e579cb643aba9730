package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/outfile"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/server"
)

// outcomeHeading matches the first line of a file of recommended settings.
var outcomeHeading = regexp.MustCompile(`^# For .*, and .* with \d+ terminals\.`)

// SettingsPath is the file of the settings that a tuning recommends.
func (l *Runner) SettingsPath(setup *Setup) string {
	return filepath.Join(l.Directory, string(catalog.SyntaxOf(setup.program().Engine)))
}

func (l *Runner) hostPlanPath() string { return filepath.Join(l.Directory, "host-plan.json") }

// CheckOutcomePaths fails if WriteOutcome would replace a file of the user's.
func (l *Runner) CheckOutcomePaths(setup *Setup) error {
	return errors.Join(outfile.Check(l.SettingsPath(setup), outcomeHeading.Match), outfile.Check(l.hostPlanPath(), plan.IsSaved))
}

// WriteOutcome writes the whole configuration that a tuning recommends, and a host plan if that has knobs. It is given
// the values of the recommended point with none hidden, and returns the paths.
func (l *Runner) WriteOutcome(setup *Setup, tuning *compare.Tuning, values record.Values) (paths []string, err error) {
	settings, knobs := l.changesOf(values)
	file, err := l.recommendedFile(setup, settings, tuning.RecommendedChanges)
	if err != nil {
		return nil, err
	}
	heading := fmt.Sprintf("# For %s, and %s with %s terminals.\n",
		setup.program(), cmp.Or(l.Record.Plan.Options[record.Workload], "its workload"), values[search.Terminals])
	mode := fs.FileMode(0o644)
	if file.mayHoldSecrets() {
		mode = 0o600
	}
	paths = []string{l.SettingsPath(setup)}
	if err := durable.Write(paths[0], []byte(heading+file.text()), mode); err != nil {
		return nil, err
	}
	if len(knobs.Changes) > 0 {
		paths = append(paths, l.hostPlanPath())
		if err := durable.WriteJSON(paths[1], knobs, 0o644); err != nil {
			return nil, err
		}
	}
	for _, withheld := range file.withheld() {
		l.note(compare.TopicSettingsFile, finding.Warning,
			"the recommended file lacks %s, since that may hold a password; copy it in before you use the file", withheld)
	}
	if keys := benchmarkOnly(setup); len(keys) > 0 {
		l.note(compare.TopicSettingsFile, finding.Note,
			"the recommended file is for a server that serves nothing but benchmarks, since it sets %s; "+
				"to tune another, give its file as --config", strings.Join(keys, ", "))
	}
	return paths, l.Record.Save(l.Directory)
}

// changesOf turns a point's values into settings and knobs.
func (l *Runner) changesOf(values record.Values) (settings server.Settings, knobs *plan.Plan) {
	knobs = &plan.Plan{Format: plan.Format}
	for _, key := range values.Keys() {
		value, why := values[key], "found by tuning"
		if value == l.Record.Points[0].Values[key] {
			why = l.Record.Tuning.Reasons[key]
		}
		if name, ok := strings.CutPrefix(key, record.SetPrefix); ok {
			entry := conffile.Entry{Key: name, Value: strings.TrimPrefix(value, record.Bare), Bare: value == record.Bare}
			settings = append(settings, server.Setting{Entry: entry, Why: why})
		} else if name, ok := strings.CutPrefix(key, record.HostPrefix); ok {
			change := plan.Change{Key: knob.Key(name), From: l.Record.Tuning.Defaults[key], To: value, Why: why}
			knobs.Changes = append(knobs.Changes, change)
		}
	}
	return settings, knobs
}

// recommendedFile is the server's own file, then what SET GLOBAL has changed, then the file of --config,
// then --set, and then the tuning's settings.
func (l *Runner) recommendedFile(setup *Setup, tuned server.Settings, changes []record.SettingChange) (*settingsFile, error) {
	known := catalogOf(setup.program())
	file := &settingsFile{known: known}
	if setup.Server == nil {
		file.set(setup.Temporary.Settings)
	} else if err := file.copy(setup.Server.SettingsFile()); err != nil {
		return nil, err
	}
	var runtime server.Settings
	if site := l.sites[siteOf(setup)]; site != nil {
		runtime = site.loan.RuntimeSettings()
	}
	file.set(runtime)
	if path := l.Record.Plan.Options["config"]; path != "" {
		if err := file.copy(path); err != nil {
			return nil, err
		}
	}
	file.set(slices.DeleteFunc(slices.Clone(setup.Variation.Settings), func(s server.Setting) bool { return s.Line > 0 }))
	if !setup.hasUsersSettings() {
		file.set(tuned)
		return file, nil
	}
	// A line of the user's stays if the tuning only spells its value otherwise.
	own := byIdentity(known, slices.Concat(setup.OwnSettings(), runtime))
	file.set(slices.DeleteFunc(tuned, func(s server.Setting) bool {
		identity := known.Resolve(s.Key).Identity()
		old, written := own[identity]
		key := record.SetPrefix + identity.Name
		changed := slices.ContainsFunc(changes, func(c record.SettingChange) bool { return c.Key == key })
		return written && !changed && !strings.HasPrefix(old.Value, "-") // a negative value is derived from other settings
	}))
	return file, nil
}

// benchmarkOnly names the suggested settings of a temporary server that would harm a server with other work.
func benchmarkOnly(setup *Setup) (keys []string) {
	if setup.hasUsersSettings() {
		return nil
	}
	known := catalogOf(setup.program())
	given := keysOf(known, setup.Variation.Settings)
	for _, setting := range setup.Temporary.Settings {
		if suggest.PurposeOf(known, setting.Key) != suggest.Speed && !given.Overrides(setting.Key) {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}
