package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
)

// tenantPassword has all that a literal must escape.
const tenantPassword = `s3cr'e\t`

// admin is a user with a cluster's sys tenant.
type admin struct {
	user
	*oceanbase.Server
	sys db.Conn
}

func newAdmin(t *testing.T, options oceanbase.Options) admin {
	t.Helper()
	a := admin{user: newUser(t, nil), Server: testbed.NeedOceanBase(t, options)}
	sys := a.Target("root", "sys", "oceanbase")
	a.sys = testbed.Connect(t, testbed.Open(t, sys), engine.Session{})
	testbed.Query(t, a.sys, "ALTER USER root IDENTIFIED BY 's3cr-sys'")
	a.url = fmt.Sprintf("oceanbase://%s@127.0.0.1:%d", sys.User, a.Port())
	a.env = []string{"HOME=" + a.directory, "MYSQL_PWD=s3cr-sys", "DBDYNO_TENANT_PASSWORD=" + tenantPassword}
	return a
}

func (a admin) query(sql string) string {
	a.t.Helper()
	return testbed.Query(a.t, a.sys, sql)
}

// state is all that a revert has to put back.
func (a admin) state() string {
	a.t.Helper()
	units := "oceanbase.DBA_OB_UNIT_CONFIGS"
	if strings.Contains(a.query("SELECT @@version_comment"), " 3.") {
		units = "oceanbase.__all_unit_config"
	}
	return strings.Join([]string{a.query("SELECT name, value FROM oceanbase.__all_virtual_sys_parameter_stat"), a.query("SELECT name FROM " + units + " ORDER BY 1"),
		a.query("SELECT name FROM oceanbase.__all_resource_pool ORDER BY 1"), a.query("SELECT tenant_name FROM oceanbase.__all_tenant ORDER BY 1")}, "\n")
}

func (a admin) expectState(want string) {
	a.t.Helper()
	if got := a.state(); got != want {
		a.t.Errorf("the cluster is\n%s\nand was\n%s", got, want)
	}
}

func (a admin) journals() []string {
	files, _ := filepath.Glob(filepath.Join(a.directory, ".local", "state", "dbdyno", "tenants", "*", "*"))
	return files
}

func TestTenantCreateAndRevert(t *testing.T) {
	for _, options := range []oceanbase.Options{{Version: oceanbase.Version3, Parameters: map[string]string{"enable_record_trace_log": ""}}, {Version: oceanbase.Version4, Cluster: "east"}} {
		t.Run(options.Version, func(t *testing.T) {
			a := newAdmin(t, options)
			before := a.state()
			a.run("tenant create --memory 60GB --cpus 144", 2, "only 48 GB free: of its memory_limit of 80 GB, system_memory takes 30 GB", "only 15 free")
			a.run("tenant create --memory 40GB --set system_memory=45G", 2, "system_memory takes 45 GB")
			a.run("tenant create --memory 2GB", 2, "at least 5 GB")
			a.run("tenant create --set no_such=1 --set-global nor_this=2", 2, "--set no_such", "--set-global nor_this")
			a.run("tenant revert --drop", 2, "holds no journal")
			a.expectState(before)

			skipped := map[string]string{oceanbase.Version3: "3.1.4 lacks them: enable_record_trace_log", oceanbase.Version4: "enable_one_phase_commit"}
			made := decode[tenant.Report](a.run("tenant create --json --allow-hosts 127.0.0.% --set net_thread_count=36", 0, skipped[options.Version], "only when the observers restart"))
			if made.Size.CPUs != 15 || made.Size.Memory != 48*bytesize.GB || (made.Size.LogDisk == 144*bytesize.GB) != (options.Cluster != "") {
				t.Errorf("the tenant has %s", made.Size)
			}
			for _, logged := range a.Log()[1:] {
				if inside := !strings.HasPrefix(logged.SQL, "ALTER SYSTEM") && !strings.Contains(logged.SQL, "RESOURCE"); inside != (logged.Tenant == "bench") {
					t.Errorf("%s was run in %s", logged.SQL, logged.Tenant)
				}
			}
			target, err := db.ParseTarget(made.URL)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := engine.Open(t.Context(), target); err == nil {
				t.Error("root gets in without a password")
			}
			target.Password = tenantPassword
			inside := testbed.Connect(t, testbed.Open(t, target), engine.Session{})
			const values = "SELECT @@global.ob_query_timeout, @@global.ob_tcp_invited_nodes, COUNT(*) FROM kept"
			testbed.Query(t, inside, "CREATE TABLE kept (id integer)", "INSERT INTO kept VALUES (1)")

			again := decode[tenant.Report](a.run("tenant create --json --set syslog_level=WARN", 0))
			if got := testbed.Query(t, inside, values); got != "60000000|127.0.0.%|1" || len(again.Changes) != len(made.Changes) {
				t.Errorf("after a second create the tenant has %s, and the changes are %v", got, again.Changes)
			}
			a.run("tenant create --cpus 2", 2, "was begun with 15 CPUs")
			a.run("tenant status", 0, "15 CPUs and 48 GB", "open_cursors", "WARN")
			if text := a.file(strings.TrimPrefix(a.journals()[0], a.directory)); strings.Contains(text, "s3cr") || strings.Contains(text, "enable_perf_event") {
				t.Errorf("the journal is %s", text)
			}

			a.query("ALTER SYSTEM SET large_query_threshold = '7s'")
			a.run("tenant revert --dry-run", 0, "ALTER SYSTEM SET net_thread_count = '0';")
			a.run("tenant revert", 0, "large_query_threshold stays 7s", "The tenant bench stays")
			if got := testbed.Query(t, inside, values); got != "10000000|127.0.0.%|1" || !strings.Contains(testbed.Query(t, inside, "SHOW PARAMETERS LIKE 'open_cursors'"), "|50|") {
				t.Errorf("after the revert the tenant has %s, or its open_cursors", got)
			}
			a.query("ALTER SYSTEM SET large_query_threshold = '5s'")
			a.run("tenant revert --drop", 0, "Nothing is left")
			if a.expectState(before); len(a.journals()) > 0 {
				t.Errorf("left are %v", a.journals())
			}
		})
	}
}

