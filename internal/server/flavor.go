package server

import (
	"context"
	"net"
	"strconv"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Engines lists the products that can be managed.
func Engines() []db.Scheme { return append(installed.Engines(), db.OpenGauss, db.OceanBase) }

// flavorOf is nil for any other product.
func flavorOf(engine db.Scheme) flavor {
	return map[db.Scheme]flavor{db.Postgres: postgres{}, db.MySQL: mysql{}, db.MariaDB: mysql{mariaDB: true},
		db.OpenGauss: openGauss{}, db.OceanBase: oceanBase{}}[engine]
}

// flavor is what differs between the products.
type flavor interface {
	traits() traits
	// plan checks a request for the product, and adds to the planned settings any that it must not go without.
	plan(s *Server, load suggest.Inputs) error
	// check is for each start, with all the settings that it will have.
	check(s *Server, settings Settings) error
	// initialize fills the empty data directory. It returns the further arguments of the first start.
	initialize(ctx context.Context, s *Server, password db.Secret) ([]string, error)
	// furnish makes the user, the database and the tablespaces, as far as initialize has not.
	furnish(ctx context.Context, s *Server, at address) error
	arguments(s *Server, at address) []string
	// seclude prepares a start that only this command can reach, and returns its further arguments.
	seclude(ctx context.Context, s *Server) ([]string, error)
	// probe fails unless this very server answers, and is ready for work. It returns the size of the page cache, if there is one.
	probe(ctx context.Context, s *Server, at address) (bytesize.Size, error)
	stoppedCleanly(s *Server) bool
	// persisted is the settings that the server keeps itself and that override its own file, and where it does.
	persisted(s *Server) (path, text string)
	// outside returns the path elsewhere that a file in the data directory stands for, if it does.
	outside(path string) string
	// instruments is the settings for Variation.Waits, given all others.
	instruments(others Settings) Settings
}

// traits are the plain facts about a product.
type traits struct {
	// user is User as a client names it, and database one that always exists.
	user, database string
	// socket is the name of the Unix socket in the run directory, or "." where a client names that directory.
	socket string
	// forbidden is the characters that the path of the server's directory must not have.
	forbidden string
	// nextPort is true if it takes the port after its own too, and fixedPort if its data has the two.
	nextPort, fixedPort bool
	// everywhere is true if it cannot be kept from listening on all addresses.
	everywhere bool
	// restarts is true if the first start is one for creating alone, on loopback.
	restarts bool
	// starting is the code with which it refuses a login while it starts, and patience how many other refusals to sit out.
	starting string
	patience int
	// shutDown and kill are the signals that end it, cleanly and at once.
	shutDown, kill syscall.Signal
	// log is where it writes its messages, if not to standard error alone. remembered is where it stores the settings
	// of its command line for later starts. Both are below the server's directory.
	log, remembered string
	// home is the directory to start it in, below the server's.
	home string
	// extension is one that Variation.Waits needs in the database.
	extension string
}

// plain is for a product that has nothing to add to the checks that all get.
type plain struct{}

func (plain) plan(*Server, suggest.Inputs) error { return nil }
func (plain) check(*Server, Settings) error      { return nil }

// address is where a server listens for one start.
type address struct {
	listen string
	port   int
}

func (s *Server) address() address {
	if s.private != nil {
		return address{Loopback, s.private.port}
	}
	return address{s.Listen, s.Port}
}

func (a address) String() string { return net.JoinHostPort(a.listen, strconv.Itoa(a.port)) }

// SyntaxOf is that of a server's settings. An observer has no file of its own, so dbdyno keeps one in PostgreSQL's.
func SyntaxOf(engine db.Scheme) conffile.Syntax {
	if engine == db.OceanBase {
		return conffile.Postgres
	}
	return catalog.SyntaxOf(engine)
}

// catalogOf is empty for OceanBase, whose names are checked once it runs.
func catalogOf(program installed.Program) *catalog.Catalog {
	if program.Engine == db.OceanBase {
		return &catalog.Catalog{Engine: program.Engine, Version: program.Version}
	}
	return catalog.Nearest(program.Engine, program.Version)
}
