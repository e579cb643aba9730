package sysbench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// A table's comment or its last id tells how many rows it should have. Whether it has them is seen from samples of ids,
// which take one query of its key. All tables share a number of ids, so that many do not take much longer than a few.
const (
	idsInAllTables = 4000
	fewestIDs      = 16 // of one table
	mostIDs        = 300
)

// toleratedMisses returns how many percent of a sample may have no row before a run is refused.
func (n Name) toleratedMisses() int {
	switch n {
	case Insert: // It looks for no row, so only its indexes are smaller.
		return 50
	case Delete: // Each run leaves fewer rows for the next, which would then not compare with it.
		return 2
	default:
		return mostMisses
	}
}

// sample is ids of one table, and those of them that have no row.
type sample struct{ ids, missing []int }

func (s sample) lacksOver(percent int) bool { return 100*len(s.missing) > percent*len(s.ids) }

// tableSample is what was seen of a table that lacks rows.
type tableSample struct {
	table string
	// loaded is spread evenly over the ids of the load, and used over those that the run may choose.
	// drawn has the run's own distribution, under which a few rows may get most of the work.
	loaded, used, drawn sample
	// firstIDs is the lowest ids that the table has.
	firstIDs []int
}

// spreadIDs takes an id from each of so many equal stretches, and both ends. It takes them at random, or else it
// could keep in step with regular gaps.
func spreadIDs(random *workload.Random, count, last int) []int {
	count = min(count, last)
	ids := make([]int, count)
	for i := range ids {
		ids[i] = random.Between(i*last/count+1, (i+1)*last/count)
	}
	if count > 0 {
		ids[0] = 1
		ids[count-1] = last
	}
	return ids
}

// sampleTables returns the samples of those tables in use that lack a row.
func (d *data) sampleTables(ctx context.Context, conn db.Conn) ([]tableSample, error) {
	size := d.usedSize(d.Size())
	count := min(max(idsInAllTables/size.Sets(), fewestIDs), mostIDs)

	var incomplete []tableSample
	for set := 1; set <= size.Sets(); set++ {
		s := d.chooseIDs(tableName(set), count, size.TableSize)
		isWhole, err := s.lookUp(ctx, conn)
		if err != nil {
			return nil, fmt.Errorf("look for the rows of %s: %w", s.table, err)
		}
		if isWhole {
			continue
		}

		query := "SELECT id FROM " + s.table + " WHERE id > 0 ORDER BY id" + d.dialect.LimitClause(20)
		s.firstIDs, err = queryIDs(ctx, conn, query)
		if err != nil {
			return nil, fmt.Errorf("look for the rows of %s: %w", s.table, err)
		}
		incomplete = append(incomplete, s)
	}
	return incomplete, nil
}

// chooseIDs draws the samples of a table, for a run whose keys go up to lastKey.
func (d *data) chooseIDs(table string, count, lastKey int) tableSample {
	random := workload.NewRandom(1, table, -1)
	s := tableSample{table: table}
	if !d.scattered {
		s.loaded.ids = spreadIDs(random, count, d.rows)
	}
	if d.name == Insert || lastKey == 0 {
		return s
	}

	s.used.ids = s.loaded.ids
	if lastKey != d.rows {
		s.used.ids = spreadIDs(random, count, lastKey)
	}
	if !d.name.readsByK() {
		draw := newKeys(random, d.options.Keys, 1, lastKey)
		for range count {
			s.drawn.ids = append(s.drawn.ids, draw())
		}
	}
	return s
}

// lookUp notes the ids that have no row, and reports whether all have one.
func (s *tableSample) lookUp(ctx context.Context, conn db.Conn) (bool, error) {
	ids := slices.Concat(s.loaded.ids, s.used.ids, s.drawn.ids)
	if len(ids) == 0 {
		return true, nil
	}

	slices.Sort(ids)
	found, err := queryIDs(ctx, conn, "SELECT id FROM "+s.table+" WHERE id IN ("+listIDs(slices.Compact(ids))+")")
	if err != nil {
		return false, err
	}
	slices.Sort(found)

	whole := true
	for _, part := range []*sample{&s.loaded, &s.used, &s.drawn} {
		for _, id := range part.ids {
			if _, exists := slices.BinarySearch(found, id); !exists {
				part.missing = append(part.missing, id)
				whole = false
			}
		}
	}
	return whole, nil
}

