package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// inspectionTimeout bounds the questions that dbdyno asks a server before it restarts or crashes it.
const inspectionTimeout = 4 * engine.AnswerTimeout

// restartRisks is what a clean restart of a running server would cut off, lose or change.
type restartRisks struct {
	// clients has the user and the database of each connection of others.
	clients []string
	// memoryTables lists the tables in memory that have rows.
	memoryTables []string
	// unloaded lists the files and settings that have changed, and that the server has not read yet.
	unloaded []string
	// runtime is no obstacle, since it can be put back.
	runtime []RuntimeSetting
}

// reasons says what speaks against the restart, and what to do about it.
func (r restartRisks) reasons() []string {
	var reasons []string
	if len(r.clients) > 0 {
		reasons = append(reasons, fmt.Sprintf("it has %s of other clients (%s); end them first",
			english.Plural(len(r.clients), "connection", ""), ListFirstFew(sortedUnique(r.clients))))
	}
	if len(r.memoryTables) > 0 {
		reasons = append(reasons, fmt.Sprintf("a restart would empty these MEMORY tables, which have rows: %s; "+
			"give them another engine, or empty them", ListFirstFew(r.memoryTables)))
	}
	if len(r.unloaded) > 0 {
		reasons = append(reasons, fmt.Sprintf("it does not run with the settings in its files, "+
			"so a restart would change it: %s; have it load them, with `dbdyno server stop` and `start`",
			ListFirstFew(r.unloaded)))
	}
	return reasons
}

func sortedUnique(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// ListFirstFew lists the first few of some names, and counts the rest.
func ListFirstFew(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// unknownRisksError says that the risks of a restart could not be found out.
type unknownRisksError struct {
	cause error
	// mayLoseRows is true if the server answers, and has not shown that its tables in memory are empty.
	mayLoseRows bool
}

func (e *unknownRisksError) Error() string {
	return fmt.Sprintf("find out what a restart would lose: %v; if nothing, first run `dbdyno server stop`", e.cause)
}

func (e *unknownRisksError) Unwrap() error { return e.cause }

// withRestartRisks asks a running server for the risks of a restart, and hands them to decide. Other clients count as a
// risk only with mindClients.
//
// Nobody can write to a table in memory until decide returns, so that no row comes between the look at those tables and
// a stop. Any other commit is safe through a clean stop.
func (s *Server) withRestartRisks(ctx context.Context, mindClients bool, decide func(restartRisks) error) error {
	ctx, cancel := context.WithTimeout(ctx, inspectionTimeout)
	defer cancel()
	lister, mayLoseRows := s.driver.(MemoryTableLister)

	conn, err := s.Connect(ctx)
	if err != nil {
		// A server that refuses dbdyno may still serve others.
		return &unknownRisksError{cause: err, mayLoseRows: mayLoseRows && db.RefusedWith(err)}
	}
	defer conn.Close()

	var risks restartRisks
	if mindClients {
		risks.clients, err = s.otherClients(ctx, conn)
		if err != nil {
			return &unknownRisksError{cause: err, mayLoseRows: mayLoseRows}
		}
	}
	if lister != nil {
		lock := len(risks.clients) == 0
		risks.memoryTables, err = lister.MemoryTables(ctx, conn, lock)
		if err != nil {
			return &unknownRisksError{cause: err, mayLoseRows: true}
		}
		mayLoseRows = len(risks.memoryTables) > 0
	}
	risks.unloaded, err = s.driver.UnloadedSettings(ctx, s, conn, s.settingsFiles())
	if err != nil {
		return &unknownRisksError{cause: err, mayLoseRows: mayLoseRows}
	}
	risks.runtime, err = s.readRuntime(ctx, conn)
	if err != nil {
		return &unknownRisksError{cause: err, mayLoseRows: mayLoseRows}
	}
	return decide(risks)
}

// otherClients lists the connections to any database, replicas among them, but for this connection.
func (s *Server) otherClients(ctx context.Context, conn db.Conn) ([]string, error) {
	var rows []db.Row
	// A connection that has just been closed is still listed for a moment.
	for range 20 {
		var err error
		rows, err = conn.Query(ctx, s.traits().Login.ClientsQuery)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		time.Sleep(100 * time.Millisecond)
	}

	var clients []string
	for _, row := range rows {
		client := row[0]
		if database := row[1]; database != "" {
			client += " in " + database
		}
		clients = append(clients, client)
	}
	return clients, nil
}

// MemoryTables lists the tables of a running server that have rows which a restart would lose.
func (s *Server) MemoryTables(ctx context.Context) ([]string, error) {
	lister, ok := s.driver.(MemoryTableLister)
	if !ok {
		return nil, nil
	}
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return lister.MemoryTables(ctx, conn, false)
}

// settingsFiles lists the server's settings file and the files that it includes. A file may be listed more than once.
func (s *Server) settingsFiles() []string {
	files := []string{s.SettingsFile()}
	for _, entry := range s.entries() {
		files = append(files, entry.File)
	}
	return files
}

// FilesChangedSince describes the files that have changed since some time, for Driver.UnloadedSettings. It passes over
// a file that is dated in the future, since that date says nothing of when the file changed.
func FilesChangedSince(files []string, since time.Time) []string {
	var changed []string
	for _, file := range sortedUnique(files) {
		if at := ModTime(file); at.After(since) && at.Before(time.Now()) {
			changed = append(changed, file+" (changed since it was read)")
		}
	}
	return changed
}
