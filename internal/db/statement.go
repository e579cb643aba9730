package db

import "slices"

// Role is what a statement does to its transaction.
type Role uint8

// The roles of statements.
const (
	RoleRead Role = iota
	RoleWrite
	RoleControl // BEGIN or ROLLBACK
	RoleCommit
)

// Statement is SQL in which every ? is a placeholder. It is shared between terminals, and does not change
// once they have connected.
type Statement struct {
	Name    string
	SQL     string
	Role    Role
	Columns []Kind // of the rows that it returns; with none, rows are fetched and only counted
	Index   int    // its place in the catalog
	// AsText is true if it is sent whole each time, with its arguments written in. Any other statement is
	// prepared once on each connection.
	AsText bool
	// Routine is what the statement calls, if it is a whole transaction.
	Routine *Routine

	// isHead is true if SQL is only the beginning, and the one argument is the rest.
	isHead bool
}

// IsControl reports whether the statement begins or ends a transaction.
func (s *Statement) IsControl() bool { return s.Role == RoleControl || s.Role == RoleCommit }

// Form says how statements reach the server.
type Form string

// The forms.
const (
	Prepared Form = "prepared"
	AsText   Form = "text"
)

// Controls says how an engine begins and ends a transaction.
type Controls struct {
	// Begin and BeginRead are empty if the first statement begins a transaction.
	Begin, BeginRead string
	// CommitAlone is true of a server that goes on with a batch after an error. There, writes are
	// committed in a further round trip, once they are known to have succeeded.
	CommitAlone bool
	// Autocommit does without transactions: each statement commits by itself.
	Autocommit bool
}

// Catalog holds all the statements of a run.
type Catalog struct {
	Controls
	Statements []*Statement

	begin, beginRead, commit, rollback *Statement
	calling                            Calling // zero unless the transactions are calls
}

// NewCatalog returns a catalog that holds only the statements that begin and end transactions.
func NewCatalog(controls Controls) *Catalog {
	c := &Catalog{Controls: controls}
	if controls.Autocommit {
		return c
	}
	if controls.Begin != "" {
		c.begin = c.add("begin", controls.Begin, RoleControl, nil)
	}
	c.beginRead = c.begin
	if controls.BeginRead != controls.Begin {
		c.beginRead = c.add("begin", controls.BeginRead, RoleControl, nil)
	}
	c.commit = c.add("commit", "COMMIT", RoleCommit, nil)
	c.rollback = c.add("rollback", "ROLLBACK", RoleControl, nil)
	return c
}

// Read adds a statement that returns rows with the given columns.
func (c *Catalog) Read(name, sql string, columns ...Kind) *Statement {
	return c.add(name, sql, RoleRead, columns)
}

// Write adds a statement that changes rows.
func (c *Catalog) Write(name, sql string) *Statement {
	return c.add(name, sql, RoleWrite, nil)
}

// WriteHead adds the beginning of a statement that changes rows. Its one argument is the rest, as SQL,
// which the workload must make of numbers alone.
func (c *Catalog) WriteHead(name, sql string) *Statement {
	statement := c.Write(name, sql)
	statement.AsText = true
	statement.isHead = true
	return statement
}

// WithForm returns the catalog, after making all of its statements text if the form says so.
func (c *Catalog) WithForm(form Form) *Catalog {
	for _, statement := range c.Statements {
		statement.AsText = statement.AsText || form == AsText
	}
	return c
}

// Writes reports whether any statement changes rows.
func (c *Catalog) Writes() bool {
	return slices.ContainsFunc(c.Statements, func(s *Statement) bool { return s.Role == RoleWrite })
}

// PreparedCount returns the number of statements that each connection prepares.
func (c *Catalog) PreparedCount() int {
	count := 0
	for _, statement := range c.Statements {
		if !statement.AsText {
			count++
		}
	}
	return count
}

func (c *Catalog) add(name, sql string, role Role, columns []Kind) *Statement {
	statement := &Statement{Name: name, SQL: sql, Role: role, Columns: columns, Index: len(c.Statements)}
	c.Statements = append(c.Statements, statement)
	return statement
}
