package contract

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// captureLog sends the debug log to a buffer until the test ends.
func captureLog(t *testing.T) *bytes.Buffer {
	var logged bytes.Buffer
	usual := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})))
	t.Cleanup(func() { slog.SetDefault(usual) })
	return &logged
}

func TestTheLogHasStatementsButNoSecretsAndNoTransactions(t *testing.T) {
	const secret = "k3y=XYZ"
	eachBed(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		logged := captureLog(t)

		f.connect(t, db.Pipelined)
		testbed.Query(t, f.admin, "UPDATE dbdyno_sample SET words = '"+secret+"'")
		row := rowOfZeros()
		row[wordsColumn] = text(secret)
		if _, err := f.admin.Insert(t.Context(), sample, slices.Values([][]db.Value{row})); err != nil {
			t.Fatal(err)
		}

		log := logged.String()
		for _, want := range []string{"msg=connect", "SET words = ***", "name=insert", "table=dbdyno_sample"} {
			if !strings.Contains(log, want) {
				t.Errorf("the log lacks %q:\n%s", want, log)
			}
		}
		if strings.Contains(log, secret) || strings.Contains(log, testbed.Password) {
			t.Errorf("the log has a secret:\n%s", log)
		}

		logged.Reset()
		f.Begin()
		f.insertID(2)
		f.mustCommit(t)
		if logged.Len() > 0 {
			t.Errorf("a transaction logged %s", logged)
		}
	})
}
