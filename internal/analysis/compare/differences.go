package compare

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Kind is what a difference is in.
type Kind string

// The kinds.
const (
	Workload   Kind = "workload"
	Schema     Kind = "schema"
	Durability Kind = "durability"
	Server     Kind = "server"
	Placement  Kind = "placement"
	Hardware   Kind = "hardware"
	Kernel     Kind = "kernel"
	Client     Kind = "client"
	Setting    Kind = "server_setting"
)

var kinds = []Kind{Workload, Schema, Durability, Server, Placement, Hardware, Kernel, Client, Setting}

// Subject is something that a run records of its conditions.
type Subject struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key"`
}

// Difference is a subject with two values, of which an empty one is not there or not known.
type Difference struct {
	Subject
	A string `json:"a"`
	B string `json:"b"`
	// Unlike is true if the two then did different work, so that their ratio is no speed-up.
	Unlike bool `json:"unlike"`
}

type conditions map[Subject]string

func (c conditions) put(kind Kind, values map[string]string) {
	for key, value := range values {
		c[Subject{kind, key}] = value
	}
}

func known[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

// incidental matches the settings that say where and when a server runs, and not how.
var incidental = regexp.MustCompile(`(?i)^(port|report_port|hostname|server_uu?id|timestamp|pseudo_thread_id|rand_seed\d|last_insert_id|identity|insert_id|` +
	`original_commit_timestamp|statement_id|warning_count|error_count|gtid_(executed|purged|binlog_pos|binlog_state|current_pos)|` +
	`(pid|general_log|slow_query_log|log_slow_query|config|hba|ident)_file|(data|tmp|slave_load_tmp|replica_load_tmp)dir|data_directory|socket|` +
	`listen_addresses|bind_address|init_file|innodb_temp_data_file_path|max_logical_replication_workers|skip_(slave|replica)_start|` +
	`unix_socket_directories|innodb_directories|(relay_log|log_bin)(_basename|_index)|relay_log|wsrep_(node_name|data_home_dir))$`)

func conditionsOf(r *result.Result) conditions {
	c, s := conditions{}, r.Settings
	c.put(Workload, map[string]string{"workload": r.Workload, "mode": s.Mode, "statements": s.Statements, "isolation": s.Isolation, "terminals": known(s.Terminals),
		"rate": known(s.Rate), "rate-limit": known(s.RateLimit), "home": s.Home, "tls": fmt.Sprint(s.TLS), "bridged": fmt.Sprint(s.Bridged), "warehouses": known(s.Warehouses), "tables": known(s.Tables),
		"table-size": known(s.TableSize), "mix": strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.4g", s.Mix), "[]"), " ", ","),
		"warmup": fmt.Sprint(s.WarmupSeconds, "s"), "duration": strings.TrimPrefix(fmt.Sprint(s.DurationSeconds, "s"), "0s"), "transactions": known(s.Transactions)})
	if c[Subject{Workload, "paced"}] = fmt.Sprint(s.Paced); s.Pacing != nil {
		// The terminals follow from the warehouses, and the pool changes nothing in what they ask for.
		c.put(Workload, map[string]string{"terminals": fmt.Sprint(s.PerWarehouse, " a warehouse"), "warehouse-range": strings.TrimPrefix(fmt.Sprint(s.FirstHome, "-", s.LastHome), "0-0"),
			"keying-time-multiplier": fmt.Sprint(s.KeyingMultiplier), "think-time-multiplier": fmt.Sprint(s.ThinkMultiplier)})
		c[Subject{Client, "connections"}] = known(s.Connections)
	}
	c[Subject{Workload, "retried errors"}] = strings.Join(slices.Sorted(slices.Values(s.RetriedErrors)), ",")
	c[Subject{Server, "pooler"}] = string(r.Engine.Pooler)
	for name, value := range s.Script {
		c[Subject{Workload, strings.ReplaceAll(name, "_", "-")}] = fmt.Sprint(value)
	}
	if k := s.Keys; k != nil {
		c.put(Workload, map[string]string{"rand-type": string(k.Type), "rand-spec-iter": known(k.Iterations), "rand-spec-pct": known(k.HotRows),
			"rand-spec-res": known(k.HotDraws), "rand-pareto-h": known(k.ParetoH), "rand-zipfian-exp": known(k.ZipfianExponent)})
	}
	c.put(Schema, map[string]string{"foreign-keys": fmt.Sprint(s.ForeignKeys), "table options": layoutText(r.Data.Layout), "loaded by": string(r.Data.LoadedBy),
		"loaded warehouses": known(r.Data.Warehouses), "loaded rows": known(r.Data.TableSize)})
	if c[Subject{Durability, "durable"}] = "not known"; r.Durability.Durable != nil {
		c[Subject{Durability, "durable"}] = fmt.Sprint(*r.Durability.Durable)
	}
	c.put(Server, map[string]string{"engine": r.Engine.Name, "version": r.Engine.Version, "hosts": known(len(r.Hosts)), "profiled": fmt.Sprint(r.Profile != nil)})
	c.put(Placement, r.Engine.Placement)
	c.put(Setting, r.Engine.Settings)
	maps.DeleteFunc(c, func(s Subject, _ string) bool { return s.Kind == Setting && incidental.MatchString(s.Key) })
	for key, value := range r.Durability.Settings {
		delete(c, Subject{Setting, key})
		c[Subject{Durability, key}] = value
	}
	_, machine := r.DatabaseMachine()
	c.putMachine(machine)
	c.put(Hardware, map[string]string{"database's cores": known(coresOf(r))})
	c.put(Client, map[string]string{"cores": known(r.Client.CoresAvailable), "jdbc driver": r.Client.Driver})
	if m := r.Monitoring; m != nil {
		if c[Subject{Client, "on the database's machine"}] = fmt.Sprint(m.Shared); !m.Shared && r.Machine != nil {
			c.put(Client, map[string]string{"cpu": r.Machine.Model, "kernel": r.Machine.Kernel})
		}
	}
	return c
}

// layoutText has only a digest to go by, which is all that the tables keep.
func layoutText(digest string) string {
	switch digest {
	case "":
		return ""
	case workload.LayoutDigest(engine.Layout{}):
		return "none"
	default:
		return "some, with the digest " + digest
	}
}

func (c conditions) putMachine(m *topology.Machine) {
	if m == nil {
		return
	}
	var disks, links []string
	for _, disk := range m.Disks {
		disks = append(disks, strings.Join(strings.Fields(fmt.Sprint(disk.Name, " ", disk.Model, " ", disk.Size)), " "))
	}
	for _, nic := range m.NICs {
		links = append(links, strings.Join(strings.Fields(fmt.Sprint(nic.Name, " ", nic.Driver, " ", known(max(nic.Speed, 0)))), " "))
	}
	// A kernel keeps a slightly different amount of memory for itself at each boot.
	c.put(Hardware, map[string]string{"architecture": m.Architecture, "cpu": m.Model, "product": m.Product, "bios": m.BIOS, "virtual": fmt.Sprint(m.Virtual),
		"sockets": known(m.Sockets), "cores": known(m.Cores), "threads": known(len(m.CPUs)), "nodes": known(len(m.Nodes)),
		"memory": (m.Memory.Total / (64 * bytesize.MB) * 64 * bytesize.MB).String(), "disks": strings.Join(disks, ", "), "nics": strings.Join(links, ", ")})
	for _, cache := range m.Caches {
		c[Subject{Hardware, fmt.Sprint("L", cache.Level, " ", strings.ToLower(cache.Type), " cache")}] = cache.Size.String()
	}
	c.put(Kernel, map[string]string{"version": m.Kernel, "boot flags": m.BootFlags})
	c.put(Kernel, m.Knobs)
}

// makesUnlike reports whether a difference in a subject means different work.
func (s Subject) makesUnlike(a, b *result.Result) bool {
	switch s.Kind {
	case Workload:
		return !slices.Contains([]string{"warmup", "duration", "transactions"}, s.Key)
	case Schema:
		return s.Key == "foreign-keys" || s.Key == "loaded by"
	case Durability:
		return s.Key == "durable" && (!a.Settings.ReadOnly || !b.Settings.ReadOnly)
	default:
		return s == Subject{Client, "on the database's machine"} || s == Subject{Server, "profiled"}
	}
}

// differences leaves out what only one of two engines or workloads has, and a machine that only one run saw.
func differences(a, b *result.Result) (found []Difference) {
	before, after := conditionsOf(a), conditionsOf(b)
	subjects := maps.Clone(before)
	maps.Copy(subjects, after)
	seen := func(c conditions) bool { return c[Subject{Hardware, "architecture"}] != "" }
	for s := range subjects {
		x, y := before[s], after[s]
		otherEngine := a.Engine.Name != b.Engine.Name && (s.Kind == Setting || s.Kind == Durability)
		unseen := seen(before) != seen(after) && (s.Kind == Kernel || s.Kind == Hardware) && s.Key != "architecture"
		oneSided := (x == "" || y == "") && (otherEngine || unseen || (a.Workload != b.Workload && s.Kind == Workload))
		if x == y || oneSided {
			continue
		}
		if s.Kind == Setting && isHiddenPair(x, y) {
			continue
		}
		found = append(found, Difference{s, x, y, s.makesUnlike(a, b)})
	}
	sortDifferences(found)
	return found
}

func sortDifferences(all []Difference) {
	slices.SortStableFunc(all, func(x, y Difference) int {
		return cmp.Or(slices.Index(kinds, x.Kind)-slices.Index(kinds, y.Kind), strings.Compare(x.Key, y.Key))
	})
}

func (d Difference) String() string {
	return fmt.Sprintf("%s (%s, %s)", d.Key, cmp.Or(d.A, "none"), cmp.Or(d.B, "none"))
}
