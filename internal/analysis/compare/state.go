package compare

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

// State is what a database was like for a run. Runs may be averaged only if they measured the same state.
// A part that one of two states does not know is not compared.
type State struct {
	Workload    string
	Engine      result.Engine
	Data        *result.Data
	ForeignKeys bool
	record.Database

	// Only a run shows these.
	durable    *bool
	processors map[string]string
}

// StateOf returns the state that a run measured.
func StateOf(r *result.Result, database record.Database) State {
	state := State{
		Workload:    r.Workload,
		Engine:      r.Engine,
		Data:        &r.Data,
		ForeignKeys: r.Settings.ForeignKeys,
		Database:    database,
	}
	if !r.Settings.ReadOnly {
		state.durable = r.Durability.Durable
	}
	if _, machine := r.DatabaseMachine(); machine != nil {
		state.processors = map[string]string{
			"architecture": machine.Architecture,
			"cpu":          machine.Model,
			"threads":      strconv.Itoa(len(machine.CPUs)),
		}
	}
	return state
}

func (r run) state() State { return StateOf(r.Result, r.database) }

// Changes returns every way in which a later state differs.
func (s State) Changes(now State) []Difference {
	return slices.Concat(s.ServerChanges(now), s.TableChanges(now), s.SettingChanges(now), s.DurabilityChanges(now))
}

// ServerChanges returns how a later state differs in the server's product and version, and in a managed server's file.
func (s State) ServerChanges(now State) []Difference {
	identity := func(engine result.Engine) map[string]string {
		return map[string]string{"engine": engine.Name, "version": engine.Version}
	}
	server := changes(Server, identity(s.Engine), identity(now.Engine))
	return slices.Concat(server, changes(Setting, s.Configured, now.Configured))
}

// SettingChanges returns how a later state differs in the settings in effect, and in the server's processors.
func (s State) SettingChanges(now State) []Difference {
	settings := slices.DeleteFunc(changes(Setting, s.Engine.Settings, now.Engine.Settings), movesByItself)
	return slices.Concat(settings, changes(Hardware, s.processors, now.processors))
}

// TableChanges returns how a later state differs in the definitions and sizes of the tables.
func (s State) TableChanges(now State) []Difference {
	withRows := s.knowsItsRows() && now.knowsItsRows()
	definitions := changes(Schema, s.Definitions, now.Definitions)
	return slices.Concat(definitions, changes(Schema, s.describeData(withRows), now.describeData(withRows)))
}

// DurabilityChanges finds commits that were durable in only one of two runs, which may show in no setting before or
// after them. Only trials that stored the same format are compared, since each judges anew what counts as durable.
func (s State) DurabilityChanges(now State) []Difference {
	if s.durable == nil || now.durable == nil || *s.durable == *now.durable || s.Format != now.Format {
		return nil
	}
	return []Difference{{
		Subject: durable,
		A:       strconv.FormatBool(*s.durable),
		B:       strconv.FormatBool(*now.durable),
		Unlike:  true,
	}}
}

// describeData returns what is known of the loaded data, or nil if the state does not know it.
func (s State) describeData(withRows bool) map[string]string {
	if s.Data == nil {
		return nil
	}
	described := map[string]string{
		"loaded by":         string(s.Data.LoadedBy),
		"loaded warehouses": option.UnlessZero(s.Data.Warehouses),
		"loaded tables":     option.UnlessZero(s.Data.Tables),
		"loaded scale":      scaleText(s.Data.Scale),
		"loaded rand-type":  string(s.Data.Keys),
		"table options":     layoutText(s.Data.Layout),
		"foreign-keys":      strconv.FormatBool(s.ForeignKeys),
	}
	if withRows {
		described["loaded rows"] = option.UnlessZero(s.Data.TableSize)
	}
	return described
}

// knowsItsRows is false for tables that lack some rows. A run on such tables judges for itself whether too many are
// missing.
func (s State) knowsItsRows() bool { return s.Data != nil && s.Data.TableSize > 0 && !s.movesItsSize() }

// movesItsSize reports whether the size of the tables is known only from their last id, and the workload moves that id.
func (s State) movesItsSize() bool {
	unlabelled := s.Data != nil && s.Data.LoadedBy == result.LoadedByOther
	mover, mayMove := audit.For(s.Workload).(audit.IDMover)
	return unlabelled && mayMove && mover.MovesLastID(s.Workload)
}

// movingSetting matches the settings beyond the incidental ones that a server changes by itself, that follow its port
// or its disk, or that tell apart the nodes behind one address.
var movingSetting = regexp.MustCompile(`(?i)^(parameter\.)?(` +
	`.*_port|.*_socket|gtid_(owned|slave_pos)|system_time_zone|report_host|` +
	`innodb_thread_sleep_delay|wsrep_start_position|ob_last_schema_version|ob_(statement_)?trace_id|` +
	`server_id|wsrep_node_.*|wsrep_provider_options|wsrep_sst_receive_address|auto_increment_offset|` +
	`rootservice_list|all_server_list|datafile_size|log_disk_size` +
	`)$`)

func movesByItself(change Difference) bool {
	bothPaths := strings.HasPrefix(change.A, "/") && strings.HasPrefix(change.B, "/")
	isLocation := bothPaths && !strings.Contains(change.Key, "librar")
	return isLocation || incidentalSetting.MatchString(change.Key) || movingSetting.MatchString(change.Key)
}

// changes returns the keys in which two maps differ. It finds none if either map is nil.
func changes(kind Kind, before, now map[string]string) []Difference {
	if before == nil || now == nil {
		return nil
	}
	var found []Difference
	for _, key := range keysOfBoth(before, now) {
		if before[key] != now[key] && !isHiddenPair(before[key], now[key]) {
			found = append(found, Difference{Subject: Subject{Kind: kind, Key: key}, A: before[key], B: now[key]})
		}
	}
	sortDifferences(found)
	return found
}

// isHiddenPair reports whether two values cannot be told apart. A hidden value may stand for any but the empty one.
func isHiddenPair(a, b string) bool {
	return (a == record.Hidden && b != "") || (b == record.Hidden && a != "")
}

// maxNamedChanges bounds the changes that a message names.
const maxNamedChanges = 12

// DescribeChanges words each difference as a change from A to B, and each subject once.
func DescribeChanges(all []Difference, separator string) string {
	var texts []string
	seen := map[Subject]bool{}
	for _, change := range all {
		if !seen[change.Subject] {
			seen[change.Subject] = true
			texts = append(texts, describeChange(change))
		}
	}
	if more := len(texts) - maxNamedChanges; more > 0 {
		texts = append(texts[:maxNamedChanges], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, separator)
}

func describeChange(change Difference) string {
	switch {
	case change.A == "":
		return fmt.Sprintf("%s is new: %.200s", change.Key, change.B)
	case change.B == "":
		return fmt.Sprintf("%s is gone; it was %.200s", change.Key, change.A)
	default:
		return fmt.Sprintf("%s was %.200s, and is %.200s", change.Key, change.A, change.B)
	}
}
