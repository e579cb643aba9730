package main

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// limitCase is a run with one cause of its limit.
type limitCase struct {
	name, cause string
	limit       result.Limit
	args        string            // of `dbdyno run`
	settings    map[string]string // of the server, by engine
	waits       bool              // the server is set up to report its waits
	answerDelay time.Duration
	busyPerCPU  int // the number of busy processes for each CPU
}

const uniformReads = "oltp_read_only --rand-type uniform "

// The cases are sized for a machine with two CPUs, and need PostgreSQL 16 or later.
var cases = []limitCase{
	{
		name:  "cpu",
		cause: "Cached reads, 16 terminals",
		limit: result.LimitDatabaseCPU,
		args:  uniformReads + "--terminals 16 --table-size 100000",
	},
	{
		name:  "tpcc",
		cause: "TPC-C, 10 warehouses and 10 terminals",
		limit: result.LimitDatabaseCPU,
		args:  "tpcc",
		waits: true,
	},
	{
		name:  "locks",
		cause: "TPC-C, 1 warehouse and 32 terminals",
		limit: result.LimitLocks,
		args:  "tpcc --warehouses 1 --terminals 32",
	},
	{
		name:  "row",
		cause: "Updates of one row, 16 terminals",
		limit: result.LimitLocks,
		args:  "oltp_update_non_index --table-size 1 --terminals 16",
	},
	{
		name:  "log",
		cause: "Commits delayed by 5 ms",
		limit: result.LimitLog,
		args:  "oltp_update_non_index --rand-type uniform --terminals 8",
		settings: map[string]string{
			"postgres": "commit_delay=5000 commit_siblings=0",
			"mariadb":  "log_bin=log binlog_commit_wait_count=100 binlog_commit_wait_usec=5000 sync_binlog=1",
			"mysql":    "log_bin=log binlog_group_commit_sync_delay=5000",
		},
	},
	{
		name:  "reads",
		cause: "A cache of 16 MB",
		limit: result.LimitReads,
		args:  "select_random_points --rand-type uniform --terminals 4",
		settings: map[string]string{
			"postgres": "shared_buffers=16MB debug_io_direct=data",
			"mariadb":  "innodb_buffer_pool_size=16M",
			"mysql":    "innodb_buffer_pool_size=16M",
		},
	},
	{
		name:  "checkpoints",
		cause: "A log of 32 MB or less",
		limit: result.LimitCheckpoints,
		args:  "tpcc",
		settings: map[string]string{
			"postgres": "max_wal_size=32MB min_wal_size=32MB",
			"mariadb":  "innodb_log_file_size=4M",
			"mysql":    "innodb_redo_log_capacity=8M",
		},
	},
	{
		name:        "network",
		cause:       "Answers delayed by 2 ms",
		limit:       result.LimitNetwork,
		args:        uniformReads + "--mode serial --terminals 8",
		answerDelay: 2 * time.Millisecond,
	},
	{
		name:  "terminals",
		cause: "One terminal",
		limit: result.LimitTerminals,
		args:  uniformReads + "--terminals 1 --table-size 100000",
	},
	{
		name:       "others",
		cause:      "Two busy processes for each CPU",
		limit:      result.LimitOtherWork,
		args:       uniformReads + "--terminals 2 --table-size 100000",
		busyPerCPU: 2,
	},
	{
		name:  "rate",
		cause: "--rate 100",
		limit: result.LimitRate,
		args:  "tpcc --rate 100",
	},
}
