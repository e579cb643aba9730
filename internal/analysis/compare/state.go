package compare

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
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
	durable *bool
	machine map[string]string
}

// StateOf is the state that a run measured.
func StateOf(r *result.Result, database record.Database) State {
	s := State{Workload: r.Workload, Engine: r.Engine, Data: &r.Data, ForeignKeys: r.Settings.ForeignKeys, Database: database}
	if !r.Settings.ReadOnly {
		s.durable = r.Durability.Durable
	}
	if _, m := r.DatabaseMachine(); m != nil {
		s.machine = map[string]string{"architecture": m.Architecture, "cpu": m.Model, "threads": strconv.Itoa(len(m.CPUs))}
	}
	return s
}

// ServerChanges is how the server's product and version differ in a later state, and a managed server's own file.
func (s State) ServerChanges(now State) []Difference {
	identity := func(e result.Engine) map[string]string {
		return map[string]string{"engine": e.Name, "version": e.Version}
	}
	server := changes(Server, identity(s.Engine), identity(now.Engine))
	return slices.Concat(server, changes(Setting, s.Configured, now.Configured))
}

// SettingChanges is how the settings in effect differ in a later state, and the processors that the server runs on.
func (s State) SettingChanges(now State) []Difference {
	settings := slices.DeleteFunc(changes(Setting, s.Engine.Settings, now.Engine.Settings), movesByItself)
	return slices.Concat(settings, changes(Hardware, s.machine, now.machine))
}

// TableChanges is how the tables' definitions and sizes differ in a later state.
func (s State) TableChanges(now State) []Difference {
	return slices.Concat(changes(Schema, s.Definitions, now.Definitions), changes(Schema, s.load(now), now.load(s)))
}

// DurabilityChanges finds commits that were durable in only one of two runs, which may show in no setting before or
// after them. Only trials that stored the same format are compared, since what counts as durable is judged anew in each.
func (s State) DurabilityChanges(now State) []Difference {
	if s.durable == nil || now.durable == nil || *s.durable == *now.durable || s.Format != now.Format {
		return nil
	}
	return []Difference{{Subject{Durability, "durable"}, strconv.FormatBool(*s.durable), strconv.FormatBool(*now.durable), true}}
}

// Changes is all of those.
func (s State) Changes(now State) []Difference {
	return slices.Concat(s.ServerChanges(now), s.TableChanges(now), s.SettingChanges(now), s.DurabilityChanges(now))
}

// load describes the loaded data, as far as it can be compared with another state's.
func (s State) load(other State) map[string]string {
	if s.Data == nil {
		return nil
	}
	described := map[string]string{
		"loaded by":         string(s.Data.LoadedBy),
		"loaded warehouses": known(s.Data.Warehouses),
		"loaded tables":     known(s.Data.Tables),
		"loaded rand-type":  string(s.Data.Keys),
		"table options":     layoutText(s.Data.Layout),
		"foreign-keys":      strconv.FormatBool(s.ForeignKeys),
	}
	if s.knowsItsRows() && other.knowsItsRows() {
		described["loaded rows"] = known(s.Data.TableSize)
	}
	return described
}

// knowsItsRows is false for tables that lack some. A run on those judges for itself whether they are too many.
func (s State) knowsItsRows() bool { return s.Data != nil && s.Data.TableSize > 0 && !s.movesItsSize() }

// movesItsSize is true if the size of the tables is only known from their last id, and the workload itself moves that.
func (s State) movesItsSize() bool {
	unlabelled := s.Data != nil && s.Data.LoadedBy == result.LoadedByOther
	return unlabelled && (strings.HasSuffix(s.Workload, "_insert") || strings.HasSuffix(s.Workload, "_delete"))
}

// moving matches the settings beyond the incidental ones that a server changes by itself, or that follow its port or its
// disk, or that tell apart the nodes behind one address.
var moving = regexp.MustCompile(`(?i)^(parameter\.)?(.*_port|.*_socket|gtid_(owned|slave_pos)|system_time_zone|report_host|` +
	`innodb_thread_sleep_delay|wsrep_start_position|ob_last_schema_version|ob_(statement_)?trace_id|` +
	`server_id|wsrep_node_.*|wsrep_provider_options|wsrep_sst_receive_address|auto_increment_offset|` +
	`rootservice_list|all_server_list|datafile_size|log_disk_size)$`)

