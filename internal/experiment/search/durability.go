package search

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

// Guard describes a setting that durability rests on.
type Guard struct {
	// Durable lists the safe values, in lower case.
	Durable []string
	// DurableIfSkipped is true if a bare key with a prefix such as skip- is safe too.
	DurableIfSkipped bool
	// ForSpeed is true for a setting that can weaken durability, but is a matter of speed among its safe values,
	// as how pages are flushed or checkpointed is.
	ForSpeed bool
}

// DecidesDurability reports whether a setting is there to turn durability on or off.
func DecidesDurability(known *catalog.Catalog, key string) bool {
	guard, isGuard := tuningOf(known.Engine).Guards[known.Resolve(key).Name]
	return isGuard && !guard.ForSpeed
}

// weakensDurability reports whether a setting can lose commits or tear pages. It errs towards yes: for a value that it
// cannot read, and for one that is harmless only beside another setting, as sync_binlog = 0 is without a binary log.
func weakensDurability(known *catalog.Catalog, writtenKey, value string) bool {
	key := resolveAllPrefixes(known, writtenKey)
	name, guard, isGuard := findGuard(known, key.Name)
	if !isGuard {
		return false
	}

	value = strings.Trim(strings.TrimSpace(value), `'"`)
	isSkipped := key.Implied == catalog.ImpliesOff
	switch {
	case isSkipped && value != "": // some values negate the prefix
		return true
	case isSkipped && guard.DurableIfSkipped && name == key.Name:
		return false
	case isSkipped:
		value = catalog.Off
	case value == "" && catalog.SyntaxOf(known.Engine) == conffile.MySQL: // a bare option
		value = catalog.On
	}

	setting := known.Settings[name]
	parsed, err := known.Parse(setting, value)
	if setting.Kind == catalog.Integer {
		parsed.Text = catalog.FormatNumber(parsed.Number)
	}
	return err != nil || !slices.Contains(guard.Durable, strings.ToLower(parsed.Text))
}

// resolveAllPrefixes resolves a key again and again, since a server may take several prefixes in a row.
func resolveAllPrefixes(known *catalog.Catalog, writtenKey string) catalog.Key {
	key := known.Resolve(strings.TrimPrefix(strings.TrimSpace(writtenKey), "--"))
	for {
		next := known.Resolve(key.Name)
		if next.Name == key.Name {
			return key
		}
		key.Name = next.Name
		if key.Implied != catalog.ImpliesOff {
			key.Implied = next.Implied
		}
	}
}

// findGuard returns the guard that a name stands for, in full or abbreviated.
func findGuard(known *catalog.Catalog, name string) (fullName string, guard Guard, found bool) {
	guards := tuningOf(known.Engine).Guards
	mayBeAbbreviated := known.Abbreviates() && name != "" && !known.Has(name)
	for _, guarded := range slices.Sorted(maps.Keys(guards)) {
		if guarded == name || (mayBeAbbreviated && strings.HasPrefix(guarded, name)) {
			return guarded, guards[guarded], true
		}
	}
	return "", Guard{}, false
}
