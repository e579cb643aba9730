package search

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

func TestWeakensDurability(t *testing.T) {
	const weakInBoth = `skip-innodb-doublewrite loose-disable-innodb-doublewrite innodb_doublewrite=0
		innodb_doublewrite=false innodb_doublewrite=detect_only enable-innodb-doublewrite=0
		innodb-flush-log-at-trx-commit=2 loose_innodb_flush_log_at_trx_commit=00 innodb_flush_log_at_trx_commit=-1
		maximum-innodb-flush-log-at-trx-commit=0 innodb_flush_method=NOSYNC innodb_flush_method=lit
		innodb_flush_method=3 sync_binlog=0 sync_binlog=1K skip-innodb-doublewrite=1 `
	const durableInBoth = `innodb_doublewrite innodb_doublewrite=1 innodb_doublewrite=TRUE enable-innodb-doublewrite
		innodb_flush_log_at_trx_commit=1 innodb_flush_method=O_DSYNC sync_binlog=1 skip-log-bin
		innodb_io_capacity=0 innodb_doublewrite_pages=128 innodb_flush_log_at_timeout=2 `
	cases := []struct {
		engine        db.Scheme
		weak, durable string
	}{
		{
			engine: "postgres",
			weak: `fsync=off FSync=OF fsync=n fsync='f' fsync=0 full_page_writes=no
				synchronous_commit=FALSE synchronous_commit=0 synchronous_commit=off`,
			durable: `fsync=on fsync=t fsync='1' synchronous_commit=local synchronous_commit=yes
				commit_delay=0 jit=off`,
		},
		{
			engine:  "mysql",
			weak:    weakInBoth + `innodb_flush_log_at_trx_commit=3`,
			durable: durableInBoth + `innodb_doublewrite=DETECT_AND_RECOVER log_bin`,
		},
		{
			engine: "mariadb",
			weak: weakInBoth + `innodb_flush_log_at_trx=0 innodb-double=OFF debug-no-sync log_bin log-bin=OFF
				skip-loose-innodb-doublewrite`,
			durable: durableInBoth + `innodb_flush_log_at_trx_commit=3 innodb_double=ON debug_no_sync=0`,
		},
	}

	for _, c := range cases {
		known := catalog.Nearest(c.engine, installed.Version{})
		expect := func(settings string, want bool) {
			for setting := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(setting, "=")
				if weakensDurability(known, name, value) != want {
					t.Errorf("%s, %s: want %v", c.engine, setting, want)
				}
			}
		}
		expect(c.weak, true)
		expect(c.durable, false)
	}
}
