package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAPeerNeedsASetupAndAScriptWithAWeight(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{"notes.sql", "setup.sql", "payment.43.sql"} {
		if _, err := readPeerSQL(directory); err == nil {
			t.Errorf("the directory was accepted before it had %s", name)
		}
		if err := os.WriteFile(filepath.Join(directory, name), []byte("-- "+name), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	peer, err := readPeerSQL(directory)
	want := []string{"--file=" + filepath.Join(directory, "payment.43.sql") + "@43"}
	if err != nil || peer.setup != "-- setup.sql" || !slices.Equal(peer.scripts, want) {
		t.Errorf("read %+v with the error %v, want the scripts %v", peer, err, want)
	}
}
