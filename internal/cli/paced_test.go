package cli

import (
	"os"
	"strings"
	"testing"
)

func TestWhatMakesNoSenseWithPacing(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"bench --paced --rate 5":                             "keying and think times set the rate",
		"bench --paced --home random":                        "keeps its warehouse",
		"bench --paced --terminals 7":                        "each warehouse has 10",
		"bench oltp_read_only --paced":                       "--paced is for tpcc",
		"bench --connections 4":                              "--connections goes with --paced",
		"bench --paced --think-time-multiplier -1":           "from 0 to 1000",
		"bench --paced --warehouses 2 --warehouse-range 2-3": "the run has 2 warehouses",
		"tune --engine postgres --paced":                     "--search-warehouses",
		"sweep --search-warehouses 9-3":                      "FROM-TO",
		"sweep --search-warehouses 9 --vary mode=serial":     "no --vary",
		"sweep --search-warehouses 9 --paced=false":          "--paced cannot be off",
		"sweep --min-efficiency 90":                          "goes with --search-warehouses",
	} {
		expectUsageError(t, line, want)
	}
}

func TestPacedDryRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"five": "db=postgres\nconn=jdbc:postgresql://127.0.0.1/d\n" +
			"warehouses=3\nterminals=7\nlimitTxnsPerMin=700\nrunMins=2\n",
		"six":  "conn=jdbc:postgresql://127.0.0.1/d\nwarehouses=3\nsutThreads=4\nthinkTimeMultiplier=0\nrunMins=2\n",
		"plan": "search_warehouses = \"10-20\"\nmin_efficiency = 90\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const server = "run tpcc --engine postgres --paced "
	for line, want := range map[string]string{
		"bench --paced":                        "20 paced terminals over 1 connection,",
		server:                                 "10 paced terminals a warehouse, pipelined",
		server + "--warehouses 100":            "1,000 paced terminals over 10 connections,",
		server + "--warehouses 1000":           "10,000 paced terminals over 25 connections,",
		server + "--warehouses 9000":           "90,000 paced terminals over 64 connections,",
		server + "--warehouses 1 --threads 10": "60 s after 30 s of warm-up",
		server + "--think-time-multiplier 2":   "after 42 s of warm-up",
		"run --props five --paced": "30 paced terminals over 10 connections, pipelined," +
			" read-committed, seed",
		"run --props six --warehouses 5": "50 paced terminals over 4 connections, keying x1, thinking x0,",
		"run --props six --paced=false":  "3 warehouses, 30 terminals,",
		"sweep --plan plan --json":       `"min_efficiency": 90`,
	} {
		expectOutput(t, strings.Fields(line+" --dry-run"), want)
	}
}