func movesByItself(d Difference) bool {
	paths := strings.HasPrefix(d.A, "/") && strings.HasPrefix(d.B, "/") && !strings.Contains(d.Key, "librar")
	return paths || incidental.MatchString(d.Key) || moving.MatchString(d.Key)
}

// changes finds none if either map is nil.
func changes(kind Kind, before, now map[string]string) (found []Difference) {
	if before == nil || now == nil {
		return nil
	}
	keys := maps.Clone(before)
	maps.Copy(keys, now)
	for key := range keys {
		a, b := before[key], now[key]
		if a != b && !isHiddenPair(a, b) {
			found = append(found, Difference{Subject: Subject{kind, key}, A: a, B: b})
		}
	}
	sortDifferences(found)
	return found
}

// isHiddenPair reports whether two values cannot be told apart, since a hidden one may stand for any but the empty one.
func isHiddenPair(a, b string) bool {
	return (a == record.Hidden && b != "") || (b == record.Hidden && a != "")
}

// mostChanges bounds those that a message names.
const mostChanges = 12

// DescribeChanges words each difference as a change from A to B, and each subject once.
func DescribeChanges(all []Difference, separator string) string {
	var texts []string
	seen := map[Subject]bool{}
	for _, d := range all {
		if seen[d.Subject] {
			continue
		}
		seen[d.Subject] = true
		switch {
		case d.A == "":
			texts = append(texts, fmt.Sprintf("%s is new: %.200s", d.Key, d.B))
		case d.B == "":
			texts = append(texts, fmt.Sprintf("%s is gone; it was %.200s", d.Key, d.A))
		default:
			texts = append(texts, fmt.Sprintf("%s was %.200s, and is %.200s", d.Key, d.A, d.B))
		}
	}
	if more := len(texts) - mostChanges; more > 0 {
		texts = append(texts[:mostChanges], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, separator)
}

// judgeRepeats finds the points whose runs were not alike. Their mean is wrong if the database or the work was another.
func judgeRepeats(f *finding.List, points []*Point) {
	var changed []Difference
	var minor []string
	for _, p := range points {
		for _, r := range p.runs[min(len(p.runs), 1):] {
			first := p.runs[0].state()
			for _, d := range first.Changes(r.state()) {
				if !isSizedAnew(d) {
					changed = append(changed, d)
				} else if !slices.Contains(minor, d.Key) {
					minor = append(minor, d.Key)
				}
			}
			for _, d := range differences(p.Example(), r.Result) {
				switch {
				case d.Kind == Setting || (d.Key == "table-size" && first.movesItsSize()):
				case d.Unlike && d.Kind != Durability:
					changed = append(changed, d)
				case !slices.Contains(minor, d.Key):
					minor = append(minor, d.Key)
				}
			}
		}
	}
	if len(changed) > 0 {
		f.Addf(TopicMixed, finding.Error, "runs that measured different things are averaged as repeats: from one to another, %s",
			DescribeChanges(changed, "; "))
	} else if len(minor) > 0 {
		f.Addf(TopicMixed, finding.Warning, "runs are taken as repeats, but differ in %.300s", strings.Join(minor, ", "))
	}
}

// isSizedAnew reports whether a size differs only as much as the suggestions for two temporary servers do, which follow
// the free room on the disk.
func isSizedAnew(d Difference) bool {
	const most = 1.25
	amount := func(text string) float64 {
		if size, err := bytesize.Parse(text); err == nil {
			return float64(size)
		}
		number, _ := strconv.ParseFloat(text, 64) // which is 0 for any other text
		return number
	}
	a, b := amount(d.A), amount(d.B)
	return d.Kind == Setting && suggest.FollowsFreeCapacity(d.Key) && max(a, b) < most*min(a, b)
}

func (r run) state() State { return StateOf(r.Result, r.database) }
