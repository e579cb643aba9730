package db

// JDBCProvider is a Product that has a JDBC driver.
type JDBCProvider interface {
	Product
	JDBCDriver() JDBCDriver
}

// JDBCOnly is a product whose protocol dbdyno does not speak, so that each of its URLs leads to its driver.
type JDBCOnly interface {
	JDBCProvider
	// DriverURL returns the driver's URL for a target whose hosts all have a name and a port.
	DriverURL(target Target) string
}

// JDBCDriver says how a product's JDBC driver reads its URLs.
type JDBCDriver struct {
	// Subprotocols are the words that follow jdbc: in its URLs. Messages use the first.
	Subprotocols []string
	// Class is the class to load if no jar lists one that takes the URL. It may be empty.
	Class string
	// Jar is the name under which the vendor of a JDBCOnly product publishes the driver.
	Jar string

	// AlsoReads is another product whose URLs the driver takes. The driver is then known by one of its Marks, in lower
	// case, in the name of a jar or of the class.
	AlsoReads Scheme
	Marks     []string

	// TakesBareDatabase is true if jdbc:NAME:DB names a database on this machine.
	TakesBareDatabase bool
	// IgnoresCase is true if the driver reads the names of parameters in any letter case.
	IgnoresCase bool
	// LiteralValues is true if the driver decodes no % in the values of parameters.
	LiteralValues bool

	// ConnectorJ applies to a driver of MySQL's protocol.
	ConnectorJ ConnectorJ
}

// ConnectorJ holds what differs between the drivers of MySQL's protocol.
type ConnectorJ struct {
	// PrefersTLS is true for a driver that encrypts where it can, and verifies nothing unless it is told to.
	// Any other encrypts only if it is told to, and then verifies.
	PrefersTLS bool
	// PrepareSwitches are the parameters besides useServerPrepStmts that make the server prepare statements.
	PrepareSwitches []string
	// TextSwitch is a parameter that makes the driver send text in spite of useServerPrepStmts. It may be empty.
	TextSwitch string
	// IsolationParameter is the parameter that sets the isolation level. It may be empty.
	IsolationParameter string
}
