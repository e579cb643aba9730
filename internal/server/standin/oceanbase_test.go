package standin_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// small is sizes that the stand-in never takes, but that dbdyno wants the machine to have.
const small = " --set memory_limit=6G --set datafile_size=2G --set log_disk_size=4G "

func oceanBaseUser(t *testing.T, product, version string) *user {
	t.Helper()
	if room := new(server.Placement).Resources(suggest.Inputs{}, os.TempDir()); room.Memory < 8*bytesize.GB || room.Disk < 16*bytesize.GB {
		t.Skipf("dbdyno starts no observer with %s of memory and %s of disk", room.Memory, room.Disk)
	}
	backend, err := testbed.Need(t, testbed.MySQL()).Server.Target()
	must(t, err)
	u := newUser(t, installation{Product: product, Version: version, MySQL: backend, MySQLPassword: string(backend.Password)}, "observer")
	if version[0] != '3' {
		must(t, os.Mkdir(filepath.Join(u.Home, "admin"), 0o755))
	}
	return u
}

// ask runs statements as root of a tenant.
func (u *user) ask(name, tenant string, statements ...string) string {
	u.t.Helper()
	target := u.account(name)
	target.User, target.Database = "root@"+tenant, "oceanbase"
	conn := testbed.Connect(u.t, testbed.Open(u.t, target), engine.Session{})
	defer conn.Close()
	return testbed.Query(u.t, conn, statements...)
}

func (u *user) parameter(name, parameter string) string {
	u.t.Helper()
	return u.ask(name, "sys", "SELECT value FROM oceanbase.__all_virtual_sys_parameter_stat WHERE name = '"+parameter+"'")
}

func (u *user) logsIn(account, database string, password db.Secret) bool {
	target := u.account("ob")
	target.User, target.Database, target.Password = account, database, password
	_, err := engine.Open(u.t.Context(), target)
	return err == nil
}

