package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// journalFormat is the version of the journal, and of the rows that a Spec stands for.
const journalFormat = 1

// journal is a table that exists from before a load's first table until after its last row. It holds the
// Spec, and a row for each chunk that is committed together with the chunk.
type journal struct{ table *db.Table }

func journalOf(w Loadable) journal {
	return journal{table: &db.Table{
		Name: "dbdyno_load_" + w.Family(),
		Columns: []db.Column{
			{Name: "table_name", Type: db.Varchar},
			{Name: "chunk"},
			{Name: "row_count", Type: db.BigInt},
			{Name: "note", Type: db.Varchar},
		},
	}}
}

// chunkKey is the primary key of the journal.
type chunkKey struct {
	table  string
	number int
}

func keyOf(chunk Chunk) chunkKey { return chunkKey{table: chunk.Table.Name, number: chunk.Number} }

// The rows that are about no chunk go under names that no table of a workload has.
const (
	milestones = "-"
	// dropMarks say that a drop has begun. The number of such a row is how many sets are to go.
	dropMarks = "-drop"
)

// The milestones of a load.
var (
	// specKey has the Spec as its note.
	specKey = chunkKey{table: milestones, number: 0}
	// createdKey says that all tables have been created.
	createdKey = chunkKey{table: milestones, number: 1}
	// invitationKey says that shards may join. Its note is an invitation.
	invitationKey = chunkKey{table: milestones, number: 2}
	// completerKey says that all rows are in. Its note names the shard that completes the load.
	completerKey = chunkKey{table: milestones, number: 3}
)

// journalEntries is what a journal holds.
type journalEntries struct {
	// spec is nil if the load got no further than making the journal.
	spec   *Spec
	stored map[chunkKey]bool
	// notes has the notes of the milestones, still encoded.
	notes map[chunkKey]string
	// droppingSets is the number of sets that a drop has begun to remove.
	droppingSets int
}

func (e journalEntries) createdTables() bool { return e.stored[createdKey] }

// sets returns the number of sets that the load may have made, or that a drop may have left.
func (e journalEntries) sets() int {
	if e.spec == nil {
		return e.droppingSets
	}
	return max(e.spec.Size.Sets(), e.droppingSets)
}

// add takes in a row with the columns table_name, chunk and note.
func (e *journalEntries) add(row db.Row) error {
	number, err := strconv.Atoi(row[1])
	if err != nil {
		return err
	}

	key := chunkKey{table: row[0], number: number}
	e.stored[key] = true
	switch key.table {
	case milestones:
		e.notes[key] = row[2]
	case dropMarks:
		e.droppingSets = max(e.droppingSets, number)
	}
	if key == specKey {
		e.spec, err = decodeSpec(row[2])
	}
	return err
}

type storedSpec struct {
	Format int `json:"format"`
	Spec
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
		return nil, fmt.Errorf("the load was begun in format %d, and this dbdyno reads %d; use a newer one",
			stored.Format, journalFormat)
	}
	return &stored.Spec, nil
}

func (j journal) create(ctx context.Context, conn db.Conn, dialect engine.Dialect, spec Spec) error {
	text, err := json.Marshal(storedSpec{Format: journalFormat, Spec: spec})
	if err != nil {
		return err
	}
	return db.Exec(ctx, conn, j.createSQL(dialect), j.noteSQL(specKey, string(text)))
}

func (j journal) read(ctx context.Context, conn db.Conn) (journalEntries, error) {
	rows, err := conn.Query(ctx, "SELECT table_name, chunk, note FROM "+j.table.Name)
	if err != nil {
		return journalEntries{}, fmt.Errorf("read %s: %w", j.table.Name, err)
	}

	entries := journalEntries{stored: make(map[chunkKey]bool, len(rows)), notes: map[chunkKey]string{}}
	for _, row := range rows {
		if err := entries.add(row); err != nil {
			return journalEntries{}, spelling.Errorf("read %s: %w; pass %v to start again",
				j.table.Name, err, option.Replace)
		}
	}
	return entries, nil
}

// readNote returns the note of a milestone, still encoded, or "" if the journal lacks it.
func (j journal) readNote(ctx context.Context, conn db.Conn, key chunkKey) (string, error) {
	rows, err := conn.Query(ctx, "SELECT note FROM "+j.table.Name+key.whereSQL())
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// isDropping reports whether a drop has begun. It is false if the journal cannot be read.
func (j journal) isDropping(ctx context.Context, conn db.Conn) bool {
	found, _ := engine.Exists(ctx, conn, "SELECT 1 FROM "+j.table.Name+" WHERE table_name = '"+dropMarks+"'")
	return found
}

// rowCounts returns, from one snapshot, how many rows a table has and how many the journal accounts for.
func (j journal) rowCounts(
	ctx context.Context, conn db.Conn, dialect engine.Dialect, table *db.Table,
) (actual, recorded int64, err error) {
	query := "SELECT (SELECT COUNT(*) FROM " + table.Name + ")," +
		" (SELECT COALESCE(SUM(row_count), 0) FROM " + j.table.Name + " WHERE table_name = '" + table.Name + "')" +
		dialect.FromNothing
	err = db.QueryInts(ctx, conn, query, &actual, &recorded)
	return actual, recorded, err
}

func (j journal) createSQL(dialect engine.Dialect) string {
	return "CREATE TABLE " + j.table.Name + " (table_name varchar(64) NOT NULL, chunk integer NOT NULL," +
		" row_count bigint NOT NULL, note " + cmp.Or(dialect.LongText, "text") + ", PRIMARY KEY (table_name, chunk))"
}

// claimSQL fails with a duplicate key if the chunk is stored. If another session is just storing it, such as
// the remains of a killed loader, it waits for the outcome.
func (j journal) claimSQL(key chunkKey) string { return j.insertSQL(key, "NULL") }

// noteSQL adds a milestone. Percent-encoding leaves nothing that any dialect or character set would read differently.
func (j journal) noteSQL(key chunkKey, text string) string {
	return j.insertSQL(key, "'"+url.QueryEscape(text)+"'")
}

func (j journal) insertSQL(key chunkKey, note string) string {
	return fmt.Sprintf("INSERT INTO %s VALUES ('%s', %d, 0, %s)", j.table.Name, key.table, key.number, note)
}

func (j journal) setCountSQL(key chunkKey, rows int64) string {
	return fmt.Sprintf("UPDATE %s SET row_count = %d%s", j.table.Name, rows, key.whereSQL())
}

func (j journal) deleteSQL(key chunkKey) string {
	return "DELETE FROM " + j.table.Name + key.whereSQL()
}

func (k chunkKey) whereSQL() string {
	return fmt.Sprintf(" WHERE table_name = '%s' AND chunk = %d", k.table, k.number)
}