func TestTenantRevertAfterAKill(t *testing.T) {
	a := newAdmin(t, oceanbase.Options{})
	before := a.state()
	killAt := func(line, statement string) {
		t.Helper()
		fault, p := a.Inject(oceanbase.Fault{Match: statement, Applied: true, Hang: true}), a.start(line)
		for begun := time.Now(); fault.Hits() == 0; time.Sleep(5 * time.Millisecond) {
			if time.Since(begun) > time.Minute {
				t.Fatalf("%s did not come to %s", line, statement)
			}
		}
		p.signal(syscall.SIGKILL).finish(-1)
		a.Heal()
	}
	for _, statement := range []string{"CREATE RESOURCE UNIT", "CREATE RESOURCE POOL", "CREATE TENANT", "ALTER USER", "SET large_query_threshold", "SET GLOBAL max_allowed_packet"} {
		killAt("tenant create", statement)
		a.run("tenant revert --drop", 0)
		a.expectState(before)

		killAt("tenant create", statement)
		a.run("tenant create", 0, "Use it with")
		killAt("tenant revert --drop", "DROP TENANT")
		a.run("tenant revert --drop", 0)
		a.expectState(before)
	}
	// Whenever it was killed, other hosts came in only after the password.
	var secured bool
	for _, logged := range a.Log()[1:] {
		secured = strings.HasPrefix(logged.SQL, "ALTER USER") || (secured && !strings.HasPrefix(logged.SQL, "CREATE TENANT"))
		if strings.Contains(logged.SQL, "%") && !secured {
			t.Errorf("%s came before the password", logged.SQL)
		}
	}
}

func TestTenantLeavesWhatIsNotItsOwn(t *testing.T) {
	a := newAdmin(t, oceanbase.Options{Compaction: 300 * time.Millisecond})
	before := a.state()
	a.Inject(oceanbase.Fault{Match: "CREATE RESOURCE POOL", Code: 4624, Times: 1})
	a.run("tenant create", 1, "not enough to hold a new unit")
	a.expectState(before)

	a.env = a.env[:2]
	a.run("tenant create", 0, "no password, and only 127.0.0.1,::1 may connect")
	if slices.ContainsFunc(a.Log(), func(logged oceanbase.Logged) bool { return strings.Contains(logged.SQL, "%") }) {
		t.Errorf("a root without a password is open to all: %v", a.Log())
	}
	a.query("DROP TENANT bench FORCE")
	theirs := a.NewDatabase("theirs")
	a.run("tenant create", 2, "choose another name")
	other := newAdmin(t, oceanbase.Options{})
	other.run("tenant revert --drop --journal "+filepath.Dir(a.journals()[0]), 2, "is about a cluster that was made at")
	a.run("tenant revert --drop", 0, "someone else's and is left alone")
	conn := testbed.Connect(t, testbed.Open(t, theirs), engine.Session{})

	a.run("tenant compact", 0, "Compacted bench")
	if got := testbed.Query(t, conn, "SELECT last_scn, status FROM oceanbase.DBA_OB_MAJOR_COMPACTION"); got != "2|IDLE" {
		t.Errorf("the compaction is at %s", got)
	}
	testbed.Query(t, conn, "ALTER SYSTEM SUSPEND MERGE")
	a.run("tenant compact", 1, "is suspended")

	a.url, a.env = strings.Replace(a.url, "@sys", "@bench", 1), []string{"HOME=" + a.directory, "DBDYNO_PASSWORD=theirs"}
	a.run("tenant create more", 2, "connect as root@sys")
}

func TestOceanBaseDryRuns(t *testing.T) {
	u := newUser(t, nil)
	u.env = []string{"DBDYNO_PASSWORD=s3cr"}
	const create, load = "tenant create t --cpus 144 --memory 60GB --dry-run", "load tpcc --partitions 9 --dry-run --engine oceanbase"
	u.run(create+" --engine-version 3.1.4", 0, "MAX_MEMORY = '60G'", "-- As root@t:\nALTER USER root IDENTIFIED BY '***';", "parallel_max_servers = 1440;")
	if plan := decode[tenant.Report](u.run(create+" --json --engine oceanbase", 0)); !strings.Contains(plan.Statements[0].SQL, "MEMORY_SIZE = '60G'") {
		t.Errorf("the plan is %v", plan.Statements)
	}
	u.run("tenant create --engine-version 4", 2, "--dry-run", "--db")
	u.run(load+" --engine-version 4.1", 0, "dbdyno_hash_9 PARTITION BY HASH PARTITIONS 9;", "gather_table_stats")
	u.run(load, 0, "dbdyno_hash_9 SHARDING = 'PARTITION';", "c_first) LOCAL;", "DUPLICATE_SCOPE")
	u.run(load+" --fill-factor 80 --tablespace fast", 2, "--fill-factor", "--tablespace")
	if left, _ := filepath.Glob(filepath.Join(u.directory, "*")); len(left) > 0 {
		t.Errorf("they left %v", left)
	}
}
