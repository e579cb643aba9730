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
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// settingChanges returns the settings and knobs in which a point's runs differed from the runs with the server's own
// settings. defaults has the knobs as they were.
func settingChanges(own, point *Point, defaults record.Values) []record.SettingChange {
	if point == own || point.Example() == nil {
		return nil
	}

	var found []record.SettingChange
	known := catalogOf(point)
	for _, key := range point.Values.Keys() {
		value := point.Values[key]
		if key == option.Terminals.Name || value == own.Values[key] {
			continue
		}
		writtenName, isSetting := strings.CutPrefix(key, record.SetPrefix)
		if !isSetting {
			old := cmp.Or(own.Values[key], defaults[key])
			found = append(found, record.SettingChange{Key: key, Old: old, New: value})
			continue
		}

		name := known.Resolve(writtenName).Name
		before := settingInEffect(own, name)
		after := settingInEffect(point, name)
		if before == after && before != "" && before != record.Hidden {
			continue
		}
		change := record.SettingChange{
			Key: record.SetPrefix + name,
			Old: withUnitLike(db.RedactSetting(name, before), value),
			New: value,
		}
		if value == record.Bare {
			change.New = cmp.Or(after, writtenName)
		}
		found = append(found, change)
	}
	return found
}

func catalogOf(point *Point) *catalog.Catalog {
	return catalog.Nearest(db.Scheme(point.Example().Engine.Name), installed.Version{})
}

// settingInEffect returns the value that the server showed in a point's first run, or "".
func settingInEffect(point *Point, name string) string {
	if point.Example() == nil {
		return ""
	}
	return point.Example().Engine.Settings[name]
}

// withUnitLike writes a number of bytes with a unit if another value of its setting has one. Some servers show none.
func withUnitLike(shown, other string) string {
	bytes, numberErr := strconv.ParseInt(shown, 10, 64)
	_, sizeErr := bytesize.Parse(other)
	size := bytesize.Size(bytes)
	switch {
	case numberErr != nil || sizeErr != nil || size <= 0 || size%bytesize.MB != 0:
		return shown
	case size%bytesize.GB == 0:
		return strconv.FormatInt(int64(size/bytesize.GB), 10) + "G"
	default:
		return strconv.FormatInt(int64(size/bytesize.MB), 10) + "M"
	}
}

// ownersSettingsChanged names the settings for replicas, limits or security in which a point differs from the server's
// own. Only the server's owner can decide them.
func ownersSettingsChanged(own, point *Point) []string {
	var names []string
	for _, change := range settingChanges(own, point, nil) {
		name, isSetting := strings.CutPrefix(change.Key, record.SetPrefix)
		if isSetting && suggest.PurposeOf(catalogOf(point), name) != suggest.Speed {
			names = append(names, name)
		}
	}
	return names
}
