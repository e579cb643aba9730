package tpcc

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// ending is what a terminal was told about an order.
type ending uint8

// An order that is tried again may get the same number twice. If the database has that number, the first of these
// endings explains it.
const (
	acknowledged ending = iota
	inDoubt             // COMMIT was sent, and got no answer
	rolledBack          // on purpose
	cutOff              // it failed before COMMIT, or COMMIT was refused
)

// districtKey names a district. All three numbers count from 1.
type districtKey struct{ set, warehouse, district int }

func (k districtKey) String() string {
	text := fmt.Sprintf("warehouse %d, district %d", k.warehouse, k.district)
	if k.set > 1 {
		return fmt.Sprintf("set %d, %s", k.set, text)
	}
	return text
}

// districtTally sums up the orders of a district in a run, in a size that does not grow with them.
type districtTally struct {
	mutex        sync.Mutex
	acknowledged uint32
	// firstID is the lowest number that was given out, and lastID the highest that was acknowledged.
	firstID, lastID uint32
	// reusedID is the lowest number that was acknowledged after it, or a higher one, had been acknowledged before.
	reusedID uint32
}

// add counts an order. previousID is what lastID was when the order began.
func (t *districtTally) add(id uint32, ended ending, previousID uint32) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.firstID == 0 || id < t.firstID {
		t.firstID = id
	}
	if ended != acknowledged {
		return
	}

	t.acknowledged++
	t.lastID = max(t.lastID, id)
	if id <= previousID && (t.reusedID == 0 || id < t.reusedID) {
		t.reusedID = id
	}
}

// unknownCommit is an order whose commit got no answer.
type unknownCommit struct {
	district districtKey
	// id is 0 for the call of a procedure, whose answer would have had the number. content is then the digest of the
	// input, and the order is looked for by its customer and its time of entry.
	id       uint32
	content  digest
	customer int
	entered  db.Value
}

// maxUnknownCommits bounds a run's memory. Each unknown commit takes a lost connection.
const maxUnknownCommits = 50_000

// orderLog is what the terminals of a run have been told about their New-Orders.
type orderLog struct {
	dialect  engine.Dialect
	classify func(error) engine.Class
	// warehouses is how many each set has, and firstHome the first of this process's, counted from 0 through all sets.
	warehouses, firstHome int
	// tallies has an entry for each district of the homes.
	tallies []districtTally
	// record is set if every order is kept.
	record *Record

	mutex          sync.Mutex
	unknownCommits []unknownCommit
	// unlisted counts the unknown commits beyond maxUnknownCommits.
	unlisted int64
}

// startOrderLog has the New-Orders on each set of tables entered in a new log.
func (r *run) startOrderLog(dialect engine.Dialect) {
	r.orderLog = &orderLog{
		dialect:    dialect,
		classify:   r.plan.Classify,
		warehouses: r.Warehouses,
		firstHome:  r.firstHome,
		tallies:    make([]districtTally, r.homes*districtsPerWarehouse),
	}
	for _, set := range r.sets {
		set.orderLog = r.orderLog
	}
}

// indexOf returns the position of a district in tallies, and districtAt the reverse.
func (l *orderLog) indexOf(key districtKey) int {
	home := (key.set-1)*l.warehouses + key.warehouse - 1 - l.firstHome
	return home*districtsPerWarehouse + key.district - 1
}

func (l *orderLog) districtAt(index int) districtKey {
	home := l.firstHome + index/districtsPerWarehouse
	return districtKey{
		set:       home/l.warehouses + 1,
		warehouse: home%l.warehouses + 1,
		district:  index%districtsPerWarehouse + 1,
	}
}

// lastID returns the highest number that has been acknowledged in a district.
func (l *orderLog) lastID(key districtKey) uint32 {
	tally := &l.tallies[l.indexOf(key)]
	tally.mutex.Lock()
	defer tally.mutex.Unlock()
	return tally.lastID
}

func (l *orderLog) endingOf(outcome workload.Outcome, err error) ending {
	switch {
	case err == nil && outcome.RolledBack:
		return rolledBack
	case err == nil:
		return acknowledged
	}

	_, commitWasSent := errors.AsType[*db.CommitError](err)
	if commitWasSent && (db.IsLost(err) || l.classify(err) != engine.Conflict) {
		return inDoubt
	}
	return cutOff
}

// add enters an order that has a number. previousID is what lastID returned before the order began.
func (l *orderLog) add(key districtKey, order *newOrder, ended ending, previousID uint32) {
	id := uint32(order.orderID)
	l.tallies[l.indexOf(key)].add(id, ended, previousID)
	if l.record != nil {
		l.record.add(key, recordedOrder{id: id, ended: ended, content: order.digest()})
	}
	if ended == inDoubt {
		l.addUnknownCommit(unknownCommit{district: key, id: id, content: order.digest()})
	}
}

// addByInput enters an order whose procedure did not commit, or is not known to have. The terminal has not been told
// its amounts, and perhaps not its number.
func (l *orderLog) addByInput(key districtKey, order *newOrder, ended ending, entered time.Time) {
	if order.orderID != 0 {
		l.tallies[l.indexOf(key)].add(uint32(order.orderID), ended, 0)
	}
	if l.record != nil {
		l.record.add(key, recordedOrder{ended: ended, content: order.inputDigest()})
	}
	if ended == inDoubt {
		l.addUnknownCommit(unknownCommit{
			district: key,
			content:  order.inputDigest(),
			customer: order.customer,
			entered:  db.Time(entered),
		})
	}
}

func (l *orderLog) addUnknownCommit(commit unknownCommit) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.unknownCommits) >= maxUnknownCommits {
		l.unlisted++
		return
	}
	l.unknownCommits = append(l.unknownCommits, commit)
}

// readNextOrderIDs returns d_next_o_id for each of the log's districts, or 0 where there is no row.
func (l *orderLog) readNextOrderIDs(ctx context.Context, conn db.Conn) ([]uint32, error) {
	const warehousesPerQuery = 1000
	const query = "SELECT d_w_id, d_id, d_next_o_id FROM bmsql_district" +
		" WHERE d_w_id BETWEEN %d AND %d AND d_id BETWEEN 1 AND %d"

	nextIDs := make([]uint32, len(l.tallies))
	for index := 0; index < len(nextIDs); {
		first := l.districtAt(index)
		leftInSet := l.warehouses - first.warehouse + 1
		leftInLog := (len(nextIDs) - index) / districtsPerWarehouse
		warehouses := min(warehousesPerQuery, leftInSet, leftInLog)

		sql := fmt.Sprintf(query, first.warehouse, first.warehouse+warehouses-1, districtsPerWarehouse)
		rows, err := conn.Query(ctx, inSet(first.set, sql))
		if err != nil {
			return nil, fmt.Errorf("read the districts: %w", err)
		}
		for _, row := range rows {
			key, nextID, err := parseDistrictRow(first.set, row)
			if err != nil {
				return nil, fmt.Errorf("read the districts: %w", err)
			}
			nextIDs[l.indexOf(key)] = nextID
		}
		index += warehouses * districtsPerWarehouse
	}
	return nextIDs, nil
}

func parseDistrictRow(set int, row db.Row) (key districtKey, nextID uint32, err error) {
	warehouse, warehouseErr := strconv.Atoi(row[0])
	district, districtErr := strconv.Atoi(row[1])
	id, idErr := strconv.ParseUint(row[2], 10, 32)
	key = districtKey{set: set, warehouse: warehouse, district: district}
	return key, uint32(id), errors.Join(warehouseErr, districtErr, idErr)
}