func queryIDs(ctx context.Context, conn db.Conn, sql string) ([]int, error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	ids := make([]int, len(rows))
	for i, row := range rows {
		id, err := db.Parse(db.KindInt, []byte(row[0]))
		if err != nil {
			return nil, err
		}
		ids[i] = int(id.N)
	}
	return ids, nil
}

func listIDs(ids []int) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(id)
	}
	return strings.Join(texts, ", ")
}

// stride returns the distance that the table's first ids keep, or 1 if they keep none.
func (s tableSample) stride() int {
	const fewestToTell = 5
	if len(s.firstIDs) < fewestToTell {
		return 1
	}
	stride := 0
	for _, id := range s.firstIDs {
		stride = gcd(stride, id-s.firstIDs[0])
	}
	return max(stride, 1)
}

func gcd(a, b int) int {
	if b == 0 {
		return a
	}
	return gcd(b, a%b)
}

// describeGaps names regular gaps between the ids, or returns "" if there are none.
func (s tableSample) describeGaps() string {
	stride := s.stride()
	if stride == 1 {
		return ""
	}
	return fmt.Sprintf("its ids go up in steps of %d (%s and so on),"+
		" which auto_increment_increment = %[1]d does to rows that the server numbers,"+
		" and so does a Galera cluster of %[1]d nodes", stride, listIDs(s.firstIDs[:3]))
}

// describe says what a sample of the table lacks, and why that may be.
func (s tableSample) describe(part sample, howChosen string) string {
	if len(s.firstIDs) == 0 {
		return s.table + " holds no rows, as after TRUNCATE, or after a restart with ENGINE=MEMORY or UNLOGGED tables"
	}

	examples := slices.Compact(slices.Sorted(slices.Values(part.missing)))
	text := fmt.Sprintf("%s lacks rows: %d of %d ids %s have none, such as %s",
		s.table, len(part.missing), len(part.ids), howChosen, listIDs(examples[:min(len(examples), 3)]))
	if gaps := s.describeGaps(); gaps != "" {
		return text + "; " + gaps
	}
	return text + "; rows were deleted, by oltp_delete or by someone else, or were never stored"
}

func (s tableSample) describeSpread(part sample) string {
	return s.describe(part, "sampled from 1 to "+humanize.Comma(int64(part.ids[len(part.ids)-1])))
}

func (s tableSample) describeDraws() string {
	return s.describe(s.drawn, "drawn as the run draws them")
}

// shortfall says why the tables are not fit for the run, or returns "" if they are.
func (d *data) shortfall(incomplete []tableSample) string {
	tolerated := d.name.toleratedMisses()
	for _, s := range incomplete {
		switch {
		case s.used.lacksOver(tolerated):
			return s.describeSpread(s.used)
		case s.drawn.lacksOver(tolerated):
			return s.describeDraws()
		case d.name == Insert && d.label.exists() && s.loaded.lacksOver(tolerated):
			return s.describeSpread(s.loaded)
		}
	}
	return ""
}

// warnOfMissingRows returns the finding for tables that lack some rows, whether or not a run is refused for it.
func warnOfMissingRows(incomplete []tableSample) finding.List {
	if len(incomplete) == 0 {
		return nil
	}

	first := incomplete[0]
	var text string
	switch {
	case len(first.used.missing) > 0:
		text = first.describeSpread(first.used)
	case len(first.loaded.missing) > 0:
		text = first.describeSpread(first.loaded)
	default:
		text = first.describeDraws()
	}

	var findings finding.List
	findings.Addf(result.TopicMissedRows, finding.Warning, "%s. So the result gives no number of rows", text)
	return findings
}

// Recheck implements workload.Rechecker. An INSERT or a read by k cannot tell that rows have gone, and a workload
// that deletes and inserts puts its hottest rows back.
func (m *mix) Recheck(ctx context.Context, conn db.Conn) (string, error) {
	if m.name == Delete || m.name == BulkInsert {
		return "", nil
	}
	incomplete, err := m.data.sampleTables(ctx, conn)
	if err != nil {
		return "", err
	}
	return m.data.shortfall(incomplete), nil
}
