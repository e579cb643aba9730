package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/yashan"
)

// withJava returns the user with a JDK on the PATH, and a home for dbdyno's cache.
func (u user) withJava() user {
	u.t.Helper()
	return u.withEnv("PATH="+filepath.Dir(testbed.Program(u.t, "javac")), "HOME="+u.directory)
}

// jdbcURL returns a driver's URL for a database. It has a query, and no password.
func jdbcURL(protocol string, target db.Target) string {
	return fmt.Sprintf("jdbc:%s://%s/%s?user=%s", protocol, target.Hosts[0], target.Database, target.User)
}

const yashanProps = `db=yashandb
driver=com.yashandb.jdbc.Driver
conn=jdbc:yasdb://127.0.0.1:1688/yashandb
user=bench
password=` + testbed.Password + `
warehouses=1
loadWorkers=2
terminals=3
runTxnsPerTerminal=0
runMins=0.04
limitTxnsPerMin=0
terminalWarehouseFixed=true
`

func TestYashanDBFromAPropsFile(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t).withJava()
	u = u.withEnv(yashan.DirectoryVariable + "=" + u.directory)
	u.write("props", yashanProps)
	jar := " --jdbc-jar " + testbed.YashanJar(t)

	u.isRefused("benchmarksql build props",
		"get yashandb-jdbc-VERSION.jar from its vendor, and name it with --jdbc-jar")
	u.succeeds("benchmarksql build props --dry-run", "START WITH 30001", "DBMS_STATS", "END;\n")
	u.succeeds("benchmarksql build props"+jar, "Loaded 1 warehouse")

	u.succeeds("benchmarksql run props --out r"+jar, "Measured tpmC", "tpcc on yashandb 23.4.4.108",
		"foreign keys, bridged to JDBC", "commits were durable", "Verdict: valid")
	expectContains(t, "the result", u.read("r", "result.json"), `"bridged": true`, "log file sync")
	u.expectNoSecretIn("r")

	u.isRefused("benchmarksql run props --isolation repeatable-read"+jar,
		"YashanDB has only read-committed and serializable")
	u.fails("benchmarksql run props password wrong"+jar, "YAS-02143", "DBDYNO_PASSWORD")
	u.succeeds("benchmarksql destroy props"+jar, "bmsql_hist_id_seq")
}

func TestWhatTheBridgeLacksIsNamed(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t).withJava()
	jar := testbed.Jar(t, "postgresql")
	const check = "check tpcc --db jdbc:postgresql://127.0.0.1:1/d?password=s3cret --jdbc-jar "

	u.write("driver.tar.gz", "not a jar")
	u.isRefused(check+"nowhere.jar", "nowhere.jar: no such file", "which its vendor provides")
	u.isRefused(check+"driver.tar.gz", "unpack it")
	u.isRefused(check+".", "holds no jar")
	u.fails(check+testbed.Jar(t, "h2"), "no driver in", "--jdbc-driver")
	u.fails(check+jar, "connect to 127.0.0.1:1", "refused")
	u.isRefused("check tpcc --db postgres://127.0.0.1:1/d --jdbc-jar "+jar, "of the form jdbc:NAME")
	u.isRefused("check tpcc --db jdbc:h2:mem:x --jdbc-jar "+jar, "--jdbc-dialect")

	u.withEnv("JAVA_TOOL_OPTIONS=-Xnonsense").fails(check+jar, "JVM has ended", "Unrecognized option: -Xnonsense")
	u.env = []string{"JAVA_HOME=" + u.directory}
	u.isRefused(check+jar, "needs a JDK, 8 or later", "default-jdk-headless")
}

func TestTheJVMEndsWithDbdyno(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t).withJava().withEnv(passwordVariable)
	u.url = jdbcURL("postgresql", testbed.SharedServer(t, testbed.Postgres15()).NewTarget(t))
	bench := "bench oltp_read_write --table-size 1000 --threads 3 --warmup 0s" +
		" --jdbc-jar " + testbed.Jar(t, "postgresql")

	for _, end := range []func(*process){(*process).kill, func(p *process) { p.interrupt() }} {
		p := u.start(bench).awaitSecond(1)
		family := kernel.Family(p.Process.Pid)
		if len(family) != 2 {
			t.Fatalf("three terminals have the processes %v", family)
		}
		jvm, err := kernel.FindProcess(family[1])
		must(t, err)
		for _, file := range []string{"cmdline", "environ"} {
			text := kernel.Live.Text(fmt.Sprintf("proc/%d/%s", jvm.PID, file))
			if text == "" || strings.Contains(text, secret) {
				t.Errorf("the JVM's %s is %q", file, text)
			}
		}

		end(p)
		eventually(t, "the JVM has ended", func() bool { return !jvm.Runs() })
	}
	u.expectNoFiles("dbdyno-bridge-*")
	expectEqual(t, "the entries of the cache", len(u.glob(".cache/dbdyno/*")), 1)
}

// Debian builds MariaDB's driver for Java 8, and H2 for Java 11.
func TestTheBridgeOnJava8(t *testing.T) {
	slowAndParallel(t)
	home := os.Getenv("DBDYNO_TEST_JDK8")
	if home == "" {
		testbed.Missing(t, "DBDYNO_TEST_JDK8 names no JDK")
	}
	testbed.Program(t, filepath.Join(home, "bin", "javac"))
	u := newUser(t).withEnv("JAVA_HOME=" + home) // and no home for a cache

	url := jdbcURL("mariadb", testbed.SharedServer(t, testbed.MariaDB()).NewTarget(t)) + "&password=" + testbed.Password
	const bench = "bench oltp_read_write --table-size 1000 --threads 2 --transactions 50 --warmup 0s"
	u.succeeds(bench+" --db "+url+" --jdbc-jar "+testbed.Jar(t, "mariadb-java-client"),
		"on mariadb", "on Java 1.8", "Verdict: valid", "statements are sent as text", "useServerPrepStmts=true")
	u.fails("check tpcc --db jdbc:h2:mem:x --jdbc-dialect yashandb --jdbc-jar "+testbed.Jar(t, "h2"),
		"the driver needs a newer JDK")
	u.expectNoFiles("dbdyno-bridge-*")
}
