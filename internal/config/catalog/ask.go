package catalog

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// listings holds the *Catalog of each installed.Program that was asked, so that a sweep asks it once.
var listings sync.Map

// OfProgram returns what an installed program lists, completed from the nearest built-in catalog.
func OfProgram(ctx context.Context, program installed.Program) (*Catalog, error) {
	if listed, asked := listings.Load(program); asked {
		return listed.(*Catalog).clone(), nil
	}

	c, err := AskProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	nearest := Nearest(c.Engine, c.Version)
	c.Complete(nearest)
	c.Borrowed = c.Series() != nearest.Series()

	listings.Store(program, c.clone())
	return c, nil
}

// AskProgram returns only what a program of one of installed.Engines lists. That may lack units, choices or ranges.
func AskProgram(ctx context.Context, program installed.Program) (*Catalog, error) {
	const fewestSettings = 100 // every real server has more

	scratch, err := program.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()

	dialect := dialectOf(program.Engine)
	answer, err := scratch.Run(ctx, "", dialect.ListArguments...)
	if err != nil {
		return nil, err
	}
	settings := dialect.ReadListing(answer.Output)
	if len(settings) < fewestSettings {
		reason, _, _ := strings.Cut(answer.Messages, "\n")
		arguments := strings.Join(dialect.ListArguments, " ")
		return nil, fmt.Errorf("%s %s lists no settings: %s", program.Path, arguments, reason)
	}
	return &Catalog{Engine: program.Engine, Version: program.Version, Source: program.Path, Settings: settings}, nil
}

// AskServer returns only what a running server shows. That may lack types, and the options that are not variables.
func AskServer(ctx context.Context, conn db.Conn, engine db.Scheme, version installed.Version) (*Catalog, error) {
	const name, typeName, unit, least, most, usual, choices, fixed = 0, 1, 2, 3, 4, 5, 6, 7 // the columns

	rows, err := conn.Query(ctx, dialectOf(engine).SettingsQuery)
	if err != nil {
		return nil, err
	}

	c := &Catalog{Engine: engine, Version: version, Source: "the server", Settings: map[string]Setting{}}
	for _, row := range rows {
		setting := Setting{
			Name:    strings.ToLower(row[name]),
			Kind:    KindOf(row[typeName]),
			Unit:    row[unit],
			Default: row[usual],
			Shown:   true,
			Fixed:   row[fixed] == "1",
		}
		setting.SetRange(row[least], row[most])
		if setting.Kind == Enum {
			setting.Choices = splitChoices(row[choices])
		}
		c.Settings[setting.Name] = setting
	}
	return c, nil
}
