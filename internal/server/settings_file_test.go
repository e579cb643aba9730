package server

import (
	"os"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// MySQL would prefer innodb_redo_log_capacity wherever it stood, and reads nothing in a group of its clients.
func TestATrialsSettingsTakeEffect(t *testing.T) {
	program := installed.Program{Engine: db.MySQL, Version: installed.Version{Major: 8, Minor: 4}}
	s := &Server{
		Directory: t.TempDir(),
		Spec:      Spec{Account: Account{UID: os.Geteuid()}, Program: program},
		driver:    driverOf(program.Engine),
	}
	if err := s.writeSettings("[mysqld]\ninnodb_redo_log_capacity = 1G\nsync_binlog = 1\n[client]\n"); err != nil {
		t.Fatal(err)
	}

	if err := s.writeTrialSettings(Settings{NewSetting("innodb_log_file_size", "64M", "")}); err != nil {
		t.Fatal(err)
	}

	const want = "[mysqld]\nsync_binlog = 1\n[client]\n[mysqld]\ninnodb_log_file_size = 64M\n"
	if text, err := os.ReadFile(s.File(TrialFile)); err != nil || string(text) != want {
		t.Errorf("%v, with the file\n%s", err, text)
	}
}
