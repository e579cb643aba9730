package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/digest"
)

// mainSettings is those of a server that a reader looks for first.
var mainSettings = strings.Fields(`shared_buffers huge_pages max_connections max_wal_size checkpoint_timeout wal_buffers wal_level wal_compression wal_sync_method
	innodb_buffer_pool_size innodb_redo_log_capacity innodb_log_file_size innodb_flush_method innodb_io_capacity innodb_adaptive_hash_index large_pages performance_schema
	cache_size page_size`)

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

func sorted[T string | int](values map[string]T) (list []pair) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, pair{name, fmt.Sprint(values[name])})
	}
	return list
}

func (v *run) settings() section {
	main := map[string]string{}
	for _, name := range mainSettings {
		if value, known := v.Engine.Settings[name]; known {
			main[name] = value
		}
	}
	maps.Copy(main, v.Durability.Settings)
	server := append([]pair{{"Version", v.Engine.Version}}, sorted(main)...)
	if m := v.Monitoring; m != nil {
		server = append(server, pair{"Shortest round trip", when(m.Ping > 0, report.Figure(m.Ping)+" ms")})
		if p := m.Processes; p != nil {
			server = append(server, pair{"May run on CPUs", p.CPUs.String()}, pair{"CPU quota", when(p.Quota > 0, report.Figure(p.Quota)+" CPUs")})
		}
	}
	build := ""
	if v.Build != nil {
		build = v.Build.String()
	}
	c, s := v.Client, section{ID: "settings", Title: "Settings"}
	s.add(block{Title: "Run", Width: half, Pairs: v.runSettings()}, block{Title: "Server", Width: half, Pairs: pairs(server...)},
		block{Title: "What dbdyno itself cost", Width: full, Pairs: pairs(
			pair{"CPU for each transaction", when(v.Total().Completed > 0, report.Figure(c.CPUPerTransaction)+" µs")},
			pair{"Round trips for each", when(v.Total().Completed > 0, tenths(c.RoundTrips))},
			pair{"CPUs kept busy", fmt.Sprintf("%s of %d", report.Figure(c.CoresUsed), c.CoresAvailable)}, pair{"May run on CPUs", c.CPUs.String()},
			pair{"Memory at most", when(c.PeakRSS > 0, bytesize.Size(c.PeakRSS).String())}, pair{"Way of waiting", string(c.Waiting)}, pair{"Build", build})},
		block{Title: "Placement of the server", Width: full, Pairs: sorted(v.Engine.Placement)},
		block{Title: fmt.Sprintf("All %s of the server", report.Count(len(v.Engine.Settings), "setting")), Width: full, Pairs: sorted(v.Engine.Settings), Folded: true})
	return s
}

func (v *run) runSettings() []pair {
	s := v.Settings
	count := func(n int) string { return when(n > 0, humanize.Comma(int64(n))) }
	yes := map[bool]string{true: "yes", false: "no"}
	var mix, hosts []string
	for _, share := range s.Mix {
		mix = append(mix, fmt.Sprintf("%.4g", share))
	}
	for _, host := range v.Hosts {
		hosts = append(hosts, fmt.Sprintf("%s (%s)", host.Address, report.Count(host.Terminals, s.SessionNoun())))
	}
	list := []pair{{"Database", s.Database}, {"Hosts", when(len(hosts) > 1, strings.Join(hosts, ", "))}, {"Terminals", cmp.Or(when(s.Paced, report.Terminals(s)), count(s.Terminals))},
		{"Warehouses", count(s.Warehouses)}, {"Tables", when(s.Warehouses == 0, count(s.Tables))},
		{"Sets of tables", when(s.Warehouses > 0 && s.Tables > 1, count(s.Tables))},
		{"Rows in each", when(s.TableSize <= v.Data.TableSize, count(s.TableSize))},
		{"Keys up to", when(s.TableSize > v.Data.TableSize, count(s.TableSize))},
		{"Warm-up", digest.Duration(s.WarmupSeconds)}, {"Duration", when(s.DurationSeconds > 0, digest.Duration(s.DurationSeconds))}, {"Transactions", count(int(s.Transactions))},
		{"Rate", cmp.Or(when(s.Rate > 0, fmt.Sprintf("%g a second", s.Rate)), when(s.Paced, "by keying and think times"), "closed loop")}, {"Rate limit", when(s.RateLimit > 0, fmt.Sprintf("%g a second", s.RateLimit))},
		{"Mode", s.Mode}, {"Statements", s.Statements}, {"Isolation", s.Isolation}, {"Homes", s.Home}, {"Mix in %", strings.Join(mix, " / ")},
		{"Foreign keys", yes[s.ForeignKeys]}, {"TLS", yes[s.TLS]}, {"Seed", fmt.Sprint(s.Seed)}, {"Check", s.Check}, {"Loaded by", string(v.Data.LoadedBy)}}
	if k := s.Keys; k != nil {
		list = append(list, pair{"Keys", string(k.Type) + map[string]string{
			"gaussian": fmt.Sprintf(", %d iterations", k.Iterations), "special": fmt.Sprintf(", %d%% of draws in %d%% of rows", k.HotDraws, k.HotRows),
			"pareto": fmt.Sprintf(", h %g", k.ParetoH), "zipfian": fmt.Sprintf(", exponent %g", k.ZipfianExponent)}[string(k.Type)]})
	}
	return pairs(append(list, sorted(s.Script)...)...)
}

func (v *run) hardware() section {
	s := section{ID: "hardware", Title: "Hardware"}
	roles, machines := []string{"Client"}, []*topology.Machine{v.Machine}
	if m := v.Monitoring; m != nil && m.Shared {
		roles[0] = "Client and server"
	} else if m != nil && m.Host != nil {
		roles, machines = []string{"Server", "Client"}, []*topology.Machine{m.Host, v.Machine}
	}
	var listings []block
	for i, m := range machines {
		if m == nil || len(m.CPUs) == 0 {
			continue
		}
		s.add(block{Title: roles[i], Width: map[int]width{1: full, 2: half}[len(machines)], Pairs: pairs(
			pair{"Name", m.Name}, pair{"Product", strings.TrimPrefix(m.Product+when(m.Virtual, ", a virtual machine"), ", ")}, pair{"Processor", m.Model},
			pair{"CPUs", fmt.Sprintf("%d on %s in %s", len(m.CPUs), report.Count(m.Cores, "core"), report.Count(m.Sockets, "socket"))},
			pair{"NUMA nodes", when(len(m.Nodes) > 0, fmt.Sprint(len(m.Nodes)))}, pair{"Memory", m.Memory.Total.String()},
			pair{"Memory limit", when(m.Memory.Limit > 0, m.Memory.Limit.String())}, pair{"Kernel", strings.TrimSpace(m.Kernel + " " + m.Architecture)})})
		listings = append(listings, block{Title: roles[i] + ": caches, nodes, network, disks and kernel settings", Listing: report.Machine(m), Folded: true})
	}
	s.add(listings...)
	return s
}
