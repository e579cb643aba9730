package engine

import (
	"fmt"
	"regexp"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Compatible is a product that speaks another's protocol and SQL, and is not built like it. It may show the other's
// settings and statistics, which then mean nothing or describe only a part of it.
type Compatible struct {
	// Name is its name in results, and Title in a sentence.
	Name, Title string
	// Banner matches what its servers say of their version. Its first group, if there is one, is their own version.
	Banner *regexp.Regexp
}

// Version returns the product's own version in a banner, or else the version of the protocol that the server names.
func (c Compatible) Version(banner, ofProtocol string) string {
	match := c.Banner.FindStringSubmatch(banner)
	if len(match) < 2 || match[1] == "" {
		return ofProtocol
	}
	return match[1]
}

// Adapt names an engine for the product, and takes away what is proven only on the protocol's own servers.
func (c Compatible) Adapt(e *Engine) {
	e.Name = c.Name
	e.Pipelining = Unproven
	e.BulkLoading = Unproven
	// A named lock may be missing, hold on one node alone, or be granted to everyone.
	e.LeasesLock = true
	// The id of a session in a list need not be the one by which a statement is cancelled.
	e.Dialect.Cancellation = Cancellation{}
	// Stored routines may be missing, or commit in other ways.
	e.Dialect.Calling = db.Calling{}
	e.Routines = nil
}

// Durability returns what is known of the product's commits, which is nothing.
func (c Compatible) Durability() result.Durability {
	reason := "the settings that a session of " + c.Title + " shows do not decide it"
	return result.Durability{Settings: map[string]string{}, Reasons: []string{reason}}
}

// ErrUnwatched returns the error of Inspector.MonitorSupport.
func (c Compatible) ErrUnwatched() error {
	return fmt.Errorf("%s keeps them in views of its own, which dbdyno does not know", c.Title)
}
