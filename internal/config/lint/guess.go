package lint

import (
	"context"
	"slices"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// guess finds the likeliest product, and its version if that is known. It leaves what stays open in c.candidates.
func (c *Checker) guess(ctx context.Context) (db.Scheme, installed.Version) {
	if c.File.Syntax == conffile.Sysctl {
		return catalog.Linux, installed.Version{}
	}

	version := c.options.Version
	var products []db.Scheme
	switch {
	case c.options.Engine == "":
		products = c.rankProducts(ctx, version)
	case c.mayBeFor(c.options.Engine):
		products = []db.Scheme{c.options.Engine}
	default: // the flags are for another of the files
		version = installed.Version{}
		products = c.rankProducts(ctx, version)
	}

	likeliest := products[0]
	if fromPath := rulesOf(likeliest).Detection.VersionFromPath; fromPath != nil && version.IsZero() {
		version = fromPath(ctx, c)
	}
	if version.IsZero() && hasSeries(likeliest) {
		c.candidates = products
	}
	return likeliest, version
}

// productsOfSyntax lists the products whose files are in the syntax of this one.
func (c *Checker) productsOfSyntax() []db.Scheme {
	return slices.DeleteFunc(catalog.Engines(), func(engine db.Scheme) bool { return !c.mayBeFor(engine) })
}

// rankProducts lists the products that the file may be for, the likeliest first.
func (c *Checker) rankProducts(ctx context.Context, asked installed.Version) []db.Scheme {
	products := c.productsOfSyntax()
	for _, engine := range products {
		if rank := rulesOf(engine).Detection.Rank; rank != nil {
			return rank(ctx, c, asked)
		}
	}
	return products
}

// CountMisses counts the keys that no version of a product has.
func (c *Checker) CountMisses(engine db.Scheme) int { return c.countMisses(catalog.Builtin(engine)...) }

// countMisses counts the keys that none of the catalogs has. A key that the server may lack tells nothing.
func (c *Checker) countMisses(catalogs ...*catalog.Catalog) int {
	count := 0
	for _, entry := range c.File.Entries {
		mayHave := func(known *catalog.Catalog) bool {
			key := known.Resolve(entry.Key)
			_, isExtra := known.Extra(key.Name)
			return key.Loose || isExtra || (known.Has(key.Name) && !known.Settings[key.Name].Ignored)
		}
		if catalogs[0].Reads(entry) && !slices.ContainsFunc(catalogs, mayHave) {
			count++
		}
	}
	return count
}

// bestFit returns the newest of the versions that have most of the file's keys. It leaves out the oldest, so that
// a key which only the oldest has is reported as removed.
func (c *Checker) bestFit(engine db.Scheme) *catalog.Catalog {
	versions := catalog.Builtin(engine)
	if len(versions) > 1 {
		versions = versions[1:]
	}

	var best *catalog.Catalog
	fewest := len(c.File.Entries)
	for _, known := range versions {
		if misses := c.countMisses(known); misses <= fewest {
			best = known
			fewest = misses
		}
	}
	return best
}

// noteGuesses adds the product and the version to the checks that could not be made, if they were guessed.
func (c *Checker) noteGuesses() {
	if len(c.candidates) == 0 {
		return
	}

	title := c.Engine.Title()
	if question := c.rules().Detection.Question; question != "" && len(c.candidates) > 1 {
		c.Skipf("%s: %s was assumed; say which with --engine", question, title)
	}
	switch {
	case !programCanJudge(c.Engine):
		c.Skipf("the file against your own version of %s: %s fits its keys best; "+
			"name one with --engine-version or --db", title, c.Series())
	case c.program == nil:
		c.Skipf("the file against your own version of %s: %s was assumed; "+
			"name one with --engine-version, --bin-dir or --db", title, c.Series())
	}
}
