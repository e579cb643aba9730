package inspect

import (
	"context"
	"regexp"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Tag marks a probe's own queries, where a server keeps comments.
const Tag = "/* dbdyno monitor */"

// normalizedStatement matches the statements whose constants a server takes out. Any other may hold a password.
var normalizedStatement = regexp.MustCompile(`(?i)^\s*(SELECT|INSERT|UPDATE|DELETE|WITH|BEGIN|START|COMMIT|ROLLBACK)\b`)

// callWithoutConstants matches a CALL whose arguments are all placeholders. Not every server takes constants out there.
var callWithoutConstants = regexp.MustCompile("(?i)^\\s*CALL\\s+[\\w`]+\\s*\\([\\s?,.]*\\)\\s*$")

// Statements runs a query for the id, text, calls and seconds of each statement.
func Statements(ctx context.Context, conn db.Conn, sql string) (map[string]result.Statement, error) {
	const id, text, calls, seconds = 0, 1, 2, 3

	rows, err := conn.Query(ctx, sql)
	statements := map[string]result.Statement{}
	for _, row := range rows {
		if !normalizedStatement.MatchString(row[text]) && !callWithoutConstants.MatchString(row[text]) {
			continue
		}
		statements[row[id]] = result.Statement{Text: row[text], Calls: Int(row[calls]), Seconds: Float(row[seconds])}
	}
	return statements, err
}

// AgainIfRefused asks a second time after a refusal, so that a source is not given up for one killed query.
func AgainIfRefused[T any](ask func() (T, error)) (T, error) {
	answer, err := ask()
	if db.IsRefusal(err) {
		return ask()
	}
	return answer, err
}

// NewTotals returns totals whose maps are ready to be filled.
func NewTotals() engine.Totals {
	return engine.Totals{Counters: map[result.Counter]int64{}, Waits: map[string]result.Wait{}}
}

// CopyCounters stores those of a server's statistics that stand for a counter. Both maps are by the server's names.
func CopyCounters(totals engine.Totals, statistics map[string]string, counters map[string]result.Counter) {
	for name, counter := range counters {
		if text, ok := statistics[name]; ok {
			totals.Counters[counter] = Int(text)
		}
	}
}

// LoginTally counts sessions by login. A probe embeds it to implement engine.LoginProbe.
type LoginTally struct {
	logins  []engine.Logins
	indexes map[result.Login]int
}

// Logins implements engine.LoginProbe.
func (t *LoginTally) Logins() []engine.Logins { return t.logins }

// ResetLogins begins a new count.
func (t *LoginTally) ResetLogins() {
	t.logins = nil
	t.indexes = map[result.Login]int{}
}

// AddLogins counts some sessions of a login. own is true if the probe has the same login, and busy if the sessions
// are running a statement.
func (t *LoginTally) AddLogins(login result.Login, own, busy bool, sessions int64) {
	index, known := t.indexes[login]
	if !known {
		index = len(t.logins)
		t.indexes[login] = index
		t.logins = append(t.logins, engine.Logins{Login: login, Own: own})
	}
	t.logins[index].Sessions += sessions
	if busy {
		t.logins[index].Busy += sessions
	}
}
