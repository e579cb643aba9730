package catalog

import (
	"maps"
	"slices"
	"sync"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// BuiltinSource is the Source of a built-in catalog.
const BuiltinSource = "the built-in list"

// Builtin returns the built-in catalogs of a product, the oldest first.
func Builtin(engine db.Scheme) []*Catalog {
	var all []*Catalog
	for _, c := range builtinOf(engine).catalogs {
		all = append(all, c.clone())
	}
	return all
}

// Nearest returns the built-in catalog of a version's series, or else of the last series before it, or else the
// oldest. For the zero Version it returns the newest. The product must be one of Engines, or Linux.
func Nearest(engine db.Scheme, version installed.Version) *Catalog {
	all := builtinOf(engine).catalogs
	if version.IsZero() {
		return all[len(all)-1].clone()
	}

	nearest := all[0]
	for _, c := range all {
		if c.Version.Compare(version) <= 0 {
			nearest = c
		}
	}
	return nearest.clone()
}

// builtin is a product's parsed list. Its catalogs are shared, so only their clones leave the package.
type builtin struct {
	catalogs     []*Catalog
	extrasByName map[string][]ExtraSettings
}

// builtins caches each product's list, which is parsed when it is first needed.
var builtins = struct {
	sync.Mutex
	byEngine map[db.Scheme]*builtin
}{byEngine: map[db.Scheme]*builtin{}}

func builtinOf(engine db.Scheme) *builtin {
	builtins.Lock()
	defer builtins.Unlock()
	if builtins.byEngine[engine] == nil {
		builtins.byEngine[engine] = loadBuiltin(engine)
	}
	return builtins.byEngine[engine]
}

func loadBuiltin(engine db.Scheme) *builtin {
	dialect := dialectOf(engine)
	catalogs := slices.Collect(maps.Values(parseList(engine, dialect.List)))
	slices.SortFunc(catalogs, func(a, b *Catalog) int { return a.Version.Compare(b.Version) })

	for _, c := range catalogs {
		c.addVocabularies(dialect.Vocabularies)
		c.addUsualSettings(dialect.ExtraSettings)
		c.addUsualValues(dialect.ExtraValues)
	}
	return &builtin{catalogs: catalogs, extrasByName: indexByName(dialect.ExtraSettings)}
}
