package tpcc

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

type stockLevelSQL struct{ readNextOrder, countLow *db.Statement }

func prepareStockLevel(c *db.Catalog, dialect engine.Dialect) stockLevelSQL {
	return stockLevelSQL{
		readNextOrder: c.Read("read the next order id",
			"SELECT d_next_o_id FROM bmsql_district WHERE d_w_id = ? AND d_id = ?",
			db.KindInt),
		countLow: c.Read("count low stock",
			"SELECT COUNT(DISTINCT s_i_id) FROM bmsql_order_line"+dialect.ByPrimaryKey+
				dialect.JoinInOrder+"bmsql_stock"+dialect.ByPrimaryKey+" ON s_w_id = ol_w_id AND s_i_id = ol_i_id"+
				" WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id >= ? AND ol_o_id < ? AND s_quantity < ?",
			db.KindInt),
	}
}

// recentOrders is how many of a district's last orders a Stock-Level looks at.
const recentOrders = 20

// stockLevel is clause 2.8.
type stockLevel struct {
	// The input.
	warehouse, district, threshold int

	// The display.
	lowStock int64
}

func (l *stockLevel) draw(t *terminal) {
	l.warehouse = t.warehouse
	l.district = t.district
	l.threshold = t.Between(10, 20)
}

func (l *stockLevel) execute(s *db.Session, set *tableSet, _ time.Time) (workload.Outcome, error) {
	if set.calls != nil {
		return workload.Outcome{}, l.call(s, set.calls)
	}

	sql := &set.stockLevel
	warehouse := db.Int(l.warehouse)
	district := db.Int(l.district)

	s.BeginRead()
	nextRow := s.Do(sql.readNextOrder, warehouse, district)
	if err := s.Wait(); err != nil {
		return workload.Outcome{}, err
	}
	if nextRow.Rows() == 0 {
		return workload.Outcome{}, missingDistrict("bmsql_district", l.warehouse, l.district)
	}

	next := nextRow.Row(0)[0].N
	oldest := next - recentOrders
	low := s.Do(sql.countLow, warehouse, district, db.Int(oldest), db.Int(next), db.Int(l.threshold)).Expect(1)
	if err := s.Commit(); err != nil {
		return workload.Outcome{}, err
	}
	l.lowStock = low.Row(0)[0].N
	return workload.Outcome{}, nil
}
