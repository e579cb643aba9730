package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// peerSQL is a peer's procedures, as a directory holds them.
type peerSQL struct {
	name string
	// setup turns dbdyno's tables into the peer's, and makes the procedures. The table district must then count orders.
	setup string
	// scripts has the options that give pgbench each script with its weight.
	scripts []string
}

var scriptName = regexp.MustCompile(`^[^.]+\.(\d+)\.sql$`)

func readPeerSQL(directory string) (peerSQL, error) {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return peerSQL{}, err
	}
	entries, err := os.ReadDir(directory)
	if err != nil {
		return peerSQL{}, err
	}
	setup, err := os.ReadFile(filepath.Join(directory, "setup.sql"))
	if err != nil {
		return peerSQL{}, err
	}

	peer := peerSQL{name: filepath.Base(directory) + " under pgbench", setup: string(setup)}
	for _, entry := range entries {
		if match := scriptName.FindStringSubmatch(entry.Name()); match != nil {
			peer.scripts = append(peer.scripts, "--file="+filepath.Join(directory, entry.Name())+"@"+match[1])
		}
	}
	if len(peer.scripts) == 0 {
		return peerSQL{}, fmt.Errorf("%s has no script with its weight in its name, like payment.43.sql", directory)
	}
	return peer, nil
}
