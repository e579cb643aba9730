package server

import (
	"os"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// MySQL would prefer innodb_redo_log_capacity wherever it stood, and reads nothing in a group of its clients.
func TestATrialsSettingsTakeEffect(t *testing.T) {
	s := &Server{Directory: t.TempDir(), Spec: Spec{Account: Account{UID: os.Geteuid()}, Program: installed.Program{Engine: db.MySQL, Version: installed.Version{Major: 8, Minor: 4}}}}
	if err := s.writeSettings("[mysqld]\ninnodb_redo_log_capacity = 1G\nsync_binlog = 1\n[client]\n"); err != nil {
		t.Fatal(err)
	}
	err := s.writeTrialSettings(settingsOf("innodb_log_file_size=64M"))
	if text, _ := os.ReadFile(s.File(trialFile)); err != nil || string(text) != "[mysqld]\nsync_binlog = 1\n[client]\n[mysqld]\ninnodb_log_file_size = 64M\n" {
		t.Errorf("%v, with the file\n%s", err, text)
	}
}
