package catalog

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

// Key is a setting's name as a file writes it, taken apart.
type Key struct {
	Name string // canonical
	// Loose is true if the server may lack the setting.
	Loose bool
	// Implied is the value that a prefix such as skip- gives: ImpliesOn, ImpliesOff or none.
	Implied string
	// Scope is the rest of a key that does not set the setting itself, but its maximum, or its value for one key
	// cache, replication channel or network interface.
	Scope string
}

// The values that a key's prefix can imply.
const (
	ImpliesOn  = "ON"
	ImpliesOff = "OFF"
)

// Identity returns a Key that is equal for two keys that set the same thing.
func (k Key) Identity() Key { return Key{Name: k.Name, Scope: k.Scope} }

// Resolve finds what a key stands for. If the catalog has no such setting, Name is the key in its canonical form.
func (c *Catalog) Resolve(key string) Key {
	if resolve := c.dialect().Resolve; resolve != nil {
		return resolve(c, key)
	}
	return Key{Name: strings.ToLower(key)}
}

// Abbreviates reports whether the server takes the start of a name for the whole, when only one name begins so.
func (c *Catalog) Abbreviates() bool { return c.dialect().Abbreviates }

// Accumulates reports whether each line of a setting adds to a list.
func (c *Catalog) Accumulates(name string) bool {
	accumulates := c.dialect().Accumulates
	return accumulates != nil && accumulates(name)
}

// Reads reports whether the server reads an entry of its file. In a my.cnf, most groups are other programs'.
func (c *Catalog) Reads(entry conffile.Entry) bool {
	groups := c.dialect().Groups
	return groups == nil || slices.Contains(groups(c.Series()), entry.Group)
}

// Overrides reports whether a key takes the place of an earlier one. For many keys, use a KeySet.
func (c *Catalog) Overrides(key, earlier string) bool {
	keys := c.NewKeySet()
	keys.Add(key)
	return keys.Overrides(earlier)
}

// KeySet holds the keys of some later lines. It tells in constant time whether they override an earlier line.
type KeySet struct {
	catalog *Catalog
	keys    map[Key]bool
}

// NewKeySet returns an empty set.
func (c *Catalog) NewKeySet() *KeySet {
	return &KeySet{catalog: c, keys: map[Key]bool{}}
}

// Add adds a key as a file writes it.
func (s *KeySet) Add(key string) {
	resolved := s.catalog.Resolve(key)
	if !s.catalog.Accumulates(resolved.Name) {
		s.keys[resolved.Identity()] = true
	}
	if displaced, ok := s.catalog.dialect().Displaces[resolved.Name]; ok {
		s.keys[Key{Name: displaced}] = true
	}
}

// Overrides reports whether any key of the set takes the place of an earlier one. Some keys add to a list instead.
func (s *KeySet) Overrides(earlier string) bool {
	return s.keys[s.catalog.Resolve(earlier).Identity()]
}
