package tenant

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// Format is the version of a journal.
const Format = 1

// Scope is what a setting belongs to, which decides how it is read and written.
type Scope string

// The scopes.
const (
	ClusterParameter Scope = "cluster"
	TenantParameter  Scope = "tenant"
	Variable         Scope = "variable"
)

// Change is a setting that dbdyno has set, or was about to.
type Change struct {
	Scope    Scope  `json:"scope"`
	Name     string `json:"name"`
	Original string `json:"original"`
	Applied  string `json:"applied"`
	// Previous is what earlier commands applied, and what it may still be if this one was killed.
	Previous []string `json:"previous,omitempty"`
	// Now is only in a report.
	Now string `json:"now,omitempty"`
}

// journal is on the disk before each statement that it would take to undo.
type journal struct {
	Format  int    `json:"format"`
	Tenant  string `json:"tenant"`
	Version string `json:"version"`
	// Cluster is when the sys tenant was made, which tells this cluster from another at the same address.
	Cluster string `json:"cluster"`
	// Resources names both the unit and the pool. Its end is random, so whatever has that name is dbdyno's,
	// and so is a tenant that has that pool.
	Resources string   `json:"resources"`
	Size      Size     `json:"size"`
	Changes   []Change `json:"changes"`

	path string
}

func journalPath(directory string) string { return filepath.Join(directory, "tenant.json") }

// readJournal returns nil if there is none.
func readJournal(directory, tenant string) (*journal, error) {
	path := journalPath(directory)
	j, err := durable.ReadJSON[journal](path, "the journal of a tenant", Format)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case j.Tenant != tenant:
		return nil, fmt.Errorf("%s is the journal of the tenant %s; give each tenant a directory of its own", path, j.Tenant)
	case !settingName.MatchString(j.Resources) || slices.ContainsFunc(j.Changes, func(c Change) bool { return !settingName.MatchString(c.Name) }):
		return nil, fmt.Errorf("%s holds a name that dbdyno did not write", path)
	}
	j.path = path
	return j, nil
}

func (j *journal) save() error {
	if err := durable.WriteJSON(j.path, j, 0o600); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func (j *journal) remove() error {
	if err := errors.Join(os.Remove(j.path), durable.Sync(filepath.Dir(j.path))); err != nil {
		return fmt.Errorf("remove the journal: %w", err)
	}
	return nil
}

// intend records a change before it is made. A setting keeps the original of its first.
func (j *journal) intend(change Change) error {
	if i := slices.IndexFunc(j.Changes, func(c Change) bool { return c.Scope == change.Scope && c.Name == change.Name }); i < 0 {
		j.Changes = append(j.Changes, change)
	} else if c := &j.Changes[i]; c.Applied != change.Applied {
		c.Previous, c.Applied = append(c.Previous, c.Applied), change.Applied
	}
	return j.save()
}

func lockJournal(directory string) (release func(), err error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, fmt.Errorf("make the journal's directory: %w", err)
	}
	if err := durable.Sync(filepath.Dir(directory)); err != nil {
		return nil, fmt.Errorf("make the journal's directory: %w", err)
	}
	return durable.Lock(directory)
}
