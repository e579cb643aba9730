package sysbench

import (
	"iter"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func tableName(set int) string { return "sbtest" + strconv.Itoa(set) }

// Tables implements workload.Loadable.
func (w *Workload) Tables(set int, spec workload.Spec) []*db.Table {
	table := &db.Table{
		Name: tableName(set),
		Columns: []db.Column{
			{Name: "id", Type: db.Integer, NotNull: true},
			{Name: "k", Type: db.Integer, NotNull: true, Default: "0"},
		},
		Key:         []string{"id"},
		LooseKey:    spec.Layout.LooseKey,
		PartitionBy: "id",
		Comment:     labelOf(spec).String(),
	}
	if w.name == BulkInsert {
		return []*db.Table{table}
	}

	table.Columns = append(table.Columns,
		db.Column{Name: "c", Type: db.Char, Size: 120, NotNull: true, Default: "''"},
		db.Column{Name: "pad", Type: db.Char, Size: 60, NotNull: true, Default: "''"})
	if !spec.Layout.NoSequence { // The sequence is as SERIAL makes it, so that sysbench's cleanup leaves nothing.
		table.Sequence = table.Name + "_id_seq"
		table.OwnsSequence = true
		table.LastID = int64(spec.Size.TableSize)
	}
	if !spec.Layout.NoIndexes {
		table.Indexes = []db.Index{{Name: "k_" + strconv.Itoa(set), Columns: []string{"k"}}}
	}
	return []*db.Table{table}
}

// Variants implements workload.Varied. The tables of bulk_insert have the same names as those of the other workloads.
func (w *Workload) Variants(set int) []*db.Table {
	other := BulkInsert
	if w.name == BulkInsert {
		other = ReadWrite
	}
	return New(other, w.options).Tables(set, workload.Spec{})
}

// CompletionRows implements workload.Loadable. Each table describes itself instead, in its comment.
func (w *Workload) CompletionRows(workload.Spec) []workload.Chunk { return nil }

const rowsPerChunk = 25_000

// Chunks implements workload.Loadable. It takes the tables in turn, so that workers share a table only if there are
// more workers than tables.
func (w *Workload) Chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	return func(yield func(workload.Chunk) bool) {
		tables := workload.AllTables(w, spec)
		for number := 0; number*rowsPerChunk < spec.Size.TableSize; number++ {
			for _, table := range tables {
				if !yield(newChunk(spec, table, number)) {
					return
				}
			}
		}
	}
}

func newChunk(spec workload.Spec, table *db.Table, number int) workload.Chunk {
	firstID := number*rowsPerChunk + 1
	lastID := min((number+1)*rowsPerChunk, spec.Size.TableSize)

	rows := func(yield func([]db.Value) bool) {
		random := workload.NewRandom(spec.Seed, table.Name, number)
		drawKey := newKeys(random, *spec.Keys, 1, spec.Size.TableSize)
		row := make([]db.Value, 4)
		var text []byte
		for id := firstID; id <= lastID; id++ {
			row[0] = db.Int(id)
			row[1] = db.Int(drawKey())
			text, row[2] = appendGroups(text[:0], random, cGroups)
			text, row[3] = appendGroups(text, random, padGroups)
			if !yield(row) {
				return
			}
		}
	}
	return workload.Chunk{Table: table, Number: number, Estimate: int64(lastID - firstID + 1), Rows: rows}
}

// The columns c and pad are groups of random digits, with hyphens between them.
const (
	groupLength = 11
	cGroups     = 10
	padGroups   = 5
)

// appendGroups appends the text of such a column to a buffer, and returns it as a value too.
func appendGroups(buffer []byte, random *workload.Random, groups int) ([]byte, db.Value) {
	start := len(buffer)
	buffer = append(buffer, make([]byte, groups*(groupLength+1)-1)...)
	text := buffer[start:]
	random.Fill(text, "0123456789")
	for i := groupLength; i < len(text); i += groupLength + 1 {
		text[i] = '-'
	}
	return buffer, db.Text(text)
}

// Prewarm returns queries that read each table and its index on k.
func Prewarm(size workload.Size) []string {
	var queries []string
	for set := 1; set <= size.Sets(); set++ {
		table := tableName(set)
		queries = append(queries, "SELECT MAX(pad) FROM "+table, "SELECT COUNT(k) FROM "+table+" WHERE k >= 0")
	}
	return queries
}
