package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/version"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// survey reads the data and the server before the run, and begins the result with what it finds.
func (m *measurement) survey(ctx context.Context) error {
	m.writes = m.workload.Catalog(m.database.Dialect, m.Isolation, workload.Size{}).Writes()
	conn, err := m.database.Connect(ctx, engine.Session{Writes: m.writes})
	if err != nil {
		return err
	}
	defer conn.Close()

	m.data, err = workload.Open(ctx, m.database, conn, m.workload)
	if err != nil {
		return err
	}
	m.tables = workload.AllTables(m.workload, workload.Spec{Size: m.data.Size()})
	m.fitPool()
	if err := m.resolveIsolation(ctx, conn); err != nil {
		return err
	}

	m.mix, err = m.data.NewMix(workload.Plan{
		Terminals: m.whole.Terminals,
		Part:      m.Part,
		Start:     cmp.Or(m.StartAt, time.Now()),
		Seed:      m.Seed,
		Isolation: m.Isolation,
		Classify:  m.database.Classify,
		Now:       time.Now,
	})
	if err != nil {
		return err
	}
	if err := workload.ProvideRoutines(ctx, m.database, conn, m.mix.Catalog()); err != nil {
		return err
	}
	m.negotiateSendMode(ctx)

	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	wholeTerminals := m.beginResult()
	if err := m.surveyTables(ctx, conn); err != nil {
		return err
	}
	if err := m.surveyServer(ctx, conn); err != nil {
		return err
	}
	m.describeShard(ctx, conn, wholeTerminals)
	return m.readInitialLedger(ctx, conn)
}

// resolveIsolation asks the server for its default level, if that is what the user asked for.
func (m *measurement) resolveIsolation(ctx context.Context, conn db.Conn) error {
	if m.Isolation != db.ServerDefault {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	level, err := m.database.Inspector.Isolation(ctx, conn)
	if err != nil {
		return fmt.Errorf("read the default isolation level: %w", err)
	}
	m.Isolation = level
	return nil
}

// negotiateSendMode gives up pipelining or prepared statements if the engine is not known to support them, and they
// fail a trial on any host. A host that cannot be reached is left to Preflight.
func (m *measurement) negotiateSendMode(ctx context.Context) {
	sendMode := engine.SendMode{Mode: m.Mode, Form: m.Statements}
	target := m.database.Target
	if sendMode.Form == db.Prepared && target.DriverSendsText() {
		sendMode.Form = db.AsText
		m.Notes.Addf(result.TopicFallback, finding.Note,
			"statements are sent as text, since with this URL the driver prepares none on the server; %s",
			target.HowToPrepare())
	}

	for host := range m.database.Addresses() {
		var notes []string
		sendMode, notes = m.database.Negotiate(ctx, host, m.mix.Catalog(), sendMode)
		for _, note := range notes {
			m.Notes.Addf(result.TopicFallback, finding.Note, "%s", note)
		}
	}

	slog.Debug("chose how to send statements", "mode", sendMode.Mode, "statements", sendMode.Form)
	m.Mode = sendMode.Mode
	m.Statements = sendMode.Form
}

// beginResult fills in what needs no more questions to the server.
// It returns the number of terminals of all shards together.
func (m *measurement) beginResult() (wholeTerminals int) {
	database := m.database
	prepared := m.mix.Catalog().WithForm(m.Statements).PreparedCount()

	// The workload describes the whole run, and in a paced run it decides how many terminals there are.
	settings := m.Settings(database.Target)
	settings.Terminals = m.whole.Terminals
	m.workload.Describe(&settings, m.data.Size())
	wholeTerminals = settings.Terminals
	settings.Terminals = m.ownTerminals(settings)
	settings.ReadOnly = !m.writes
	if prepared == 0 {
		settings.Statements = string(db.AsText)
	}

	m.result = &result.Result{
		Format:           result.Format,
		Status:           result.Running,
		Workload:         m.workload.Name(),
		Build:            new(version.Own()),
		Settings:         settings,
		Data:             m.data.Describe(),
		Notes:            m.Notes,
		TransactionTypes: m.mix.Types(),
		Engine: result.Engine{
			Name:      database.Name,
			Version:   database.Version,
			Embedded:  database.Embedded,
			Placement: m.Placement(),
		},
		Client: result.Client{
			CoresAvailable:      m.Cores,
			CPUs:                ownCPUs(),
			Waiting:             wayOfWaiting(),
			Loops:               m.Loops(),
			Driver:              database.Driver,
			PreparedStatements:  prepared,
			ProceduresAvailable: m.hasProcedures(),
		},
	}
	return wholeTerminals
}

// hasProcedures reports whether both the workload and the engine have them.
func (m *measurement) hasProcedures() bool {
	workloadErr := workload.CheckMode(m.workload, db.Procedures)
	engineErr := m.database.CheckMode(db.Procedures, m.database.Target.Bridged())
	return workloadErr == nil && engineErr == nil
}

// surveyTables checks the user's rights on the tables, and looks for foreign keys.
func (m *measurement) surveyTables(ctx context.Context, conn db.Conn) error {
	if len(m.tables) == 0 {
		return nil
	}
	grants, err := m.database.Inspector.Grants(ctx, conn, m.tables, m.mix.Catalog().WithForm(m.Statements))
	switch {
	case db.IsRefusal(err): // a transaction that lacks a right then fails, and says so
		m.result.Notes.Addf(result.TopicSettings, finding.Note,
			"the user's rights on the tables were not checked before the run: %v", err)
	case err != nil:
		return fmt.Errorf("read the user's rights: %w", err)
	case len(grants) > 0:
		return fmt.Errorf("the user lacks rights that the transactions need; their owner can give them with:\n%s;",
			strings.Join(slices.Concat(grants...), ";\n"))
	}

	m.result.Settings.ForeignKeys, err = m.database.Schema.HasForeignKeys(ctx, conn, m.tables)
	if err != nil {
		return fmt.Errorf("look for foreign keys: %w", err)
	}
	return nil
}

// surveyServer records the server's encryption, settings, durability and directories. It notes what the server
// refuses.
func (m *measurement) surveyServer(ctx context.Context, conn db.Conn) error {
	r := m.result
	var err error
	r.Settings.TLS, err = m.database.Encrypted(ctx, conn)
	switch {
	case errors.Is(err, engine.ErrUnobserved):
		r.Settings.TLSUnobserved = true
		r.Notes.Addf(result.TopicSettings, finding.Note, "whether the connections were encrypted was not observed")
	case err != nil:
		return fmt.Errorf("ask whether the connection is encrypted: %w", err)
	}

	r.Engine.Settings, err = m.database.Settings(ctx, conn)
	if err != nil {
		r.Notes.Addf(result.TopicSettings, finding.Warning, "could not %v", err)
	}
	// Preflight reads the limits of each host, and passes over a refusal.
	if _, err := m.database.Inspector.Limits(ctx, conn); db.IsRefusal(err) {
		r.Notes.Addf(result.TopicSettings, finding.Note,
			"the server's limits on connections and statements were not checked before the run: %v", err)
	}
	for _, gap := range m.database.SetupGaps() {
		r.Notes.Addf(result.TopicSettings, finding.Note, "%s", gap)
	}
	r.Durability = m.readDurability(ctx, conn)
	m.storage, err = m.database.Storage(ctx, conn, m.tables)
	if err != nil && m.writes {
		r.Notes.Addf(result.TopicSettings, finding.Note,
			"the directories of the tables were not read, so one that is only in memory would go unnoticed: %v", err)
	}
	return nil
}
