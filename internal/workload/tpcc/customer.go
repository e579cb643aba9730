package tpcc

import "github.com/dbdyno/dbdyno/internal/db"

// customerChoice is how Payment and Order-Status name a customer.
type customerChoice struct {
	warehouse, district int
	id                  int    // unless by name
	lastName            []byte // nil unless by name
}

// drawCustomer goes by last name 60% of the time (clauses 2.5.1.2 and 2.6.1.2).
func (t *terminal) drawCustomer(warehouse, district int) customerChoice {
	choice := customerChoice{warehouse: warehouse, district: district}
	if t.Percent(60) {
		choice.lastName = lastNames[t.run.constants.drawName(t.Random)]
	} else {
		choice.id = t.run.constants.drawCustomer(t.Random)
	}
	return choice
}

func (c *customerChoice) byName() bool { return c.lastName != nil }

func prepareFindByName(c *db.Catalog) *db.Statement {
	return c.Read("find customers by name",
		"SELECT c_id FROM bmsql_customer WHERE c_w_id = ? AND c_d_id = ? AND c_last = ? ORDER BY c_first",
		db.KindInt)
}

// resolve returns the customer's id. For a name it has to wait, and takes the match at position n/2, rounded
// up, in the order of first names (clause 2.5.2.2).
func (c *customerChoice) resolve(s *db.Session, set *tableSet) (db.Value, error) {
	if !c.byName() {
		return db.Int(c.id), nil
	}

	matches := s.Do(set.findByName, db.Int(c.warehouse), db.Int(c.district), db.Text(c.lastName))
	if err := s.Wait(); err != nil {
		return db.Value{}, err
	}
	if matches.Rows() == 0 {
		missing := missingDistrict("bmsql_customer", c.warehouse, c.district)
		missing.key += ", last name " + string(c.lastName)
		return db.Value{}, missing
	}
	return matches.Row((matches.Rows() - 1) / 2)[0], nil
}
