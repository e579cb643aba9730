package server

import (
	"context"
)

// CrashRisks is what a crash of a running server would touch, beside the tables that the caller is testing.
type CrashRisks struct {
	// Tables lists the other tables, in any database.
	Tables []string
	// Fragile lists the tables among them that recovery empties or does not repair.
	Fragile []string
	// Clients is the number of other connections.
	Clients int64
	// TornPages is the setting by which a write that is cut short may ruin a page.
	TornPages string
	// NoRecovery is the setting by which the server would never start again.
	NoRecovery string

	expendable TableFilter
}

// TableFilter reports whether a crash may do as it likes to a table in the default schema of the benchmark's database.
// A table is fragile if recovery empties it or does not repair it.
type TableFilter func(table string, fragile bool) bool

// Table is a table that a driver has found on a server.
type Table struct {
	// Schema is empty if the product has none.
	Database, Schema, Name string
	// InOtherSchema is true unless the table is in the schema that new tables go to by default.
	InOtherSchema bool
	// Fragility says why recovery would empty the table or not repair it. It is empty for a safe table.
	Fragility string
}

func (t Table) qualifiedName() string {
	if t.Schema == "" {
		return t.Database + "." + t.Name
	}
	return t.Database + "." + t.Schema + "." + t.Name
}

// AddTable counts a table among the risks, unless it is expendable.
func (r *CrashRisks) AddTable(table Table) {
	fragile := table.Fragility != ""
	if table.Database == Database && !table.InOtherSchema && r.expendable(table.Name, fragile) {
		return
	}
	r.Tables = append(r.Tables, table.qualifiedName())
	if fragile {
		r.Fragile = append(r.Fragile, table.qualifiedName()+" ("+table.Fragility+")")
	}
}

// CrashRisks asks the running server. The caller should have no other connection to it.
func (s *Server) CrashRisks(ctx context.Context, expendable TableFilter) (CrashRisks, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectionTimeout)
	defer cancel()
	conn, err := s.Connect(ctx)
	if err != nil {
		return CrashRisks{}, err
	}
	defer conn.Close()

	clients, err := s.otherClients(ctx, conn)
	if err != nil {
		return CrashRisks{}, err
	}
	risks := CrashRisks{Clients: int64(len(clients)), expendable: expendable}
	err = s.driver.ReadCrashRisks(ctx, s, conn, &risks)
	return risks, err
}
