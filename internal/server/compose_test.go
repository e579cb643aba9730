package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestComposeRefusesWhatTheProgramDoes(t *testing.T) {
	postgres, mariaDB := testbed.Installed(t, testbed.Postgres15()), testbed.Installed(t, testbed.MariaDB())
	for setting, want := range map[string]string{
		"timezone=Atlantis": "is refused by PostgreSQL 15",
		"min_wal_size=16MB": "two WAL segments",
	} {
		_, _, err := server.Compose(t.Context(), postgres, server.Sources{Set: []string{setting}})
		refused(t, err, want)
	}
	// The server's own file may have the character set.
	_, _, err := server.Compose(t.Context(), mariaDB, server.Sources{Set: []string{"collation_server=utf8mb4_bin"}})
	must(t, err)
	both := []string{"collation_server=utf8mb4_bin", "character_set_server=latin1"}
	_, _, err = server.Compose(t.Context(), mariaDB, server.Sources{Set: both})
	refused(t, err, "collation of utf8mb4")
}

// manyKeys is a my.cnf with a number of keys: a plugin's, misspelt ones, duplicates, and ones that dbdyno leaves out.
func manyKeys(tb testing.TB, count int) server.Sources {
	tb.Helper()
	var text strings.Builder
	text.WriteString("[mysqld]\n")
	for i := range count / 4 {
		fmt.Fprintf(&text, "loose_spider_%d = 1\nmax_conections%d = 1\nmax_connections = %d\nport = %d\n", i, i, 100+i, i)
	}
	path := filepath.Join(tb.TempDir(), "my.cnf")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		tb.Fatal(err)
	}
	return server.Sources{File: path}
}

// assumed is not installed, so that only dbdyno's own work counts.
var assumed = installed.Program{Engine: db.MySQL, Version: installed.Version{Major: 9, Minor: 6}}

// Resolving a key allocates, so comparing each key with each would show here.
func TestComposeIsLinearInKeys(t *testing.T) {
	allocations := func(count int) float64 {
		sources := manyKeys(t, count)
		return testing.AllocsPerRun(1, func() {
			if settings, _, _ := server.Compose(t.Context(), assumed, sources); len(settings) != count/2+1 {
				t.Errorf("%d keys gave %d settings", count, len(settings))
			}
		})
	}
	if few, many := allocations(1000), allocations(4000); many > 5*few {
		t.Errorf("1,000 keys take %.0f allocations, and 4,000 take %.0f", few, many)
	}
}

func BenchmarkCompose(b *testing.B) {
	for _, count := range []int{1000, 10_000, 40_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			sources := manyKeys(b, count)
			for b.Loop() {
				_, _, _ = server.Compose(b.Context(), assumed, sources)
			}
		})
	}
}
