package db

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

// scriptedConn is a connection that answers each call with one row, until it meets the statement that fails.
type scriptedConn struct {
	Conn
	failing *Statement
	failure error
	record  bool
	batches []string
}

func (c *scriptedConn) Exchange(batch *Batch) (int, error) {
	if c.record {
		var names []string
		for _, call := range batch.Calls {
			names = append(names, call.Statement.Name)
		}
		c.batches = append(c.batches, strings.Join(names, " "))
	}
	for i := range batch.Calls {
		call := &batch.Calls[i]
		if call.Statement == c.failing {
			return i, c.failure
		}
		if err := batch.StartRow(call, len(call.Statement.Columns)); err != nil {
			return i, err
		}
		for range call.Statement.Columns {
			batch.Add(call.Args[0])
		}
	}
	return len(batch.Calls), nil
}

type fixture struct {
	*Session
	conn        *scriptedConn
	read, write *Statement
}

func newFixture(mode Mode) fixture {
	catalog := NewCatalog(Controls{Begin: "BEGIN"})
	conn := &scriptedConn{record: true}
	return fixture{
		Session: NewSession(conn, catalog, mode),
		conn:    conn,
		read:    catalog.Read("read", "", KindInt),
		write:   catalog.Write("write", ""),
	}
}

func (f fixture) transaction() error {
	f.Begin()
	row := f.Do(f.read, Int(7)).Expect(1)
	if err := f.Wait(); err != nil {
		return err
	}
	f.Do(f.write, row.Row(0)[0]).Expect(1)
	return f.Commit()
}

func TestModesDifferOnlyInBatching(t *testing.T) {
	for mode, want := range map[Mode][]string{
		Pipelined: {"begin read", "write commit"},
		Serial:    {"begin", "read", "write", "commit"},
	} {
		f := newFixture(mode)
		if err := f.transaction(); err != nil || !slices.Equal(f.conn.batches, want) {
			t.Errorf("%s sent %q, %v; want %q", mode, f.conn.batches, err, want)
		}
	}
}

func TestReadingBeforeWaitPanicsInBothModes(t *testing.T) {
	for _, mode := range []Mode{Pipelined, Serial} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s let a result be read before Wait", mode)
				}
			}()
			f := newFixture(mode)
			f.Begin()
			f.Do(f.read, Int(1)).Rows()
		}()
	}
}

func TestOutcomeIsInDoubtOnlyIfCommitMayHaveRun(t *testing.T) {
	lost := &LostError{Cause: io.EOF}
	refused := &ServerError{Code: "1", Message: "no"}
	for _, test := range []struct {
		mode    Mode
		at      string
		failure error
		inDoubt bool
	}{
		{mode: Pipelined, at: "read", failure: lost},
		{mode: Pipelined, at: "write", failure: refused},
		{mode: Pipelined, at: "write", failure: lost, inDoubt: true}, // COMMIT went out in the same batch
		{mode: Pipelined, at: "commit", failure: refused, inDoubt: true},
		{mode: Serial, at: "write", failure: lost},
		{mode: Serial, at: "commit", failure: lost, inDoubt: true},
	} {
		f := newFixture(test.mode)
		failing := slices.IndexFunc(f.catalog.Statements, func(s *Statement) bool { return s.Name == test.at })
		f.conn.failing = f.catalog.Statements[failing]
		f.conn.failure = test.failure

		err := f.transaction()
		_, inDoubt := errors.AsType[*CommitError](err)
		if inDoubt != test.inDoubt || !errors.Is(err, test.failure) || !strings.Contains(err.Error(), test.at) {
			t.Errorf("%+v: got %v", test, err)
		}
		if err := f.Abort(); err != nil || f.conn.batches[len(f.conn.batches)-1] != "rollback" {
			t.Errorf("%+v: rolling back sent %q, %v", test, f.conn.batches, err)
		}
	}
}

func TestAMissedRowStopsTheCommit(t *testing.T) {
	f := newFixture(Serial)
	f.Begin()
	f.Do(f.write).Expect(2)
	if err := f.Commit(); err == nil || slices.Contains(f.conn.batches, "commit") {
		t.Errorf("sent %q, with %v", f.conn.batches, err)
	}
}

func TestAWarmSessionDoesNotAllocate(t *testing.T) {
	f := newFixture(Pipelined)
	f.conn.record = false
	if allocations := testing.AllocsPerRun(100, func() { _ = f.transaction() }); allocations > 0 {
		t.Errorf("%v allocations a transaction", allocations)
	}
}

// The sessions take turns, so they borrow at the same time, and also what another has given back.
func TestLongListsOfArgumentsArriveAsTheyWereQueued(t *testing.T) {
	fixtures := []fixture{newFixture(Pipelined), newFixture(Pipelined), newFixture(Serial)}
	for _, length := range []int{1, 200, len(longList{}) + 1} {
		var results []Result
		for _, f := range fixtures {
			f.Begin()
		}
		for call := range 4 * len(fixtures) {
			f := fixtures[call%len(fixtures)]
			args := f.NewArgs()
			for range length {
				args = append(args, Int(call))
			}
			results = append(results, f.Do(f.read, args...))
		}

		for call, result := range results {
			if err := fixtures[call%len(fixtures)].Commit(); err != nil {
				t.Fatal(err)
			}
			if got := result.Row(0)[0].N; got != int64(call) {
				t.Errorf("with %d arguments, call %d got those of call %d", length, call, got)
			}
		}
	}
}
