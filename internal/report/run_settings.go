package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/report/hosttext"
	"github.com/dbdyno/dbdyno/internal/result"
)

// settings shows how the run, the server and the client were set up.
func (r *storedRun) settings() Section {
	allSettings := "All " + wording.Count(len(r.Engine.Settings), "setting") + " of the server"
	return Section{ID: "settings", Title: "Settings", Blocks: []Block{
		{Title: "Run", Width: Half, Pairs: r.runPairs()},
		{Title: "Server", Width: Half, Pairs: r.serverPairs()},
		{Title: "What dbdyno itself cost", Width: Full, Pairs: r.clientPairs()},
		{Title: "Placement of the server", Width: Full, Pairs: sortedPairs(r.Engine.Placement)},
		{Title: allSettings, Width: Full, Pairs: sortedPairs(r.Engine.Settings), Folded: true},
	}}
}

// sortedPairs returns the entries of a map by name, with those whose value is empty.
func sortedPairs[T string | int](values map[string]T) []Pair {
	var pairs []Pair
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, Pair{Name: name, Value: fmt.Sprint(values[name])})
	}
	return pairs
}

func (l *pairList) addAll(pairs []Pair) {
	for _, pair := range pairs {
		l.add(pair.Name, pair.Value)
	}
}

// addCount appends a count, unless it is 0.
func (l *pairList) addCount(name string, count int) {
	if count > 0 {
		l.add(name, wording.Integer(count))
	}
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func (r *storedRun) runPairs() []Pair {
	s := r.Settings
	var pairs pairList
	pairs.add("Database", s.Database)
	pairs.add("Schema", s.Schema)
	pairs.add("Hosts", r.severalHosts())
	if s.Paced {
		pairs.add("Terminals", describe.Terminals(s))
	} else {
		pairs.addCount("Terminals", s.Terminals)
	}
	r.addSizePairs(&pairs)
	addTimingPairs(&pairs, s)

	pairs.add("Mode", s.Mode)
	pairs.add("Statements", s.Statements)
	pairs.add("Isolation", s.Isolation)
	pairs.add("Homes", s.Home)
	pairs.add("Mix in %", mixText(s.Mix))
	pairs.add("Foreign keys", yesOrNo(s.ForeignKeys))
	if !s.TLSUnobserved {
		pairs.add("TLS", yesOrNo(s.TLS))
	}
	pairs.add("Seed", fmt.Sprint(s.Seed))
	pairs.add("Check", s.Check)
	pairs.add("Loaded by", string(r.Data.LoadedBy))
	pairs.add("Keys", keysText(s))
	pairs.addAll(sortedPairs(s.Script))
	return pairs
}

// severalHosts lists the hosts with their terminals. It is empty if the run had only one.
func (r *storedRun) severalHosts() string {
	if len(r.Hosts) <= 1 {
		return ""
	}
	var hosts wording.Phrases
	for _, host := range r.Hosts {
		hosts.Addf("%s (%s)", host.Address, wording.Count(host.Terminals, r.Settings.SessionNoun()))
	}
	return hosts.String()
}

func (r *storedRun) addSizePairs(pairs *pairList) {
	s := r.Settings
	pairs.addCount("Warehouses", s.Warehouses)
	if s.Scale.Count > 0 {
		pairs.add("Scale", s.Scale.String())
	}
	switch {
	case s.Warehouses == 0 && s.Scale.Count == 0:
		pairs.addCount("Tables", s.Tables)
	case s.Tables > 1:
		pairs.addCount("Sets of tables", s.Tables)
	}
	if s.TableSize <= r.Data.TableSize {
		pairs.addCount("Rows in each", s.TableSize)
	} else {
		pairs.addCount("Keys up to", s.TableSize)
	}
}

func addTimingPairs(pairs *pairList, s result.Settings) {
	pairs.add("Warm-up", wording.Duration(s.WarmupSeconds))
	if s.DurationSeconds > 0 {
		pairs.add("Duration", wording.Duration(s.DurationSeconds))
	}
	pairs.addCount("Transactions", int(s.Transactions))
	switch {
	case s.Rate > 0:
		pairs.add("Rate", fmt.Sprintf("%g a second", s.Rate))
	case s.Paced:
		pairs.add("Rate", "by keying and think times")
	default:
		pairs.add("Rate", "closed loop")
	}
	if s.RateLimit > 0 {
		pairs.add("Rate limit", fmt.Sprintf("%g a second", s.RateLimit))
	}
}

func mixText(mix []float64) string {
	shares := make([]string, len(mix))
	for i, share := range mix {
		shares[i] = fmt.Sprintf("%.4g", share)
	}
	return strings.Join(shares, " / ")
}

// keysText names the distribution of keys with its parameters. It is empty for a run without one.
func keysText(s result.Settings) string {
	keys := s.Keys
	if keys == nil {
		return ""
	}
	switch keys.Type {
	case "gaussian":
		return fmt.Sprintf("%s, %d iterations", keys.Type, keys.Iterations)
	case "special":
		return fmt.Sprintf("%s, %d%% of draws in %d%% of rows", keys.Type, keys.HotDraws, keys.HotRows)
	case "pareto":
		return fmt.Sprintf("%s, h %g", keys.Type, keys.ParetoH)
	case "zipfian":
		return fmt.Sprintf("%s, exponent %g", keys.Type, keys.ZipfianExponent)
	default:
		return string(keys.Type)
	}
}

// serverPairs gives the settings that a reader looks for first, and how the server was placed.
func (r *storedRun) serverPairs() []Pair {
	shown := map[string]string{}
	for _, name := range db.MainSettings() {
		if value, ok := r.Engine.Settings[name]; ok {
			shown[name] = value
		}
	}
	maps.Copy(shown, r.Durability.Settings)

	var pairs pairList
	pairs.add("Version", r.Engine.Version)
	pairs.addAll(sortedPairs(shown))
	if r.Monitoring == nil {
		return pairs
	}
	if ping := r.Monitoring.Ping; ping > 0 {
		pairs.add("Shortest round trip", wording.Figure(ping)+" ms")
	}
	if processes := r.Monitoring.Processes; processes != nil {
		pairs.add("May run on CPUs", processes.CPUs.String())
		if processes.Quota > 0 {
			pairs.add("CPU quota", wording.Figure(processes.Quota)+" CPUs")
		}
	}
	return pairs
}

func (r *storedRun) clientPairs() []Pair {
	client := r.Client
	var pairs pairList
	if r.Total().Completed > 0 {
		pairs.add("CPU for each transaction", microseconds(client.CPUPerTransaction))
		pairs.add("Round trips for each", oneDecimal(client.RoundTrips))
	}
	pairs.add("CPUs kept busy", fmt.Sprintf("%s of %d", wording.Figure(client.CoresUsed), client.CoresAvailable))
	pairs.add("May run on CPUs", client.CPUs.String())
	if client.PeakRSS > 0 {
		pairs.add("Memory at most", bytesize.Size(client.PeakRSS).String())
	}
	if client.BusiestLoop > 0 {
		pairs.add("Event loops", fmt.Sprintf("%d, the busiest at %.0f%%", client.Loops, 100*client.BusiestLoop))
	} else {
		pairs.add("Way of waiting", string(client.Waiting))
	}
	if r.Build != nil {
		pairs.add("Build", r.Build.String())
	}
	return pairs
}

// machineRole is a machine with the part that it played in a run. The machine is nil if it was not recorded.
type machineRole struct {
	role    string
	machine *topology.Machine
}

func (r *storedRun) machineRoles() []machineRole {
	client := machineRole{role: "Client", machine: r.Machine}
	switch {
	case r.Monitoring != nil && r.Monitoring.Shared:
		return []machineRole{{role: "Client and server", machine: r.Machine}}
	case r.Monitoring != nil && r.Monitoring.Host != nil:
		return []machineRole{{role: "Server", machine: r.Monitoring.Host}, client}
	default:
		return []machineRole{client}
	}
}

// hardware shows the main facts of each machine, and then all that was read of it.
func (r *storedRun) hardware() Section {
	roles := r.machineRoles()
	width := Full
	if len(roles) > 1 {
		width = Half
	}

	var summaries, listings []Block
	for _, m := range roles {
		if m.machine == nil || len(m.machine.CPUs) == 0 {
			continue
		}
		summaries = append(summaries, Block{Title: m.role, Width: width, Pairs: hardwarePairs(m.machine)})
		listings = append(listings, Block{
			Title:   m.role + ": caches, nodes, network, disks and kernel settings",
			Listing: hosttext.Machine(m.machine),
			Folded:  true,
		})
	}
	return Section{ID: "hardware", Title: "Hardware", Blocks: append(summaries, listings...)}
}

func hardwarePairs(m *topology.Machine) []Pair {
	var product wording.Phrases
	product.Add(m.Product)
	if m.Virtual {
		product.Add("a virtual machine")
	}
	cores := wording.Count(m.Cores, "core")
	sockets := wording.Count(m.Sockets, "socket")

	var pairs pairList
	pairs.add("Name", m.Name)
	pairs.add("Product", product.String())
	pairs.add("Processor", m.Model)
	pairs.add("CPUs", fmt.Sprintf("%d on %s in %s", len(m.CPUs), cores, sockets))
	pairs.addCount("NUMA nodes", len(m.Nodes))
	pairs.add("Memory", m.Memory.Total.String())
	if m.Memory.Limit > 0 {
		pairs.add("Memory limit", m.Memory.Limit.String())
	}
	pairs.add("Kernel", strings.TrimSpace(m.Kernel+" "+m.Architecture))
	return pairs
}
