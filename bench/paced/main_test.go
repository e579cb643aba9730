package main

import (
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
)

func TestTheIdleConnectionsServeARun(t *testing.T) {
	config := runner.Config{Paced: true, Mode: db.Pipelined, Terminals: 4, Transactions: 20, Duration: time.Minute}
	measured, err := measure(t.Context(), config, 1000)
	if err != nil {
		t.Fatal(err)
	}
	if completed := measured.result.Total().Completed; completed != config.Transactions {
		t.Errorf("%d transactions completed, want %d", completed, config.Transactions)
	}
}
