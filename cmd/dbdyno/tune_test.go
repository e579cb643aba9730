package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// The user's file makes each commit wait, which the tuning can only end by a change of its own.
func TestATuningKeepsTheUsersFile(t *testing.T) {
	t.Parallel()
	u := user{t: t, directory: testbed.OpenDirectory(t)}
	const own = "# ours\nport = 5433\nmax_connections = 80\nwal_level = logical\narchive_mode = on\n" +
		"archive_command = 'cp %p /archive/%f'\ncommit_siblings = 0\nsynchronous_commit = remote_apply\nshared_buffers = 16MB\n"
	u.script("own.conf", own+"commit_delay = 50000\n")
	u.run("server create s --config own.conf"+engineFlags(t, testbed.Postgres15()), 0)
	t.Cleanup(func() { _, _ = server.Destroy(context.Background(), filepath.Join(u.directory, "s")) })
	harmless := strings.NewReplacer("port =", "#port =", "archive_mode = on", "archive_mode = off")
	u.script("s/postgresql.conf", harmless.Replace(u.file("own.conf")))
	u.run("load oltp_update_index --server s --table-size 100", 0)

	const tune = "tune oltp_update_index --server s --memory 256MB --space space.toml --repeat 3 --budget 10m --out w" +
		briefTrials
	u.script("space.toml", "[[dimension]]\nkey = 'set.wal_level'\nvalues = ['minimal', 'replica']\n")
	u.run(tune, 2, "wal_level is for replicas and backups")
	u.script("space.toml", "[[dimension]]\nkey = 'set.commit_delay'\nvalues = [50000, 0]\n")
	s := decode[compare.Sweep](u.run(tune+"--json", 0))
	for _, r := range u.trials(s) {
		settings := r.Engine.Settings
		got := fmt.Sprint(settings["max_connections"], " ", settings["wal_level"], " ", settings["synchronous_commit"])
		if got != "80 logical remote_apply" {
			t.Errorf("a trial ran with %s", got)
		}
	}
	change := record.SettingChange{Key: "set.commit_delay", Old: "50000", New: "0"}
	gain := s.Tuning.OverCurrent
	if s.Tuning.OwnStand == gain.Significant || slices.Contains(s.Tuning.RecommendedChanges, change) != gain.Significant {
		t.Errorf("the tuning is %+v, with a gain of %+v", s.Tuning, gain)
	}
	file := u.file("w", "postgresql.conf")
	for line := range strings.Lines(u.file("s", "postgresql.conf")) {
		if !strings.Contains(file, line) {
			t.Errorf("%q is not in\n%s", line, file)
		}
	}
	u.run(tune, 2, "nothing ran")
}

func TestSuggestionsLeaveLoggingAndSecurityAlone(t *testing.T) {
	const suggest = "config suggest --engine mysql --engine-version 8.4 --memory 8GB"
	u := newUser(t, nil)
	text := u.run(suggest, 0, "\n# skip_log_bin", "\n# local_infile = ON", "\ninnodb_buffer_pool_size").stdout.String()
	if strings.Contains(text, "\nskip_") || strings.Contains(text, "\nlocal_infile") {
		t.Errorf("it suggests\n%s", text)
	}
}
