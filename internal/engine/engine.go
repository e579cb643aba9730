// Package engine declares what a database product provides: a dialect, DDL, error classes, and the questions that
// dbdyno asks a server about itself. It also opens a database and connects to its hosts.
//
// The package names no product. Each product is a package below it, and package all lists them.
package engine

import (
	"context"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Provider is the interface that a product implements so that workloads can run on it.
type Provider interface {
	db.Product
	// NewEngine returns the engine of a version, which is numbers with points between them. An empty version stands
	// for the newest.
	NewEngine(version string) *Engine
}

// Derivative is a Provider whose servers also answer the URLs of the product whose protocol they speak.
type Derivative interface {
	Provider
	// Recognize returns the engine and the version of a server of this product, or a nil engine for any other server.
	// The banner is what the server has said of its version so far.
	Recognize(ctx context.Context, conn db.Conn, banner string) (*Engine, string, error)
}

// Engine is one version of a database product.
type Engine struct {
	Name string
	// Embedded is true if the engine runs inside this process, from a file that takes one writer at a time.
	Embedded bool
	// Lockless is true if Schema.TryLock has no lock to take, or none that would outlast a transaction.
	Lockless bool
	// LeasesLock is true if the lock of Schema.TryLock would not keep out the clients of other nodes. A load then
	// takes a lease, which is a row in a table.
	LeasesLock bool
	// Pipelining says how far batches and prepared statements can be relied on.
	Pipelining Support
	// BulkLoading says how far Conn.Copy can be relied on.
	BulkLoading Support
	// IsolationLevels lists the isolation levels that the engine has. It is empty if the engine has them all.
	IsolationLevels []db.Isolation

	Dialect   Dialect
	Errors    Errors
	Schema    Schema
	Inspector Inspector
	Connector Connector
	// IndexBuilder is nil if the server alone decides how many workers build an index.
	IndexBuilder IndexBuilder
	// Routines is nil unless the dialect has a Calling.
	Routines Routines
}

// Support says whether a faster way of working is known to be right on an engine.
type Support uint8

// The degrees of support.
const (
	Proven   Support = iota // the tests prove it on a real server
	Unproven                // it is tried before each use
	Unfit                   // it is never used
)

// ForScheme returns the engine that a URL's scheme stands for, until the server has said what it is.
func ForScheme(scheme db.Scheme) (*Engine, error) { return Assume(scheme, "") }

// Assume is ForScheme for a version, which is numbers with points between them. An empty version stands for the newest.
func Assume(scheme db.Scheme, version string) (*Engine, error) {
	provider, ok := db.ProductAs[Provider](scheme)
	if !ok {
		return nil, fmt.Errorf("dbdyno has no engine %s", scheme)
	}
	return provider.NewEngine(version), nil
}

// RecognizeDerivative asks each Derivative that speaks a protocol whether the server is one of its own.
// It returns a nil engine if none says so.
func RecognizeDerivative(
	ctx context.Context, conn db.Conn, protocol db.Scheme, banner string,
) (*Engine, string, error) {
	for _, derivative := range db.ProductsAs[Derivative]() {
		if derivative.Identity().Protocol != protocol {
			continue
		}
		engine, version, err := derivative.Recognize(ctx, conn, banner)
		if engine != nil || err != nil {
			return engine, version, err
		}
	}
	return nil, "", nil
}
