package oceanbase

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// cluster is all that outlasts a restart.
type cluster struct {
	Format       int `json:"format"`
	Bootstrapped bool
	// Prefix begins the names of its databases in the backend.
	Prefix     string
	LastID     int
	Parameters map[string]string
	Units      map[string]unit
	Pools      map[string]*pool
	Tenants    map[string]*tenant
}

type unit struct {
	ID              int
	CPUs            float64
	Memory, LogDisk bytesize.Size
}

type pool struct {
	Unit   string
	Tenant int // or 0
}

type tenant struct {
	ID                               int
	Name                             string
	Created                          time.Time
	Oracle                           bool
	Passwords, Variables, Parameters map[string]string
	Databases, LockedUsers           []string
	Groups                           map[string]*group
	// Freezes counts the compactions, of which the last began at Frozen.
	Freezes   int
	Frozen    time.Time
	Suspended bool
}

type group struct {
	Partitions int
	Tables     []string
}

// restore reads the file, or else begins with the sys tenant.
func (s *Server) restore() error {
	if s.options.File != "" {
		stored, err := durable.ReadJSON[cluster](s.options.File, "a stand-in's cluster", 1)
		if err == nil {
			s.cluster = *stored
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	memory := min(2*bytesize.GB, (s.options.MemoryLimit-s.options.SystemMemory)/4)
	s.cluster = cluster{Format: 1, Bootstrapped: !s.options.Blank, Prefix: "ob" + strings.ToLower(rand.Text()[:6]), Parameters: map[string]string{},
		Units: map[string]unit{"sys_unit_config": {1, 1, memory, 2 * bytesize.GB}}, Pools: map[string]*pool{"sys_pool": {"sys_unit_config", 1}},
		Tenants: map[string]*tenant{}}
	sys := s.addTenant("sys")
	sys.Variables["ob_tcp_invited_nodes"], s.cluster.LastID = "%", 1000
	return nil
}

func (s *Server) save() *refusal {
	if s.options.File != "" {
		if err := durable.WriteJSON(s.options.File, &s.cluster, 0o600); err != nil {
			return refuse(4009, "58030", "IO error: %s", err.Error())
		}
	}
	return nil
}

func (s *Server) nextID() int {
	s.cluster.LastID++
	return s.cluster.LastID
}

func (s *Server) addTenant(name string) *tenant {
	t := &tenant{ID: s.nextID(), Name: name, Created: time.Now().UTC(), Passwords: map[string]string{"root": ""}, Variables: map[string]string{},
		Parameters: map[string]string{}, Databases: []string{"test"}, Groups: map[string]*group{}}
	s.cluster.Tenants[name] = t
	return t
}

func (s *Server) backendName(t *tenant, database string) string {
	return fmt.Sprintf("%s_%d_%s", s.cluster.Prefix, t.ID, database)
}

// assigned is what the pools have taken.
func (s *Server) assigned() (sum unit) {
	for _, p := range s.cluster.Pools {
		u := s.cluster.Units[p.Unit]
		sum.CPUs, sum.Memory, sum.LogDisk = sum.CPUs+u.CPUs, sum.Memory+u.Memory, sum.LogDisk+u.LogDisk
	}
	return sum
}

// capacity is the memory for all units.
func (s *Server) capacity() bytesize.Size {
	reserved := parseSize(s.parameter(nil, "system_memory"))
	if reserved == 0 { // 4.x then chooses by itself
		reserved = s.options.SystemMemory
	}
	return s.options.MemoryLimit - reserved
}

func parseSize(text string) bytesize.Size {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return bytesize.Size(n)
	}
	size, _ := bytesize.Parse(text) // 0 is too little for anything
	return size
}

// definition is a parameter's default on 3.x and on 4.x, which is empty where it does not exist.
type definition struct {
	on3, on4 string
	ofTenant bool
	static   bool
}

var definitions = map[string]definition{
	"__min_full_resource_pool_memory":    {on3: "5368709120", on4: "5368709120"},
	"_ob_enable_prepared_statement":      {on3: "False", on4: "True"},
	"autoinc_cache_refresh_interval":     {on3: "3600s", on4: "3600s"},
	"clog_max_unconfirmed_log_count":     {on3: "1500", ofTenant: true},
	"clog_sync_time_warn_threshold":      {on3: "1s", on4: "100ms"},
	"default_compress_func":              {on3: "zstd_1.3.8", on4: "zstd_1.3.8"},
	"enable_auto_leader_switch":          {on3: "True"},
	"enable_early_lock_release":          {on3: "False", on4: "True", ofTenant: true},
	"enable_one_phase_commit":            {on3: "False"},
	"enable_perf_event":                  {on3: "True", on4: "True"},
	"enable_record_trace_log":            {on3: "True", on4: "True"},
	"enable_sql_audit":                   {on3: "True", on4: "True"},
	"enable_syslog_recycle":              {on3: "False", on4: "False"},
	"external_kms_info":                  {on3: " ", on4: " ", ofTenant: true},
	"large_query_threshold":              {on3: "5s", on4: "5s"},
	"max_syslog_file_count":              {on3: "0", on4: "0"},
	"memory_chunk_cache_size":            {on3: "0M", on4: "0M"},
	"net_thread_count":                   {on3: "0", on4: "0", static: true},
	"open_cursors":                       {on3: "50", on4: "50", ofTenant: true},
	"syslog_io_bandwidth_limit":          {on3: "30MB", on4: "30MB"},
	"syslog_level":                       {on3: "INFO", on4: "WDIAG"},
	"system_memory":                      {on3: "30G", on4: "0M"},
	"trace_log_slow_query_watermark":     {on3: "1s", on4: "1s"},
	"weak_read_version_refresh_interval": {on3: "50ms", on4: "100ms"},
}

// parameter is empty if this version has none of that name.
func (s *Server) parameter(t *tenant, name string) string {
	d := definitions[name]
	values := map[string]string{name: d.on4}
	switch {
	case s.since4(0):
	case name == "system_memory":
		values[name] = fmt.Sprint(s.options.SystemMemory.Units(bytesize.MB), "M")
	default:
		values[name] = d.on3
	}
	maps.Copy(values, s.options.Parameters)
	if maps.Copy(values, s.cluster.Parameters); d.ofTenant {
		maps.Copy(values, t.Parameters)
	}
	return values[name]
}
