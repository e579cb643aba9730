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
	// Previous has the values that earlier commands applied. After a kill, the setting may still have one.
	Previous []string `json:"previous,omitempty"`
	// Now is the present value. Only a report has it.
	Now string `json:"now,omitempty"`
}

func (c Change) isOfSameSetting(other Change) bool {
	return c.Scope == other.Scope && c.Name == other.Name
}

// goesWithTenant reports whether dropping the tenant undoes the change.
func (c Change) goesWithTenant() bool { return c.Scope != ClusterParameter }

// journal is tenant.json. It is on the disk before each statement that it would take to undo.
type journal struct {
	Format  int    `json:"format"`
	Tenant  string `json:"tenant"`
	Version string `json:"version"`
	// Cluster is when the sys tenant was made, which tells this cluster from another at the same address.
	Cluster string `json:"cluster"`
	// Resources names both the unit and the pool. Its end is random, so whatever has that name is dbdyno's, and so is a
	// tenant that has that pool.
	Resources string   `json:"resources"`
	Size      Size     `json:"size"`
	Changes   []Change `json:"changes"`

	path    string
	removed bool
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
		return nil, fmt.Errorf("%s is the journal of the tenant %s; give each tenant a directory of its own",
			path, j.Tenant)
	case !j.hasPlainNames():
		return nil, fmt.Errorf("%s holds a name that dbdyno did not write", path)
	}
	j.path = path
	return j, nil
}

// hasPlainNames reports whether the journal's names are safe to put into SQL.
func (j *journal) hasPlainNames() bool {
	for _, change := range j.Changes {
		if !settingName.MatchString(change.Name) {
			return false
		}
	}
	return settingName.MatchString(j.Resources)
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
	j.removed = true
	return nil
}

// record stores a change before it is made. A setting keeps the original value of its first change.
func (j *journal) record(change Change) error {
	i := slices.IndexFunc(j.Changes, change.isOfSameSetting)
	if i < 0 {
		j.Changes = append(j.Changes, change)
		return j.save()
	}
	if earlier := &j.Changes[i]; earlier.Applied != change.Applied {
		earlier.Previous = append(earlier.Previous, earlier.Applied)
		earlier.Applied = change.Applied
	}
	return j.save()
}

// forget takes a change that has been undone out of the journal.
func (j *journal) forget(change Change) error {
	j.Changes = slices.DeleteFunc(j.Changes, change.isOfSameSetting)
	return j.save()
}

// changesInForce returns a copy of the changes, which is never nil. The tenant's own count only with the tenant.
func (j *journal) changesInForce(withTenant bool) []Change {
	changes := append([]Change{}, j.Changes...)
	if withTenant {
		return changes
	}
	return slices.DeleteFunc(changes, Change.goesWithTenant)
}

// changesToUndo is changesInForce with the last change first.
func (j *journal) changesToUndo(tenantStays bool) []Change {
	changes := j.changesInForce(tenantStays)
	slices.Reverse(changes)
	return changes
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
