package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// depth is how much of a database is looked at.
type depth int

const (
	serverOnly      depth = iota // its version and its settings
	withDefinitions              // and how its tables are defined
	withData                     // and what was loaded into them
)

// observe reads the state of a database. It leaves out what the server refuses to show, and data that the workload
// cannot open, since the run that follows says why.
func (l *Runner) observe(ctx context.Context, database *engine.Database, setup *Setup, depth depth) (compare.State, error) {
	state := compare.State{
		Workload: setup.Workload.Name(),
		Engine:   result.Engine{Name: database.Name, Version: database.Version},
		Database: record.Database{Format: record.Format, Configured: l.configured(setup)},
	}
	// A run that writes passes over read-only hosts, and so must this.
	writes := setup.Workload.Catalog(database.Dialect, setup.Run.Isolation, workload.Size{}).Writes()
	conn, err := database.Connect(ctx, engine.Session{Writes: writes})
	if err != nil {
		return state, err
	}
	defer conn.Close()
	quick, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	state.Engine.Settings, err = database.Settings(quick, conn)
	if err = l.unlessRefused(err); err != nil || depth == serverOnly {
		return state, err
	}
	names, err := database.Tables(quick, conn)
	if err != nil {
		return state, err
	}
	tables := loadedTables(setup.Workload, names)
	state.Definitions, err = database.Definitions(ctx, conn, tables)
	if err = l.unlessRefused(err); err != nil || depth == withDefinitions {
		return state, err
	}
	return state, observeData(ctx, database, conn, setup.Workload, &state)
}

func observeData(ctx context.Context, database *engine.Database, conn db.Conn, w workload.Workload, state *compare.State) error {
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	data, err := workload.Open(ctx, database, conn, w)
	if err != nil {
		return nil // the run reports it
	}
	state.Data = new(data.Describe())
	inUse := workload.AllTables(w, workload.Spec{Size: data.Size()})
	state.ForeignKeys, err = database.Schema.HasForeignKeys(ctx, conn, inUse)
	return err
}

// unlessRefused turns a question that the server will not answer into a warning.
func (l *Runner) unlessRefused(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || (db.RefusedWith(err) && !db.IsLost(err)) {
		l.note(compare.TopicData, finding.Warning, "a change between trials may go unnoticed, since dbdyno could not %v", err)
		return nil
	}
	return err
}

// loadedTables is those of the workload's tables that exist, in all sets, whether a point uses them or not.
func loadedTables(w workload.Workload, names map[string]bool) (tables []*db.Table) {
	for set := 1; ; set++ {
		all := slices.Clone(w.Tables(set, workload.Spec{}))
		present := slices.DeleteFunc(all, func(t *db.Table) bool { return !names[t.Name] })
		if len(present) == 0 {
			return tables
		}
		tables = append(tables, present...)
	}
}

// configured is what the user has given a managed server. It shows a change that a point's own settings would cover.
func (l *Runner) configured(setup *Setup) map[string]string {
	if setup.Server == nil {
		return nil
	}
	placement := setup.Server.Placement
	values := map[string]string{
		"the server's --cpus":       placement.CPUs.String(),
		"the server's NUMA policy":  strings.TrimSpace(fmt.Sprint(placement.Policy, " ", placement.Nodes)),
		"the server's --huge-pages": strconv.FormatBool(placement.HugePages),
		"the server's --preload":    strings.Join(placement.Preload, ":"),
	}
	for _, setting := range l.sites[siteOf(setup)].loan.RuntimeSettings() {
		values["SET GLOBAL "+setting.Key] = cmp.Or(db.RedactSetting(setting.Key, setting.Value), "''")
	}
	for _, setting := range setup.Server.OwnSettings() {
		value := db.RedactSetting(setting.Key, setting.Value)
		if setting.Bare {
			value = record.Bare
		} else if value == "" {
			value = "''"
		}
		values[strings.ReplaceAll(strings.ToLower(setting.Key), "-", "_")+" in the server's file"] = value
	}
	return values
}
