package lint

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// identify finds the product and the version that a file is for, and the best source of its names and ranges.
func (c *Checker) identify(ctx context.Context) error {
	server := c.options.Server
	program := c.options.Program
	if program != nil && !c.mayBeFor(program.Engine) {
		program = nil
	}

	switch {
	case server != nil && c.mayBeFor(server.Engine):
		c.useServer(ctx, server, program)
	case program == nil:
		engine, version := c.guess(ctx)
		c.useProduct(ctx, engine, version)
	case programCanJudge(program.Engine):
		return c.useOwnProgram(ctx, program)
	default:
		c.otherBrand = isOfOtherBrand(program)
		c.useListsAlone(program.Engine, program.Version)
	}
	return nil
}

// mayBeFor reports whether the file is in the syntax of a product's.
func (c *Checker) mayBeFor(engine db.Scheme) bool { return catalog.SyntaxOf(engine) == c.File.Syntax }

// isOfOtherBrand goes by what a program calls itself, and by the name of its file.
func isOfOtherBrand(program *installed.Program) bool {
	beginsName := func(brand db.Scheme) bool { return strings.HasPrefix(filepath.Base(program.Path), string(brand)) }
	return program.Brand != "" || slices.ContainsFunc(brandsOf(program.Engine), beginsName)
}

func brandsOf(engine db.Scheme) []db.Scheme {
	if product, ok := db.ProductAs[db.Product](engine); ok {
		return product.Identity().Brands
	}
	return nil
}

// useServer takes a running server's catalog. Unless the server's own program is known, any of its series may judge.
func (c *Checker) useServer(ctx context.Context, server *Server, program *installed.Program) {
	c.Catalog = server.Catalog
	c.AskedVersion = c.Version
	c.VersionIsCertain = true
	c.buildIsKnown = true
	if !programCanJudge(c.Engine) {
		return
	}

	if program != nil && program.Engine == c.Engine && program.Version.Series(c.Engine) == c.Series() {
		c.program = program
		c.isOwnProgram = true
	} else if found, err := installed.Find(ctx, c.Engine, "", c.Version); err == nil {
		c.program = &found
	}
}

// useOwnProgram takes the catalog of the program that will read the file.
func (c *Checker) useOwnProgram(ctx context.Context, program *installed.Program) error {
	known, err := catalog.OfProgram(ctx, *program)
	if err != nil {
		return err
	}
	c.Catalog = known
	c.VersionIsCertain = true
	c.buildIsKnown = true
	c.program = program
	c.isOwnProgram = true
	return nil
}

// useProduct prefers an installed program's catalog to a built-in one. The version may be the zero Version.
func (c *Checker) useProduct(ctx context.Context, engine db.Scheme, version installed.Version) {
	switch {
	case !hasSeries(engine):
		c.Catalog = catalog.Nearest(engine, installed.Version{})
	case !programCanJudge(engine):
		c.useListsAlone(engine, version)
	case version.IsZero():
		c.useLikelyVersion(ctx, engine)
	default:
		c.useAskedVersion(ctx, engine, version)
	}
}

// hasSeries is false for a product with one partial list for all its versions.
func hasSeries(engine db.Scheme) bool { return !catalog.Nearest(engine, installed.Version{}).Partial }

func (c *Checker) useLikelyVersion(ctx context.Context, engine db.Scheme) {
	var version installed.Version
	if fromContent := rulesOf(engine).Detection.VersionFromContent; fromContent != nil {
		version = fromContent(c)
	}
	if c.useInstalled(ctx, engine, version) {
		return
	}

	if version.IsZero() {
		c.Catalog = c.bestFit(engine)
	} else {
		c.Catalog = catalog.Nearest(engine, version)
	}
}

func (c *Checker) useAskedVersion(ctx context.Context, engine db.Scheme, version installed.Version) {
	c.AskedVersion = version
	c.VersionIsCertain = true
	if c.useInstalled(ctx, engine, version) {
		return
	}

	c.Catalog = catalog.Nearest(engine, version)
	if series := version.Series(engine); series != c.Series() {
		c.Skipf("the names that %s %s has added or removed, since the nearest built-in list is that of %s; "+
			"use --bin-dir or --db", engine.Title(), series, c.Series())
		c.VersionIsCertain = false
		c.Borrowed = true
	}
}

// useInstalled takes the catalog of an installed program, and returns false if there is none of the series.
func (c *Checker) useInstalled(ctx context.Context, engine db.Scheme, series installed.Version) bool {
	program, err := installed.Find(ctx, engine, "", series)
	if err != nil {
		return false
	}
	known, err := catalog.OfProgram(ctx, program)
	if err != nil {
		c.Skipf("the names that the installed server has, since %v", err)
		return false
	}
	c.Catalog = known
	c.program = &program
	return true
}

// useListsAlone takes a built-in catalog, for a product whose program cannot list its settings.
func (c *Checker) useListsAlone(engine db.Scheme, version installed.Version) {
	isInPath := func(brand db.Scheme) bool { return strings.Contains(strings.ToLower(c.File.Paths[0]), string(brand)) }
	c.otherBrand = c.otherBrand || c.options.OtherBrand || slices.ContainsFunc(brandsOf(engine), isInPath)
	if version.IsZero() {
		c.Catalog = c.bestFit(engine)
		return
	}

	c.Catalog = catalog.Nearest(engine, version)
	c.Borrowed = version.Series(engine) != c.Series()
	c.VersionIsCertain = !c.Borrowed && !c.otherBrand // another brand numbers its versions itself
}
