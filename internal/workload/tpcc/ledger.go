package tpcc

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// ReadLedger implements workload.Ledger. It keeps to the homes, since an order is numbered in its own district.
func (r *run) ReadLedger(ctx context.Context, conn db.Conn) (int64, error) {
	hasAllHomes := r.homes >= len(r.sets)*r.Warehouses && r.plan.Part.Count == 0

	var total int64
	for _, set := range r.sets {
		first, last := r.homesIn(set.number)
		if first > last {
			continue
		}
		query := "SELECT SUM(d_next_o_id) FROM bmsql_district"
		if !hasAllHomes {
			query += fmt.Sprintf(" WHERE d_w_id BETWEEN %d AND %d", first, last)
		}

		var sum int64
		if err := db.QueryInts(ctx, conn, inSet(set.number, query), &sum); err != nil {
			return 0, err
		}
		total += sum
	}
	return total, nil
}

// homesIn returns the first and the last warehouse of a set that is a home. If none is, the first is the greater.
func (r *run) homesIn(set int) (first, last int) {
	skipped := r.firstHome - (set-1)*r.Warehouses
	return max(skipped+1, 1), min(skipped+r.homes, r.Warehouses)
}

// FindLosses implements workload.Ledger. A district numbers its orders without gaps, so it holds as many of this run's
// orders as d_next_o_id has risen by. Unknown commits are recognised by their content, and the rest are acknowledged
// orders. What is missing from that count was lost, however often its number has been given out since.
func (r *run) FindLosses(ctx context.Context, conn db.Conn) (result.Losses, error) {
	log := r.orderLog
	// A commit that is still under way must not be found here and missed in its district, so districts are read last.
	unknownFound, err := log.findUnknownCommits(ctx, conn)
	if err != nil {
		return result.Losses{}, err
	}
	nextIDs, err := log.readNextOrderIDs(ctx, conn)
	if err != nil {
		return result.Losses{}, err
	}

	losses := result.Losses{Lost: new(int64), UnknownUnchecked: log.unlisted}
	for i := range log.tallies {
		tally := &log.tallies[i]
		district := log.districtAt(i)
		losses.UnknownFound += unknownFound[district]
		lost := tally.countLost(nextIDs[i], unknownFound[district])
		if lost <= 0 {
			continue
		}

		*losses.Lost += lost
		if len(losses.LostExamples) < result.MaxExamples {
			example := fmt.Sprintf("%s: %d, from about order %d on", district, lost, tally.firstLostID(nextIDs[i]))
			losses.LostExamples = append(losses.LostExamples, example)
		}
	}
	return losses, nil
}

// findUnknownCommits counts, for each district, the unknown commits that the database has.
func (l *orderLog) findUnknownCommits(ctx context.Context, conn db.Conn) (map[districtKey]int64, error) {
	found := map[districtKey]int64{}
	for _, commit := range l.unknownCommits {
		id, err := l.findUnknownCommit(ctx, conn, commit)
		if err != nil {
			return nil, err
		}
		if id != 0 {
			found[commit.district]++
			// It may be the run's first order in the district, and no terminal may have seen its number.
			l.tallies[l.indexOf(commit.district)].add(id, inDoubt, 0)
		}
	}
	return found, nil
}

// findUnknownCommit returns the number under which the database has an order, or 0.
func (l *orderLog) findUnknownCommit(ctx context.Context, conn db.Conn, commit unknownCommit) (uint32, error) {
	key := commit.district
	if commit.id != 0 {
		orders, err := readOrders(ctx, conn, l.dialect, key, commit.id, commit.id)
		if err != nil || orders[commit.id].content != commit.content {
			return 0, err
		}
		return commit.id, nil
	}

	// The time tells the order from its twin in an earlier run with the same seed.
	const query = "SELECT o_id FROM bmsql_oorder WHERE o_w_id = %d AND o_d_id = %d AND o_c_id = %d AND o_entry_d = '%v'"
	sql := fmt.Sprintf(query, key.warehouse, key.district, commit.customer, commit.entered)
	candidates, err := conn.Query(ctx, inSet(key.set, sql))
	if err != nil {
		return 0, fmt.Errorf("read the orders of %s: %w", key, err)
	}
	for _, candidate := range candidates {
		number, err := strconv.ParseUint(candidate[0], 10, 32)
		if err != nil {
			return 0, fmt.Errorf("read the orders of %s: %w", key, err)
		}
		id := uint32(number)
		orders, err := readOrders(ctx, conn, l.dialect, key, id, id)
		if err != nil || orders[id].input == commit.content {
			return id, err
		}
	}
	return 0, nil
}

// countLost returns how many acknowledged orders a district lacks. It is negative if another client added orders.
func (t *districtTally) countLost(nextID uint32, unknownFound int64) int64 {
	acknowledged := int64(t.acknowledged)
	held := max(int64(nextID)-int64(t.firstID), 0)
	lost := min(acknowledged+unknownFound-held, acknowledged)
	if t.reusedID != 0 { // That proves a loss, even if another client's orders make up the count.
		return max(lost, 1)
	}
	return lost
}

// firstLostID estimates where the losses of a district begin.
func (t *districtTally) firstLostID(nextID uint32) uint32 {
	return max(min(cmp.Or(t.reusedID, nextID), nextID), t.firstID)
}
