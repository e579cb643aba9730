package tpcc

import (
	"fmt"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

type paymentSQL struct {
	readAddresses, payDistrict, chargeCustomer, readCustomer, insertHistory, payWarehouse *db.Statement
}

// The positions of the columns of readAddresses that the history needs.
const (
	addressWarehouseName = 0
	addressDistrictName  = 6
)

// payingCustomerKinds are the kinds of what a Payment displays of its customer, after the id.
var payingCustomerKinds = append(textKinds(9),
	db.KindTime, db.KindText, db.KindMoney, db.KindRate, db.KindMoney, db.KindText)

func textKinds(count int) []db.Kind { return slices.Repeat([]db.Kind{db.KindText}, count) }

func preparePayment(c *db.Catalog, dialect engine.Dialect, isolation db.Isolation) paymentSQL {
	const whereCustomer = " WHERE c_w_id = ? AND c_d_id = ? AND c_id = ?"
	notedData := fmt.Sprintf(dialect.ConcatFormat, "?", "c_data")

	// Where a read takes a shared lock, two Payments would each wait for the other's to go.
	lock := ""
	if dialect.LockingReads && isolation == db.Serializable {
		lock = dialect.ForUpdate
	}

	return paymentSQL{
		readAddresses: c.Read("read warehouse and district",
			"SELECT w_name, w_street_1, w_street_2, w_city, w_state, w_zip,"+
				" d_name, d_street_1, d_street_2, d_city, d_state, d_zip"+
				" FROM bmsql_district, bmsql_warehouse"+
				" WHERE d_w_id = ? AND d_id = ? AND w_id = d_w_id"+lock,
			textKinds(12)...),
		payDistrict: c.Write("pay the district",
			"UPDATE bmsql_district SET d_ytd = d_ytd + ? WHERE d_w_id = ? AND d_id = ?"),
		chargeCustomer: c.Write("charge the customer",
			"UPDATE bmsql_customer"+
				" SET c_balance = c_balance - ?, c_ytd_payment = c_ytd_payment + ?, c_payment_cnt = c_payment_cnt + 1,"+
				" c_data = CASE WHEN c_credit = 'BC' THEN SUBSTR("+notedData+", 1, 500) ELSE c_data END"+
				whereCustomer),
		// The display has room for 200 characters of c_data (clause 2.5.3.4).
		readCustomer: c.Read("read the paying customer",
			"SELECT c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone,"+
				" c_since, c_credit, c_credit_lim, c_discount, c_balance,"+
				" CASE WHEN c_credit = 'BC' THEN SUBSTR(c_data, 1, 200) END"+
				" FROM bmsql_customer"+whereCustomer,
			payingCustomerKinds...),
		insertHistory: c.Write("insert history",
			"INSERT INTO bmsql_history (h_c_id, h_c_d_id, h_c_w_id, h_d_id, h_w_id, h_date, h_amount, h_data)"+
				" VALUES (?, ?, ?, ?, ?, ?, ?, ?)"),
		payWarehouse: c.Write("pay the warehouse",
			"UPDATE bmsql_warehouse SET w_ytd = w_ytd + ? WHERE w_id = ?"),
	}
}

// payment is clause 2.5.
type payment struct {
	// The input.
	warehouse, district int
	customer            customerChoice
	amount              int // cents

	// The display is in the rows of the statements, or in the answer of the procedure.
	customerID              int64
	addressRow, customerRow db.Result
	answer                  []db.Value

	// The buffers.
	creditNote, historyData []byte
}

func (p *payment) draw(t *terminal) {
	p.warehouse = t.warehouse
	p.district = t.drawDistrict()
	p.amount = t.Between(1_00, 5000_00)

	customerWarehouse := t.drawWarehouse(15)
	customerDistrict := p.district
	if customerWarehouse != p.warehouse {
		customerDistrict = t.drawDistrict()
	}
	p.customer = t.drawCustomer(customerWarehouse, customerDistrict)
}

// execute locks the district before the customer, as New-Order does through its foreign key, and the
// warehouse last, because every Payment there waits for that row.
func (p *payment) execute(s *db.Session, set *tableSet, now time.Time) (workload.Outcome, error) {
	sql := &set.payment
	warehouse := db.Int(p.warehouse)
	district := db.Int(p.district)
	amount := db.Money(p.amount)
	var outcome workload.Outcome
	outcome.Counters[countRemotePayments] = oneIf(p.customer.warehouse != p.warehouse)
	outcome.Counters[countPaymentsByName] = oneIf(p.customer.byName())
	if set.calls != nil {
		return outcome, p.call(s, set.calls, now)
	}

	s.Begin()
	p.addressRow = s.Do(sql.readAddresses, warehouse, district)
	customer, err := p.customer.resolve(s, set)
	if err != nil {
		return outcome, err
	}
	p.customerID = customer.N
	if err := p.chargeCustomer(s, sql, customer); err != nil {
		return outcome, err
	}
	if p.addressRow.Rows() == 0 {
		return outcome, missingDistrictOrWarehouse(p.warehouse, p.district)
	}

	addresses := p.addressRow.Row(0)
	p.historyData = append(p.historyData[:0], addresses[addressWarehouseName].Bytes...)
	p.historyData = append(p.historyData, "    "...)
	p.historyData = append(p.historyData, addresses[addressDistrictName].Bytes...)
	s.Do(sql.insertHistory, customer, db.Int(p.customer.district), db.Int(p.customer.warehouse),
		district, warehouse, db.Time(now), amount, db.Text(p.historyData)).Expect(1)
	s.Do(sql.payWarehouse, amount, warehouse).Expect(1)
	return outcome, s.Commit()
}

// chargeCustomer moves the amount from the customer to the district.
func (p *payment) chargeCustomer(s *db.Session, sql *paymentSQL, customer db.Value) error {
	warehouse := db.Int(p.warehouse)
	district := db.Int(p.district)
	amount := db.Money(p.amount)
	customerWarehouse := db.Int(p.customer.warehouse)
	customerDistrict := db.Int(p.customer.district)

	// The server puts this in front of the data of a customer with bad credit.
	p.creditNote = p.creditNote[:0]
	for _, value := range [...]db.Value{customer, customerDistrict, customerWarehouse, district, warehouse, amount} {
		p.creditNote = append(value.AppendText(p.creditNote), ' ')
	}
	p.creditNote = append(p.creditNote, "| "...)

	paid := s.Do(sql.payDistrict, amount, warehouse, district)
	charged := s.Do(sql.chargeCustomer,
		amount, amount, db.Text(p.creditNote), customerWarehouse, customerDistrict, customer)
	p.customerRow = s.Do(sql.readCustomer, customerWarehouse, customerDistrict, customer)

	// Finding the name has shown that the customer exists. With an id, that is still to be seen.
	if p.customer.byName() {
		paid.Expect(1)
		charged.Expect(1)
		p.customerRow.Expect(1)
		return nil
	}
	if err := s.Wait(); err != nil {
		return err
	}
	if charged.Rows() == 0 || p.customerRow.Rows() == 0 {
		return missingCustomer(p.customer.warehouse, p.customer.district, customer.N)
	}
	return nil
}