func TestOceanBase(t *testing.T) {
	t.Parallel()
	u, cpu := oceanBaseUser(t, "OceanBase_CE", "4.3.3.0"), lastCPU()
	u.do(0, fmt.Sprint("server create ob --engine oceanbase --start --log-dir redo --set syslog_level=WARN --cpus ", cpu, small), "OceanBase 4.3.3", "all addresses")
	u.placed("ob", cpu)
	status, password := u.status("ob"), u.account("ob").Password
	if status.User != "bench@bench" || status.NextPort != status.Port+1 || !kernel.Live.Exists(status.LogDirectory+"/clog") {
		t.Errorf("its status is %+v", status)
	}
	if u.logsIn("root@sys", "oceanbase", "") || u.logsIn("root@bench", "bench", "") || !u.logsIn("bench@bench", "bench", password) {
		t.Error("a root has no password, or bench cannot log in")
	}
	// The tenant's setup would have changed the first, and does change the second.
	const hosts = "SELECT @@global.ob_tcp_invited_nodes"
	if got := fmt.Sprint(u.parameter("ob", "syslog_level"), " ", u.parameter("ob", "large_query_threshold"), " ", u.ask("ob", "sys", hosts), " ",
		u.ask("ob", "bench", hosts)); got != "WARN 200s 127.0.0.1 127.0.0.1" {
		t.Error("its settings are", got)
	}
	u.do(0, "load"+workload+"--server ob")
	u.do(2, "server snapshot ob", "is running")
	u.do(0, "server stop ob")
	u.do(0, "server snapshot ob loaded")
	u.do(0, "run oltp_read_write --server ob --terminals 1 --transactions 50 --warmup 0s --out result")
	if u.status("ob").State != server.Stopped || !strings.Contains(kernel.Live.Text(u.path("result/result.json")), `"name": "oceanbase"`) {
		t.Error("the run left the server running, or did not know it")
	}

	// An observer remembers its command line, so what a failed start or a trial gave it has to be taken back.
	u.do(1, "server start ob --set net_thread_count=65", "ERROR [SERVER] observer init fail", "run/log/observer.log")
	if strings.Contains(u.said.String(), "can do without") {
		t.Error("a line that is no fault was quoted as the cause")
	}
	u.do(2, "server start ob --set net_thread_cuont=8", "the nearest is net_thread_count")
	u.do(2, "server start ob --set open_cursors=8", "no parameter open_cursors for the cluster")
	u.do(2, "server start ob --port 2881", "stays on")
	u.do(2, "server start ob --set datafile_size=1G", "cannot make it smaller")
	u.do(2, "server start ob --set log_disk_size=900T", "free")
	u.do(0, "run oltp_read_write --server ob --terminals 1 --transactions 50 --warmup 0s --out waits --waits")
	if !strings.Contains(u.lastCall(), "enable_perf_event=true") || strings.Contains(kernel.Live.Text(u.path("ob/data/etc/observer.config.bin")), "enable_perf_event") {
		t.Error("--waits did not reach the observer, or outlasted the run:", u.lastCall())
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", status.NextPort))
	must(t, err)
	u.do(1, "server start ob", "takes the port after its own too")
	must(t, listener.Close())

	u.do(0, "server start ob --set net_thread_count=4")
	u.ask("ob", "bench", "CREATE DATABASE later")
	u.do(0, "server stop ob --kill")
	u.do(0, "sweep"+workload+"--server ob --vary set.net_thread_count=2,6 --repeat 1 --terminals 1 --transactions 20 --warmup 0s --out sweep")
	if calls := kernel.Live.Text(u.calls()); !strings.Contains(calls, "net_thread_count=2") || !strings.Contains(calls, "net_thread_count=6") {
		t.Error("the trials' settings did not reach the observer:", calls)
	}
	u.do(2, "tune --server ob --dry-run", "can be tuned, not OceanBase")
	u.do(0, "server start ob")
	if !u.logsIn("bench@bench", "later", password) || u.parameter("ob", "net_thread_count") != "4" {
		t.Error("the sweep did not leave the server as it was")
	}
	u.do(0, "server stop ob")
	u.do(0, "server restore ob loaded")
	if u.do(0, "server start ob"); u.logsIn("bench@bench", "later", password) {
		t.Error("the restore did not bring the data file back")
	}
	u.keptSecret("ob")
	pid := u.status("ob").PID
	u.do(0, "server destroy ob")
	if _, err := kernel.FindProcess(pid); err == nil || fmt.Sprint(u.left()) != "[result sweep waits]" {
		t.Errorf("destroy left %v, or process %d", u.left(), pid)
	}
}

func TestOceanBaseTrialsLetNobodyIn(t *testing.T) {
	t.Parallel()
	u := oceanBaseUser(t, "OceanBase_CE", "4.3.3.0")
	u.do(0, "server create ob --engine oceanbase --start"+small)
	password := u.account("ob").Password
	logins := func() (n int) {
		for _, account := range []string{"root@sys", "root@bench", "bench@bench"} {
			if u.logsIn(account, "oceanbase", password) {
				n++
			}
		}
		return n
	}
	const sweep = "sweep" + workload + "--server ob --repeat 1 --terminals 1 --warmup 0s --duration 1h --rate 10 --out sweep"
	u.ask("ob", "bench", "CREATE USER app IDENTIFIED BY 'App-pass-1'")
	pid := u.status("ob").PID
	u.do(2, sweep, "'app'@'%' in bench", "ACCOUNT LOCK")
	if u.status("ob").PID != pid || logins() != 3 {
		t.Error("the sweep that refused has changed the server")
	}

	u.ask("ob", "bench", "ALTER USER app ACCOUNT LOCK")
	command := u.command(sweep)
	must(t, command.Start())
	defer func() { _ = command.Process.Kill() }()
	for deadline := time.Now().Add(2 * time.Minute); kernel.Live.Text(u.path("sweep/trials/0001/intervals.jsonl")) == ""; {
		if time.Now().After(deadline) {
			t.Fatal("no trial began")
		}
		time.Sleep(50 * time.Millisecond)
	}
	if n := logins(); n != 0 {
		t.Error(n, "accounts took the usual password during a trial")
	}
	must(t, command.Process.Kill())
	_ = command.Wait() // which reports the kill

	// Both states have the trials' password, also the one that becomes a snapshot.
	u.do(0, "server recover ob --use original")
	if u.do(0, "server start ob"); logins() != 3 {
		t.Error("the usual password is not back")
	}
	u.do(0, "server stop ob")
	u.do(0, "server restore ob")
	if u.do(0, "server start ob"); logins() != 3 {
		t.Error("the usual password is not back in the trials' data")
	}
	u.do(0, "server destroy ob")
}

func TestOceanBase3(t *testing.T) {
	t.Parallel()
	u := oceanBaseUser(t, "OceanBase CE", "3.1.4")
	// These are the options of a command line for a read-only test.
	must(t, os.WriteFile(u.path("options"), []byte("__min_full_resource_pool_memory=268435456\nmemory_limit='8G'\nsystem_memory='4G'\ndatafile_size=2G\n"+
		"clog_disk_utilization_threshold=90\nenable_syslog_recycle=True\nmax_syslog_file_count=4\nmysql_port=3881\n"), 0o600))
	u.do(0, "bench"+workload+"--engine oceanbase --config options --terminals 1 --transactions 50 --warmup 0s --out result", "temporary OceanBase 3.1.4", "mysql_port is not taken")
	if call := u.lastCall(); fmt.Sprint(u.left()) != "[options result]" || strings.Contains(call, "log_disk_size") || !strings.Contains(call, "memory_limit=8G,system_memory=4G") {
		t.Errorf("it left %v, after %s", u.left(), call)
	}
}

func TestOceanBaseRefusals(t *testing.T) {
	t.Parallel()
	u := oceanBaseUser(t, "OceanBase_CE", "4.2.1.8")
	const create = "server create new/ob --engine oceanbase --log-dir redo" + small
	u.do(0, create+"--stock --dry-run", "system_memory = 1G", "enable_syslog_recycle")
	for flags, want := range map[string]string{
		"--set system_memory=30G": "leaves the tenants less than", "--set memory_limit=900T": "lower it", "--set datafile_size=900T": "free",
		"--set cpu_count=8,syslog_level=WARN": "a --set of its own", "--set zone=z2": "dbdyno decides", "--set rpc_port=3882": "use --port",
		"--set backup_password=hunter2": "may be a secret", "--tablespace a=elsewhere": "one file", "--port 1000": "from 1025", "--listen ::1": "IPv4",
		"--unsafe": "no setting that gives up", "--set ob_query_timeout=1": "no parameter ob_query_timeout",
	} {
		u.do(2, create+flags, want)
	}
	u.do(1, create+"--set net_thread_count=65", "net_thread_count")
	u.do(1, create+"--set log_disk_size=3G", "create the tenant", "for its log")
	if len(u.left()) > 0 || strings.Contains(u.said.String()+kernel.Live.Text(u.calls()), "hunter2") || strings.Contains(u.said.String(), "tenant revert") {
		t.Errorf("they left %v, and said\n%s", u.left(), &u.said)
	}
}
