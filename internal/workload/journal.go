package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// journalFormat is the version of the journal, and of the rows that a Spec stands for.
const journalFormat = 1

// journal is a table that exists from before a load's first table until after its last row. It holds the
// Spec, and a row for each chunk that is committed together with the chunk.
type journal struct{ table *db.Table }

// The journal's own rows go under a name that no table of a workload has.
const (
	ownRows    = "-"
	specRow    = 0
	createdRow = 1 // all tables have been created
	sharedRow  = 2 // shards may join; the note is a sharing
	lastRow    = 3 // all rows are in; the note names the shard that completes the load
)

// droppingRows is the name of the rows that say that a drop has begun. Their number is that of the sets that are to go.
const droppingRows = "-drop"

type storedSpec struct {
	Format int `json:"format"`
	Spec
}

type chunkKey struct {
	table  string
	number int
}

// progress is what a journal holds.
type journalEntries struct {
	spec   *Spec // nil if the load got no further than making the journal
	stored map[chunkKey]bool
	notes  map[int]string // of its own rows
	// dropping is the number of sets that a drop has begun to remove.
	dropping int
}

func (p journalEntries) created() bool { return p.stored[chunkKey{ownRows, createdRow}] }

// sets is the number of sets that the load may have made, or that a drop may have left.
func (p journalEntries) sets() int {
	if p.spec == nil {
		return p.dropping
	}
	return max(p.spec.Size.Sets(), p.dropping)
}

func journalOf(w Workload) journal {
	return journal{&db.Table{Name: "dbdyno_load_" + w.Family(), Columns: []db.Column{
		{Name: "table_name", Type: db.Varchar}, {Name: "chunk"}, {Name: "row_count", Type: db.BigInt}, {Name: "note", Type: db.Varchar},
	}}}
}

func (j journal) create(ctx context.Context, conn db.Conn, dialect engine.Dialect, spec Spec) error {
	text, err := json.Marshal(storedSpec{journalFormat, spec})
	if err != nil {
		return err
	}
	return db.Exec(ctx, conn, j.createSQL(dialect), j.note(specRow, string(text)))
}

func (j journal) createSQL(dialect engine.Dialect) string {
	return "CREATE TABLE " + j.table.Name + " (table_name varchar(64) NOT NULL, chunk integer NOT NULL," +
		" row_count bigint NOT NULL, note " + cmp.Or(dialect.LongText, "text") + ", PRIMARY KEY (table_name, chunk))"
}

func (j journal) markDropping(sets int) string { return j.claim(chunkKey{droppingRows, sets}) }

func (j journal) unmarkDropping(sets int) string {
	return fmt.Sprintf("DELETE FROM %s WHERE table_name = '%s' AND chunk = %d", j.table.Name, droppingRows, sets)
}

// isDropping is false of a journal that cannot be read.
func (j journal) isDropping(ctx context.Context, conn db.Conn) bool {
	found, _ := engine.Exists(ctx, conn, "SELECT 1 FROM "+j.table.Name+" WHERE table_name = '"+droppingRows+"'")
	return found
}

// note adds one of the journal's own rows. Percent-encoding leaves nothing that any dialect or character set would read differently.
func (j journal) note(row int, text string) string {
	return j.insert(chunkKey{ownRows, row}, "'"+url.QueryEscape(text)+"'")
}

func (j journal) insert(key chunkKey, note string) string {
	return fmt.Sprintf("INSERT INTO %s VALUES ('%s', %d, 0, %s)", j.table.Name, key.table, key.number, note)
}

// claim fails with a duplicate key if the chunk is stored. If another session is just storing it, such as
// the remains of a killed loader, it waits for the outcome.
func (j journal) claim(key chunkKey) string { return j.insert(key, "NULL") }

func (j journal) count(key chunkKey, rows int64) string {
	return fmt.Sprintf("UPDATE %s SET row_count = %d WHERE table_name = '%s' AND chunk = %d", j.table.Name, rows, key.table, key.number)
}

func (j journal) read(ctx context.Context, conn db.Conn) (journalEntries, error) {
	rows, err := conn.Query(ctx, "SELECT table_name, chunk, note FROM "+j.table.Name)
	if err != nil {
		return journalEntries{}, fmt.Errorf("read %s: %w", j.table.Name, err)
	}
	p := journalEntries{stored: make(map[chunkKey]bool, len(rows)), notes: map[int]string{}}
	for _, row := range rows {
		number, err := strconv.Atoi(row[1])
		key := chunkKey{row[0], number}
		if err == nil && key == (chunkKey{ownRows, specRow}) {
			p.spec, err = decodeSpec(row[2])
		}
		if err != nil {
			return journalEntries{}, fmt.Errorf("read %s: %w; pass --replace to start again", j.table.Name, err)
		}
		p.stored[key] = true
		switch key.table {
		case ownRows:
			p.notes[number] = row[2]
		case droppingRows:
			p.dropping = max(p.dropping, number)
		}
	}
	return p, nil
}

func decodeSpec(note string) (*Spec, error) {
	text, err := url.QueryUnescape(note)
	if err != nil {
		return nil, err
	}
	var stored storedSpec
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, err
	}
	if stored.Format != journalFormat {
		return nil, fmt.Errorf("the load was begun in format %d, and this dbdyno reads %d; use a newer one", stored.Format, journalFormat)
	}
	return &stored.Spec, nil
}

// rowCounts returns, from one snapshot, how many rows a table has and how many the journal accounts for.
func (j journal) rowCounts(ctx context.Context, conn db.Conn, dialect engine.Dialect, table *db.Table) (actual, recorded int64, err error) {
	err = db.QueryInts(ctx, conn, "SELECT (SELECT COUNT(*) FROM "+table.Name+"), (SELECT COALESCE(SUM(row_count), 0) FROM "+
		j.table.Name+" WHERE table_name = '"+table.Name+"')"+dialect.FromNothing, &actual, &recorded)
	return actual, recorded, err
}

// readNote returns the note of one of the journal's own rows, still encoded.
func (j journal) readNote(ctx context.Context, conn db.Conn, row int) (string, error) {
	rows, err := conn.Query(ctx, fmt.Sprintf("SELECT note FROM %s WHERE table_name = '%s' AND chunk = %d", j.table.Name, ownRows, row))
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}
