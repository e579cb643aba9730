package sysbench

import (
	"iter"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func tableName(set int) string { return "sbtest" + strconv.Itoa(set) }

// Tables implements workload.Workload.
func (w *Workload) Tables(set int, spec workload.Spec) []*db.Table {
	table := &db.Table{
		Name: tableName(set), Key: []string{"id"}, PartitionBy: "id", LooseKey: spec.Layout.LooseKey, Comment: labelOf(spec).String(),
		Columns: []db.Column{{Name: "id", Type: db.Integer, NotNull: true}, {Name: "k", Type: db.Integer, NotNull: true, Default: "0"}},
	}
	if w.name == BulkInsert {
		return []*db.Table{table}
	}
	table.Columns = append(table.Columns,
		db.Column{Name: "c", Type: db.Char, Size: 120, NotNull: true, Default: "''"},
		db.Column{Name: "pad", Type: db.Char, Size: 60, NotNull: true, Default: "''"})
	if !spec.Layout.NoSequence { // as SERIAL makes it, so that sysbench's cleanup leaves nothing
		table.Sequence, table.OwnsSequence, table.LastID = table.Name+"_id_seq", true, int64(spec.Size.TableSize)
	}
	if !spec.Layout.NoIndexes {
		table.Indexes = []db.Index{{Name: "k_" + strconv.Itoa(set), Columns: []string{"k"}}}
	}
	return []*db.Table{table}
}

// The columns c and pad are groups of random digits, with hyphens between them.
const (
	groupLength        = 11
	cGroups, padGroups = 10, 5
)

// appendGroups appends the text of such a column to a buffer, and returns it as a value too.
func appendGroups(buffer []byte, r *workload.Random, groups int) ([]byte, db.Value) {
	start := len(buffer)
	buffer = append(buffer, make([]byte, groups*(groupLength+1)-1)...)
	text := buffer[start:]
	r.Fill(text, "0123456789")
	for i := groupLength; i < len(text); i += groupLength + 1 {
		text[i] = '-'
	}
	return buffer, db.Text(text)
}

const chunkRows = 25_000

// Chunks takes the tables in turn, so that workers share a table only if there are more of them than tables.
func (w *Workload) Chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	return func(yield func(workload.Chunk) bool) {
		tables, size := workload.AllTables(w, spec), spec.Size.TableSize
		for number := 0; number*chunkRows < size; number++ {
			first, last := number*chunkRows+1, min((number+1)*chunkRows, size)
			for _, table := range tables {
				rows := func(yield func([]db.Value) bool) {
					generate(workload.NewRandom(spec.Seed, table.Name, number), spec, first, last, yield)
				}
				if !yield(workload.Chunk{Table: table, Number: number, Estimate: int64(last - first + 1), Rows: rows}) {
					return
				}
			}
		}
	}
}

func generate(r *workload.Random, spec workload.Spec, first, last int, yield func([]db.Value) bool) {
	drawKey, row := newKeys(r, *spec.Keys, 1, spec.Size.TableSize), make([]db.Value, 4)
	var text []byte
	for id := first; id <= last; id++ {
		row[0], row[1] = db.Int(id), db.Int(drawKey())
		text, row[2] = appendGroups(text[:0], r, cGroups)
		text, row[3] = appendGroups(text, r, padGroups)
		if !yield(row) {
			return
		}
	}
}

// CompletionRows implements workload.Workload. Each table describes itself instead, in its comment.
func (w *Workload) CompletionRows(workload.Spec) []workload.Chunk { return nil }

// Variants implements workload.Varied. The tables of bulk_insert have the same names as those of the other workloads.
func (w *Workload) Variants(set int) []*db.Table {
	other := BulkInsert
	if w.name == BulkInsert {
		other = ReadWrite
	}
	return New(other, w.options).Tables(set, workload.Spec{})
}
