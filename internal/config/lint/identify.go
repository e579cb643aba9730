package lint

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// identify finds the product and the version that a file is for, and the best source of its names and ranges.
func (s *subject) identify(ctx context.Context) error {
	server, program := s.options.Server, s.options.Program
	if program != nil && catalog.SyntaxOf(program.Engine) != s.Syntax {
		program = nil
	}
	switch {
	case server != nil && catalog.SyntaxOf(server.Engine) == s.Syntax:
		s.identifyServer(ctx, program)
	case program != nil && program.Engine == db.OpenGauss: // which cannot list its settings
		s.derived = program.Brand == installed.MogDB || strings.HasPrefix(filepath.Base(program.Path), "mogdb")
		s.identifyOpenGauss(program.Version)
	case program != nil:
		known, err := catalog.OfProgram(ctx, *program)
		if err != nil {
			return err
		}
		s.Catalog, s.certain, s.named = known, true, true
		s.program, s.ownProgram = program, true
	default:
		engine, version := s.guess(ctx)
		s.identifyProduct(ctx, engine, version)
	}
	return nil
}

// identifyServer takes a running server's catalog. Unless its own program is known, any of its series may judge.
func (s *subject) identifyServer(ctx context.Context, program *installed.Program) {
	s.Catalog, s.certain, s.named = s.options.Server.Catalog, true, true
	s.asked = s.Version
	switch {
	case !canJudge(s.Engine):
	case program != nil && program.Engine == s.Engine && program.Version.Series(s.Engine) == s.Series():
		s.program, s.ownProgram = program, true
	default:
		if found, err := installed.Find(ctx, s.Engine, "", s.Version); err == nil {
			s.program = &found
		}
	}
}

// identifyProduct prefers an installed program to a built-in list. The version may be the zero one.
func (s *subject) identifyProduct(ctx context.Context, engine db.Scheme, version installed.Version) {
	if engine == db.OpenGauss {
		s.identifyOpenGauss(version)
		return
	}
	if !canJudge(engine) {
		s.Catalog = catalog.Nearest(engine, installed.Version{})
		return
	}
	s.asked, s.certain = version, version != installed.Version{}
	if !s.certain {
		version = s.seriesOfGroups(engine)
	}
	if s.useInstalled(ctx, engine, version) {
		return
	}
	s.Catalog = catalog.Nearest(engine, version)
	if !s.certain {
		if version == (installed.Version{}) {
			s.Catalog = s.bestFit(engine)
		}
		return
	}
	if series := version.Series(engine); series != s.Series() {
		s.skipf("the names that %s %s has added or removed, since the nearest built-in list is that of %s; use --bin-dir or --db",
			engine.Title(), series, s.Series())
		s.certain, s.Borrowed = false, true
	}
}

// useInstalled takes the catalog of an installed program, if there is one of the series.
func (s *subject) useInstalled(ctx context.Context, engine db.Scheme, series installed.Version) bool {
	program, err := installed.Find(ctx, engine, "", series)
	if err != nil {
		return false
	}
	known, err := catalog.OfProgram(ctx, program)
	if err != nil {
		s.skipf("the names that the installed server has, since %v", err)
		return false
	}
	s.Catalog, s.program = known, &program
	return true
}

func (s *subject) identifyOpenGauss(version installed.Version) {
	s.derived = s.derived || s.options.MogDB || strings.Contains(strings.ToLower(s.Paths[0]), "mogdb")
	if version == (installed.Version{}) {
		s.Catalog = s.bestFit(db.OpenGauss)
		return
	}
	s.Catalog = catalog.Nearest(db.OpenGauss, version)
	s.Borrowed = version.Series(db.OpenGauss) != s.Series()
	s.certain = !s.Borrowed && !s.derived // MogDB numbers its versions itself
}
