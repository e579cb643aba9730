package main

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/lint"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestLintAsksAStoppedServersProgram(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t)
	create := "server create s --memory 512MB" + engineFlags(t, testbed.Postgres15())
	u.isRefused(create+" --set timezone=Atlantis", "is refused by")
	u.succeeds(create, "is stopped")
	const controlFile = "s/data/global/pg_control" // which any start changes
	before := u.read(controlFile)

	u.write("tuned.conf", "timezone = Atlantis\nmin_wal_size = 16MB\nprimary_conninfo = 'password=s3cret'")
	u.write("sysctl.d/40-postgresql.conf", "vm.swapiness = 1")
	u.findsFault("config lint tuned.conf sysctl.d/40-postgresql.conf --server s",
		"tuned.conf:1: error", "tuned.conf:2: error", "did you mean vm.swappiness",
		"also judged by PostgreSQL 15", "the server is stopped", "3 errors")

	report := decode[lint.Report](u.succeeds("config lint s/postgresql.conf --server s --json"))
	expectContains(t, "the judge", report.Files[0].JudgedBy, testbed.Installed(t, testbed.Postgres15()).Path)
	if u.read(controlFile) != before {
		t.Error("the server was started")
	}
}

func TestSuggestionsLeaveLoggingAndSecurityAlone(t *testing.T) {
	t.Parallel()
	p := newUser(t).succeeds("config suggest --engine mysql --engine-version 8.4 --memory 8GB",
		"\n# skip_log_bin", "\n# local_infile = ON", "\ninnodb_buffer_pool_size")
	expectLacks(t, "the suggestion", p.stdout.String(), "\nskip_", "\nlocal_infile")
}
