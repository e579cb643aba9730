package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/version"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// survey reads the data and the server before the run.
func (m *measurement) survey(whole context.Context) error {
	database := m.database
	m.writes = m.workload.Catalog(database.Dialect, m.Isolation, workload.Size{}).Writes()
	conn, err := database.Connect(whole, engine.Session{Writes: m.writes})
	if err != nil {
		return err
	}
	defer conn.Close()
	if m.data, err = workload.Open(whole, database, conn, m.workload); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(whole, engine.AnswerTimeout)
	defer cancel()
	if m.fitPool(); m.Isolation == db.ServerDefault {
		if m.Isolation, err = database.Server.Isolation(ctx, conn); err != nil {
			return fmt.Errorf("read the default isolation level: %w", err)
		}
	}
	m.script, err = m.data.NewMix(workload.Plan{Terminals: m.whole.Terminals, Part: m.Part, Start: cmp.Or(m.StartAt, time.Now()),
		Seed: m.Seed, Isolation: m.Isolation, Classify: database.Classify, Now: time.Now})
	if err != nil {
		return err
	}
	m.prove(whole, m.script.Catalog())
	ctx, cancel = context.WithTimeout(whole, engine.AnswerTimeout)
	defer cancel()
	catalog := m.script.Catalog().In(m.Statements)
	m.tables = workload.AllTables(m.workload, workload.Spec{Size: m.data.Size()})
	r := &result.Result{
		Format: result.Format, Status: result.Running, Workload: m.workload.Name(), Build: new(version.Own()),
		Engine:   result.Engine{Name: database.Name, Version: database.Version, Embedded: database.Embedded, Placement: m.placement},
		Settings: m.Settings(database.Target), Data: m.data.Describe(), Notes: m.Notes, TransactionTypes: m.script.Types(),
		Client: result.Client{CoresAvailable: m.cores(), CPUs: ownCPUs(), Waiting: waitingFor(m.Options, database.Embedded), Driver: database.Driver},
	}
	m.result = r
	// What a workload makes of the terminals, it makes of them all.
	r.Settings.Terminals = m.whole.Terminals
	m.workload.Describe(&r.Settings, m.data.Size())
	terminals := r.Settings.Terminals
	r.Settings.Terminals = m.ownTerminals(r.Settings)
	if r.Settings.ReadOnly = !m.writes; catalog.Prepared() == 0 {
		r.Settings.Statements = string(db.AsText)
	}
	if err := checkRights(ctx, database, conn, m.tables, catalog); err != nil {
		return err
	}
	if r.Settings.ForeignKeys, err = database.Schema.HasForeignKeys(ctx, conn, m.tables); err != nil {
		return fmt.Errorf("look for foreign keys: %w", err)
	}
	r.Settings.TLS, err = database.Server.Encrypted(ctx, conn)
	if errors.Is(err, engine.ErrUnobserved) {
		r.Notes.Addf(result.TopicSettings, finding.Note, "whether the connections were encrypted was not observed")
	} else if err != nil {
		return fmt.Errorf("ask whether the connection is encrypted: %w", err)
	}
	if r.Engine.Settings, err = database.Settings(ctx, conn); err != nil {
		r.Notes.Addf(result.TopicSettings, finding.Warning, "could not %v", err)
	}
	r.Durability = m.durability(ctx, conn)
	m.storage = database.Storage(ctx, conn, m.tables)
	r.Client.PreparedStatements = catalog.Prepared()
	m.describeShard(ctx, conn, terminals)
	if ledger, ok := m.script.(workload.Ledger); ok {
		r.Ledger = &result.Ledger{}
		if r.Ledger.Before, err = ledger.ReadLedger(ctx, conn); err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
	}
	return nil
}
