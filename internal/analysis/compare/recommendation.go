package compare

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// settingChanges is the settings and knobs of a point that its runs showed to be other than in the runs of the
// server's own settings. defaults has the knobs as they were.
func settingChanges(own, p *Point, defaults record.Values) (found []record.SettingChange) {
	if p == own || p.Example() == nil {
		return nil
	}
	known := catalogOf(p)
	for _, key := range p.Values.Keys() {
		change := record.SettingChange{Key: key, Old: cmp.Or(own.Values[key], defaults[key]), New: p.Values[key]}
		if key == search.Terminals || change.New == own.Values[key] {
			continue
		}
		if written, isSetting := strings.CutPrefix(key, record.SetPrefix); isSetting {
			name := known.Resolve(written).Name
			old, shown := shownSetting(own, name), shownSetting(p, name)
			if old == shown && old != "" && old != record.Hidden {
				continue
			}
			change.Key, change.Old = record.SetPrefix+name, spelledLike(db.RedactSetting(name, old), change.New)
			if change.New == record.Bare {
				change.New = cmp.Or(shown, written)
			}
		}
		found = append(found, change)
	}
	return found
}

func catalogOf(p *Point) *catalog.Catalog {
	return catalog.Nearest(db.Scheme(p.Example().Engine.Name), installed.Version{})
}

func shownSetting(p *Point, name string) string {
	if p.Example() == nil {
		return ""
	}
	return p.Example().Engine.Settings[name]
}

// spelledLike writes a number of bytes with a unit if another value of its setting has one, as MySQL shows none.
func spelledLike(shown, other string) string {
	bytes, numberErr := strconv.ParseInt(shown, 10, 64)
	_, sizeErr := bytesize.Parse(other)
	switch size := bytesize.Size(bytes); {
	case numberErr != nil || sizeErr != nil || size <= 0 || size%bytesize.MB != 0:
		return shown
	case size%bytesize.GB == 0:
		return strconv.FormatInt(int64(size/bytesize.GB), 10) + "G"
	default:
		return strconv.FormatInt(int64(size/bytesize.MB), 10) + "M"
	}
}

// notForSpeed names the settings for replicas, limits or security in which a point differs from the server's own.
func notForSpeed(own, p *Point) string {
	var names []string
	for _, change := range settingChanges(own, p, nil) {
		name, isSetting := strings.CutPrefix(change.Key, record.SetPrefix)
		if isSetting && suggest.PurposeOf(catalogOf(p), name) != suggest.Speed {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
