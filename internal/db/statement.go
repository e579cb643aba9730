package db

// Role is what a statement does to its transaction.
type Role uint8

// The roles of statements.
const (
	RoleRead Role = iota
	RoleWrite
	RoleControl // BEGIN or ROLLBACK
	RoleCommit
)

// Statement is SQL that is prepared once on each connection. Every ? in it is a placeholder.
// It is shared between terminals and never changes.
type Statement struct {
	Name    string
	SQL     string
	Role    Role
	Columns []Kind // of the rows that it returns
	Index   int    // its place in the catalog
}

// Controls is how an engine begins and ends a transaction.
type Controls struct {
	// Begin and BeginRead are empty if the first statement begins a transaction.
	Begin, BeginRead string
	// CommitAlone is true of a server that goes on with a batch after an error. There, writes are
	// committed in a further round trip, once they are known to have succeeded.
	CommitAlone bool
}

// Catalog is all the statements of a run.
type Catalog struct {
	Statements []*Statement

	begin, beginRead, commit, rollback *Statement
	commitAlone                        bool
}

// NewCatalog returns a catalog that holds only the statements that begin and end transactions.
func NewCatalog(controls Controls) *Catalog {
	c := &Catalog{commitAlone: controls.CommitAlone}
	if controls.Begin != "" {
		c.begin = c.add("begin", controls.Begin, RoleControl, nil)
	}
	if controls.BeginRead != "" {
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

func (c *Catalog) add(name, sql string, role Role, columns []Kind) *Statement {
	statement := &Statement{Name: name, SQL: sql, Role: role, Columns: columns, Index: len(c.Statements)}
	c.Statements = append(c.Statements, statement)
	return statement
}
