package rig

import (
	"context"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// LoadWorkers is the number of connections with which every tool loads TPC-C's tables.
const LoadWorkers = "4"

// CommittedShare is the part of all TPC-C transactions that commit an order.
const CommittedShare = 0.45 * 0.99

// CountOrders returns a number that grows by one with each committed order.
func CountOrders(ctx context.Context, conn db.Conn, districtTable string) (orders int64, err error) {
	err = db.QueryInts(ctx, conn, "SELECT SUM(d_next_o_id) FROM "+districtTable, &orders)
	return orders, err
}

// LoadTPCC returns the arguments with which dbdyno loads TPC-C's tables.
func LoadTPCC(url string, warehouses int) []string {
	return []string{"load", "tpcc", "--db", url, "--warehouses", strconv.Itoa(warehouses), "--workers", LoadWorkers}
}

// RunTPCC returns the arguments with which dbdyno runs TPC-C until it is killed, with the mix of its peers.
func RunTPCC(url string, terminals int) []string {
	return append(RunUntilKilled("tpcc", url, terminals), "--mix", "45,43,4,4,4")
}

// RunUntilKilled returns the arguments with which dbdyno runs a workload for longer than any benchmark.
func RunUntilKilled(workload, url string, terminals int) []string {
	return []string{
		"run", workload,
		"--db", url,
		"--terminals", strconv.Itoa(terminals),
		"--warmup", "0s",
		"--duration", "24h",
	}
}

// GoTPC makes the command lines of go-tpc.
type GoTPC struct {
	Binary     string
	Server     *Server
	Warehouses int
}

// Load returns the command that loads the tables.
func (g GoTPC) Load() []string { return g.command("prepare", "--no-check", "-T", LoadWorkers) }

// Run returns the command that runs until it is killed. Without --ignore-error, a deadlock would end a terminal.
func (g GoTPC) Run(terminals int) []string {
	return g.command("run", "--ignore-error", "-T", strconv.Itoa(terminals))
}

// command has the password as an argument, since go-tpc takes it in no other way. The server is a throw-away.
func (g GoTPC) command(args ...string) []string {
	target := g.Server.Database.Target
	command := []string{
		g.Binary, "tpcc",
		"-H", "127.0.0.1",
		"-P", strconv.Itoa(g.Server.Port),
		"-U", target.User,
		"-D", target.Database,
		"--warehouses", strconv.Itoa(g.Warehouses),
	}
	if g.Server.IsPostgres() {
		command = append(command, "-d", "postgres")
		command = append(command, "--conn-params", "sslmode=disable", "-p", db.Escape(testbed.Password))
	} else {
		command = append(command, "--conn-params", "tls=false", "-p", testbed.Password)
	}
	return append(command, args...)
}

// Pgbench makes the command lines of pgbench.
type Pgbench struct {
	Binary  string
	Server  *Server
	Threads int
}

// Run returns the command that runs scripts as prepared statements until it is killed.
func (p Pgbench) Run(clients int, options ...string) []string {
	command := []string{
		p.Binary,
		"--no-vacuum",
		"--protocol=prepared",
		"--time=86400",
		"--client=" + strconv.Itoa(clients),
		"--jobs=" + strconv.Itoa(p.Threads),
	}
	command = append(command, options...)
	return append(command, p.Server.Database.Target.String())
}
