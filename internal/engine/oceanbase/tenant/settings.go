package tenant

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/engine"
)

// setting is a value that a parameter or a variable is to get.
type setting struct {
	scope       Scope // a dry run's guess, where the user has named a parameter
	name, value string
	only3       bool
	given       bool // by the user
}

// benchmarkSettings leaves the log's safety, the timing of waits and the audit of statements alone, as well as
// whatever deletes log files or takes a restart.
func benchmarkSettings(cpus, observers int) []setting {
	workers := func(n int) string { return countOr(n, "<from the CPUs>") }
	return []setting{
		{scope: ClusterParameter, name: "syslog_level", value: "ERROR"},
		{scope: ClusterParameter, name: "syslog_io_bandwidth_limit", value: "10M"},
		{scope: ClusterParameter, name: "trace_log_slow_query_watermark", value: "10s"},
		{scope: ClusterParameter, name: "enable_record_trace_log", value: "False"},
		// Beyond this a query gets only a share of the workers, which would slow index builds and checks.
		{scope: ClusterParameter, name: "large_query_threshold", value: "200s"},
		{scope: ClusterParameter, name: "_ob_enable_prepared_statement", value: "True"},
		{scope: ClusterParameter, name: "enable_auto_leader_switch", value: "False", only3: true},
		{scope: ClusterParameter, name: "enable_one_phase_commit", value: "False", only3: true},
		{scope: ClusterParameter, name: "weak_read_version_refresh_interval", value: "5s", only3: true},
		{scope: ClusterParameter, name: "clog_sync_time_warn_threshold", value: "2000ms", only3: true},
		{scope: ClusterParameter, name: "autoinc_cache_refresh_interval", value: "86400s", only3: true},
		{scope: ClusterParameter, name: "default_compress_func", value: "lz4_1.0", only3: true},
		{scope: TenantParameter, name: "clog_max_unconfirmed_log_count", value: "5000", only3: true},
		// It bounds a session's prepared statements, of which each sbtest table takes nine.
		{scope: TenantParameter, name: "open_cursors", value: "10000"},
		// Long enough for a stall, and short enough to show a hang.
		{scope: Variable, name: "ob_query_timeout", value: "60000000"},
		{scope: Variable, name: "max_allowed_packet", value: "67108864"},
		{scope: Variable, name: "ob_sql_work_area_percentage", value: "30"},
		{scope: Variable, name: "parallel_max_servers", value: workers(min(10*cpus, 1800)), only3: true},
		{scope: Variable, name: "parallel_servers_target", value: workers(min(8*cpus, 1440) * observers)},
	}
}

// settings is those for benchmarks with the user's own, and notes on them.
func (r *Request) settings(v version, cpus, observers int) (all []setting, notes []string) {
	var skipped []string
	scopes := map[string]Scope{}
	for _, s := range benchmarkSettings(cpus, observers) {
		if s.scope == TenantParameter {
			scopes[s.name] = s.scope
		}
		_, isParameter := r.Parameters[s.name]
		switch _, isVariable := r.Variables[s.name]; {
		case isParameter || isVariable:
		case s.only3 && !v.isOld():
			skipped = append(skipped, s.name)
		default:
			all = append(all, s)
		}
	}
	if len(skipped) > 0 {
		notes = append(notes, "skipped, since 4.x lacks or does not need them: "+strings.Join(skipped, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Parameters)) {
		all = append(all, setting{scope: cmp.Or(scopes[name], ClusterParameter), name: name, value: r.Parameters[name], given: true})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		all = append(all, setting{scope: Variable, name: name, value: r.Variables[name], given: true})
	}
	if same(r.Parameters["enable_perf_event"], "false") {
		notes = append(notes, "without enable_perf_event, results have no waits, counters or statements")
	}
	return all, notes
}

// same allows for the spellings of a switch.
func same(a, b string) bool {
	plain := func(value string) string {
		value = strings.ToLower(value)
		if on, err := strconv.ParseBool(strings.NewReplacer("on", "1", "off", "0").Replace(value)); err == nil {
			return strconv.FormatBool(on)
		}
		return value
	}
	return plain(a) == plain(b)
}

// reading is a setting as it is.
type reading struct {
	scope Scope // empty if this version has none of that name
	value string
	// uneven is true if the observers differ in it.
	uneven, needsRestart bool
}

// parameter reads one of the cluster, or else one of the tenant if that exists.
func (c *cluster) parameter(ctx context.Context, name string, tenantExists bool) (reading, error) {
	show := "SHOW PARAMETERS LIKE " + quote(name)
	sql := show
	if strings.HasPrefix(name, "_") { // which SHOW hides
		const columns = "zone, svr_type, svr_ip, svr_port, name, data_type, value, info, section, scope, source, edit_level"
		sql = "SELECT " + columns + " FROM oceanbase.__all_virtual_sys_parameter_stat WHERE name = " + quote(name)
	}
	r, err := c.readParameter(ctx, sql, name)
	if r.scope == TenantParameter && tenantExists {
		return c.readParameter(ctx, show+" TENANT = "+quote(c.tenant), name)
	}
	return r, err
}

func (c *cluster) readParameter(ctx context.Context, sql, name string) (r reading, err error) {
	rows, err := engine.OceanBaseParameters(ctx, c.conn, sql)
	if err != nil {
		return r, fmt.Errorf("read the parameter %s: %w", name, err)
	}
	for _, row := range rows {
		if row.Name != name { // LIKE takes _ for any character
			continue
		}
		r.uneven = r.uneven || (r.scope != "" && r.value != row.Value)
		if r.scope, r.value, r.needsRestart = ClusterParameter, row.Value, row.NeedsRestart; row.OfTenant {
			r.scope = TenantParameter
		}
	}
	return r, nil
}
