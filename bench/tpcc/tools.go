package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// tool is a load generator. All tools get the same mix, isolation and random homes, and four loading connections.
type tool struct {
	name string
	// loadCommands are timed. finishCommands complete the tables afterwards.
	loadCommands, finishCommands [][]string
	runCommand                   func(terminals int) []string
	directory                    string
	districtTable                string // the table that counts the tool's orders
}

// dbdynoCommand returns a command line of dbdyno, with the JDBC jar if there is one.
func (b *benchmark) dbdynoCommand(args ...string) []string {
	command := append([]string{b.dbdyno}, args...)
	if b.bridged() {
		command = append(command, "--jdbc-jar", b.jar)
	}
	return command
}

func (b *benchmark) jdbcURL() string {
	address := fmt.Sprintf("127.0.0.1:%d/%s", b.server.Port, b.server.Database.Target.Database)
	if b.server.IsPostgres() {
		return "jdbc:postgresql://" + address + "?sslmode=disable"
	}
	return "jdbc:mysql://" + address + "?useSSL=false&useServerPrepStmts=true" +
		"&useConfigs=maxPerformance&rewriteBatchedStatements=true" +
		"&cachePrepStmts=true&prepStmtCacheSize=1000&prepStmtCacheSqlLimit=2048"
}

func (b *benchmark) dbdynoTool(warehouses int) tool {
	url := b.server.Database.Target.String()
	if b.bridged() {
		url = b.jdbcURL() + "&user=" + testbed.User
	}
	load := b.dbdynoCommand(rig.LoadTPCC(url, warehouses)...)
	run := func(terminals int) []string { return b.dbdynoCommand(rig.RunTPCC(url, terminals)...) }
	return tool{
		name:          dbdynoRow,
		loadCommands:  [][]string{load},
		runCommand:    run,
		directory:     b.server.Directory,
		districtTable: "bmsql_district",
	}
}

// propsTool returns dbdyno as it runs from BenchmarkSQL's props file. It loads nothing.
func (b *benchmark) propsTool() tool {
	return tool{
		name:       propsRow,
		runCommand: func(int) []string { return b.dbdynoCommand("benchmarksql", "run", b.propsPath()) },
		directory:  b.server.Directory,
	}
}

func (b *benchmark) goTPCTool() tool {
	goTPC := rig.GoTPC{Binary: b.goTPC, Server: b.server, Warehouses: b.warehouses}
	return tool{
		name:          goTPCRow,
		loadCommands:  [][]string{goTPC.Load()},
		runCommand:    goTPC.Run,
		directory:     b.server.Directory,
		districtTable: "district",
	}
}

// benchmarkSQLTool times the load up to the statistics, and adds the foreign keys and new statistics after that.
func (b *benchmark) benchmarkSQLTool() tool {
	props := b.propsPath()
	sql := func(step string) []string { return []string{"./runSQL.sh", props, step} }

	load := [][]string{sql("tableCreates"), {"./runLoader.sh", props}}
	if b.server.IsPostgres() {
		load = append(load, sql("indexCreates"), sql("extraHistID"))
	}
	load = append(load, sql("buildFinish"))

	return tool{
		name:           benchmarkSQLRow,
		loadCommands:   load,
		finishCommands: [][]string{sql("foreignKeys"), sql("buildFinish")},
		runCommand:     func(int) []string { return []string{"./runBenchmark.sh", props} },
		directory:      filepath.Join(b.benchmarkSQL, "run"),
		districtTable:  "bmsql_district",
	}
}

func (b *benchmark) propsPath() string { return b.server.File("props") }

// writeProps writes BenchmarkSQL's settings.
func (b *benchmark) writeProps() error {
	lines := []string{"db=mysql", "driver=com.mysql.jdbc.Driver"}
	if b.server.IsPostgres() {
		lines = []string{"db=postgres", "driver=org.postgresql.Driver"}
	}
	lines = append(lines,
		"conn="+b.jdbcURL(),
		"user="+b.server.Database.Target.User,
		"password="+testbed.Password,
		"loadWorkers="+rig.LoadWorkers,
		"warehouses="+strconv.Itoa(b.warehouses),
		"terminals="+strconv.Itoa(b.terminals),
		"runTxnsPerTerminal=0",
		"runMins=1440",
		"limitTxnsPerMin=0",
		"terminalWarehouseFixed=false",
		"newOrderWeight=45",
		"paymentWeight=43",
		"orderStatusWeight=4",
		"deliveryWeight=4",
		"stockLevelWeight=4",
	)
	return os.WriteFile(b.propsPath(), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}
