package experiment

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func catalogOf(program installed.Program) *catalog.Catalog {
	return catalog.Nearest(program.Engine, program.Version)
}

func keysOf(known *catalog.Catalog, settings server.Settings) *catalog.KeySet {
	keys := known.NewKeySet()
	for _, setting := range settings {
		keys.Add(setting.Key)
	}
	return keys
}

// byIdentity has the last of the settings for each that the server knows.
func byIdentity(known *catalog.Catalog, settings server.Settings) map[catalog.Key]server.Setting {
	last := map[catalog.Key]server.Setting{}
	for _, setting := range settings {
		last[known.Resolve(setting.Key).Identity()] = setting
	}
	return last
}

// program is the one that a tuning's trials run.
func (s *Setup) program() installed.Program {
	switch {
	case s.Variation.Program != nil:
		return *s.Variation.Program
	case s.Server != nil:
		return s.Server.Program
	default:
		return s.Temporary.Program
	}
}

// hasUsersSettings is false only for a temporary server with the suggested settings, which are dbdyno's to change.
func (s *Setup) hasUsersSettings() bool { return s.Server != nil || len(s.Temporary.Settings) == 0 }

// BeginTuning gives a tuning's record its starting point and its space, for data of a size. The server is nil if it is
// still to be made. Its errors are usage errors.
func BeginTuning(r *record.Record, setup *Setup, s *server.Server, size workload.Size) error {
	goal, program, directory := r.Plan.Goal, setup.program(), os.TempDir()
	var runtime server.Settings
	if s != nil {
		runtime = s.RuntimeSettings()
		directory = string(cmp.Or(s.Layout.Log, server.Home(s.Directory)))
	}
	inputs := setup.Variation.Placement.Resources(suggest.Inputs{
		Engine: program.Engine, Version: program.Version, Memory: goal.Memory, Terminals: setup.Run.Terminals,
		Data: suggest.DataSize(size.Tables, size.Warehouses, size.TableSize), Unsafe: goal.Unsafe,
	}, directory)
	if err := search.Supported(inputs); err != nil {
		return usage.Mark(err)
	}
	known := catalogOf(program)
	t := &record.Tuning{Reasons: record.Values{}, KeepsOwn: setup.hasUsersSettings(), Given: givenChanges(known, setup, runtime)}
	own := byIdentity(known, slices.Concat(setup.OwnSettings(), runtime, setup.Variation.Settings))
	if t.KeepsOwn {
		keepWithinLimits(&inputs, known, own)
	}
	// What the user gave with --set or --config holds for all trials.
	given := keysOf(known, setup.Variation.Settings).Overrides
	terminals := record.Values{search.Terminals: strconv.Itoa(setup.Run.Terminals)}
	start := terminals.With(nil)
	for _, suggestion := range suggest.For(inputs) {
		if given(suggestion.Key) || (t.KeepsOwn && isOwnersChoice(known, suggestion.Key, goal)) {
			continue
		}
		key := record.SetPrefix + suggestion.Key
		start[key] = cmp.Or(suggestion.Value, record.Bare)
		t.Reasons[key] = suggestion.Why
		current := own[known.Resolve(suggestion.Key).Identity()]
		if current.Key != suggestion.Key || current.Value != suggestion.Value {
			t.Current = 1
		}
	}
	var err error
	t.Space, err = spaceOf(goal, inputs, given)
	if err != nil {
		return usage.Mark(err)
	}
	t.HideSpace()
	r.Tuning = t
	r.Points = []record.Point{{Name: "suggested", Values: start}, {Name: "current", Values: terminals}}[:1+t.Current]
	return nil
}

// isOwnersChoice reports whether a tuning must leave a setting as the user has it. Durability stays too, whether it is
// on or off, so that the trials do the same work as the user's server.
func isOwnersChoice(known *catalog.Catalog, key string, goal *record.Goal) bool {
	return suggest.PurposeOf(known, key) != suggest.Speed || (!goal.Unsafe && search.DecidesDurability(known, key))
}

// keepWithinLimits sizes the suggestions and the space for limits that the tuning will not raise.
func keepWithinLimits(inputs *suggest.Inputs, known *catalog.Catalog, own map[catalog.Key]server.Setting) {
	limit := func(name string) float64 {
		setting := known.Settings[name]
		value, err := known.Parse(setting, cmp.Or(own[catalog.Key{Name: name}].Value, setting.Default))
		if err != nil {
			return 0
		}
		return value.Number
	}
	inputs.Connections = int(limit("max_connections"))
	if inputs.Engine == db.OpenGauss {
		const name = "max_process_memory"
		inputs.Memory = min(inputs.Memory, cmp.Or(known.Settings[name].Bytes(limit(name)), inputs.Memory))
	}
}

// CheckSpace refuses a tuning whose space has a setting that only the owner of the server can decide.
func CheckSpace(r *record.Record, setup *Setup) error {
	if !r.Tuning.KeepsOwn {
		return nil
	}
	known, file := catalogOf(setup.program()), r.Plan.Goal.Space
	for _, key := range r.Tuning.Space.Keys() {
		name, isSetting := strings.CutPrefix(key, record.SetPrefix)
		if purpose := suggest.PurposeOf(known, name); isSetting && purpose != suggest.Speed {
			return usage.Mark(fmt.Errorf("%s: %s is for %s, which a tuning never changes on a server or in a file of yours; "+
				"give a value with --set, or compare some with `dbdyno sweep --vary %s=A,B`", file, name, purpose, key))
		}
	}
	return nil
}

// givenChanges is what SET GLOBAL, --config and --set change of the settings in the server's file, each over those before it.
func givenChanges(known *catalog.Catalog, setup *Setup, runtime server.Settings) (changes []record.SettingChange) {
	shown := func(s server.Setting) string {
		if s.Bare {
			return s.Key
		}
		return db.RedactSetting(s.Key, s.Value)
	}
	current := byIdentity(known, setup.OwnSettings())
	for _, setting := range slices.Concat(runtime, setup.Variation.Settings) {
		identity := known.Resolve(setting.Key).Identity()
		old, had := current[identity]
		current[identity] = setting
		isOwnFile := setup.Server == nil && setting.Line > 0
		if !isOwnFile && (!had || old.Key != setting.Key || old.Value != setting.Value) {
			key := record.SetPrefix + identity.Name
			changes = append(changes, record.SettingChange{Key: key, Old: shown(old), New: shown(setting), Given: true})
		}
	}
	return changes
}
