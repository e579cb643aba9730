package job

import (
	"cmp"
	"context"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/platform"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/server"
)

// NewServer describes a server that is to be made.
type NewServer struct {
	// Options has those of ServerGroup and PlacementGroup.
	Options option.Values
	Engine  db.Scheme
	// Load is what the suggested settings are for: the data, the terminals, and the memory unless --memory gives it.
	Load suggest.Inputs
	// LogDirectory is on the disk that will hold the server's log.
	LogDirectory string
	// Program is set if it has been found already.
	Program *installed.Program
	// Root is the machine, if that is not this one.
	Root kernel.Root
}

// RequestServer finds the program and composes the settings of a new server. It prints lint's warnings on them.
func (inv *Invocation) RequestServer(ctx context.Context, wanted NewServer) (server.Request, error) {
	err := platform.NeedLinux("a temporary server", "name a running database with --db, in place of --engine")
	if err != nil {
		return server.Request{}, err
	}
	if err := wanted.checkSuggestionOptions(); err != nil {
		return server.Request{}, err
	}
	values := wanted.Options
	root := cmp.Or(wanted.Root, kernel.Live)
	placement, err := Placement(values, server.Placement{}, root)
	if err != nil {
		return server.Request{}, err
	}
	program, err := wanted.program(ctx)
	if err != nil {
		return server.Request{}, err
	}

	load := wanted.Load
	load.Engine, load.Version = wanted.Engine, program.Version
	load.Memory = option.Memory.Or(values, load.Memory)
	load.Unsafe = option.Unsafe.Get(values)
	sources := server.Sources{File: option.Config.Get(values), Set: option.Set.All(values)}
	if wanted.getsSuggestions() {
		sources.Suggested = suggest.For(placement.ResourcesOn(root, load, wanted.LogDirectory))
	}
	settings, err := inv.ComposeSettings(ctx, program, sources)
	request := server.Request{Program: program, Settings: settings, Load: load, Placement: placement}
	request.Account = option.User.Get(values)
	return request, err
}

// getsSuggestions is false for a product that sizes itself from the load, whatever other settings it has.
func (s NewServer) getsSuggestions() bool {
	hasOwnSettings := option.Stock.Get(s.Options) || option.Config.Get(s.Options) != ""
	return !hasOwnSettings && !server.TraitsOf(s.Engine).SizesItself
}

// checkSuggestionOptions refuses --unsafe and --memory where they would have no effect.
func (s NewServer) checkSuggestionOptions() error {
	traits := server.TraitsOf(s.Engine)
	unsafe := option.Unsafe.Get(s.Options)
	shapesSuggestions := unsafe || option.Memory.Given(s.Options)
	switch {
	case unsafe && traits.AlwaysDurable:
		return usage.Errorf("%v: %s has no setting that gives up durability", option.Unsafe, s.Engine.Title())
	case shapesSuggestions && !s.getsSuggestions() && !traits.SizesItself:
		return usage.Errorf("%v and %v shape the suggested settings, which %v and %v leave out; use %v",
			option.Unsafe, option.Memory, option.Stock, option.Config, option.Set)
	default:
		return nil
	}
}

func (s NewServer) program(ctx context.Context) (installed.Program, error) {
	if s.Program != nil {
		return *s.Program, nil
	}
	return FindProgram(ctx, s.Engine, option.BinDir.Get(s.Options))
}

// FindProgram finds a server's program, in a directory if that is not empty.
// A wrong directory or product is a usage error, and a missing package a failure.
func FindProgram(ctx context.Context, product db.Scheme, directory string) (installed.Program, error) {
	program, err := installed.Find(ctx, product, directory, installed.Version{})
	isMistake := directory != "" || !slices.Contains(server.Engines(), product)
	return program, usage.MarkIf(isMistake, err)
}

// ComposeSettings is server.Compose, and prints lint's warnings.
func (inv *Invocation) ComposeSettings(
	ctx context.Context, program installed.Program, sources server.Sources,
) (server.Settings, error) {
	settings, warnings, err := server.Compose(ctx, program, sources)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		inv.Console.PrintFinding(warning)
	}
	return settings, nil
}
