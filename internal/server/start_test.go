package server_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// failingStart has the settings and statements with which a product's start is made to fail.
type failingStart struct {
	product testbed.Product
	// badSetting names something called nonesuch, which only the server can find missing.
	badSetting      string
	showConnections string
	// persist, if the product has such a statement, stores a setting that overrides overriddenSetting.
	persist, overriddenSetting string
	// secretSetting, if it is not empty, is one that the server refuses and quotes in its log.
	secretSetting, quotedAs string
}

func TestAFailedStartGivesItsCauseAndKeepsNoChange(t *testing.T) {
	t.Parallel()
	cases := []failingStart{
		{
			product:           testbed.Postgres15(),
			badSetting:        "shared_preload_libraries=nonesuch",
			showConnections:   "SHOW max_connections",
			persist:           "ALTER SYSTEM SET work_mem = 999",
			overriddenSetting: "work_mem=1MB",
		},
		{
			product:         testbed.MariaDB(),
			badSetting:      "default_storage_engine=nonesuch",
			showConnections: "SELECT @@max_connections",
		},
		{
			product:           testbed.MySQL(),
			badSetting:        "default_storage_engine=nonesuch",
			showConnections:   "SELECT @@max_connections",
			persist:           "SET PERSIST sync_binlog = 9",
			overriddenSetting: "sync-binlog=1",
			secretSetting:     "wsrep_sst_auth=me:hunter2",
			quotedAs:          "'wsrep_sst_auth=***'",
		},
	}
	for _, c := range cases {
		t.Run(c.product.Name, c.test)
	}
}

func (c failingStart) test(t *testing.T) {
	s := create(t, testbed.PublicTempDir(t), server.Request{Program: testbed.Installed(t, c.product)})
	wantError(t, s.start(c.badSetting, "max_connections=77"), "nonesuch")
	s.checkFailedCreateLeavesNothing(c.badSetting)
	s.checkTakenPortIsRefused()

	must(t, s.start("max_connections=50"))
	s.stop()
	must(t, s.start("max_connections=51"))
	s.stop()
	if c.persist != "" {
		s.query(c.persist)
		s.stop()
		wantError(t, s.start(c.overriddenSetting), "would do nothing")
	}
	if c.secretSetting != "" {
		wantError(t, s.start(c.secretSetting), c.quotedAs)
	}

	text := kernel.Live.Text(s.SettingsFile())
	if got := s.query(c.showConnections); got != "51" || strings.Count(text, "max_connections") != 1 {
		t.Errorf("it takes %s connections, and its settings are\n%s", got, text)
	}
}

func (s testServer) checkFailedCreateLeavesNothing(badSetting string) {
	_, err := server.Create(s.t.Context(), filepath.Join(s.base, "new", "one"), server.Request{
		Program:      s.Program,
		Settings:     s.composed(badSetting),
		LogDirectory: filepath.Join(s.base, "log"),
	})
	wantError(s.t, err, "nonesuch")
	if names := namesIn(s.base); len(names) != 1 {
		s.t.Errorf("a failed create left %v", names)
	}
}

func (s testServer) checkTakenPortIsRefused() {
	var config net.ListenConfig
	listener, err := config.Listen(s.t.Context(), "tcp", s.Address().String())
	must(s.t, err)
	wantError(s.t, s.start(), "already in use")
	must(s.t, listener.Close())
}
