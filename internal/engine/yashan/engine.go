package yashan

import (
	"regexp"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/jdbc"
	"github.com/dbdyno/dbdyno/internal/engine"
)

var _ engine.Provider = Product{}

// NewEngine implements engine.Provider. The engine is the same for all versions.
func (Product) NewEngine(string) *engine.Engine {
	return &engine.Engine{
		Name:            string(Scheme),
		Lockless:        true,
		IsolationLevels: []db.Isolation{db.ReadCommitted, db.Serializable},
		Dialect: engine.Dialect{
			// The server locks only in the outermost SELECT, so there is no ForDelete.
			ForUpdate:      " FOR UPDATE",
			JoinInOrder:    " JOIN ",
			ConcatFormat:   "%s || %s",
			FromNothing:    " FROM dual",
			LongText:       "clob",
			GrantCreate:    "GRANT CONNECT, RESOURCE TO the_user",
			UsesFetchFirst: true,
			ScansForOr:     true,
		},
		Errors: engine.Errors{
			Classes: map[string]engine.Class{
				"YAS-02023": engine.Conflict,
				"YAS-02024": engine.Conflict,
				"YAS-02028": engine.Conflict,
				"YAS-02208": engine.Conflict,
				"YAS-02020": engine.Transient,
				"YAS-02025": engine.OutOfMemory,
				"YAS-02030": engine.Duplicate,
				"YAS-02013": engine.AlreadyExists,
				"YAS-06010": engine.BecameReadOnly,
				"YAS-06023": engine.BecameReadOnly,
				"YAS-02143": engine.Denied,
				"YAS-02213": engine.Forbidden,
				"YAS-06004": engine.TooManyConnections,
				"YAS-06013": engine.TooManyConnections,
			},
		},
		Schema:    schema{},
		Inspector: inspector{},
		Connector: connector{},
	}
}

// connector implements engine.Connector. Every target is bridged.
type connector struct{}

func (connector) NewDialer(target db.Target, _ db.Host) (engine.Dialer, error) {
	return jdbc.NewDialer(target, jdbc.Dialect{Code: errorCode, AppendLiteral: jdbc.AppendLiteral})
}

func (connector) CompleteTarget(target db.Target) (db.Target, error) { return jdbc.Complete(target) }

var errorCodePattern = regexp.MustCompile(`YAS-\d{5}`)

// errorCode goes by the message, as the vendor's examples do.
func errorCode(number int, state, message string) string {
	if code := errorCodePattern.FindString(message); code != "" {
		return code
	}
	return jdbc.CodeByNumber(number, state, message)
}
