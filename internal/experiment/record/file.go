package record

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/tomlfile"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// table is a TOML table whose keys are the user's, and whose values are of any kind.
type table = map[string]any

type file struct {
	Workload      string  `toml:"workload"`
	Repeat        *int    `toml:"repeat"`
	Ablate        bool    `toml:"ablate"`
	Fit           bool    `toml:"fit"`
	Search        string  `toml:"search_warehouses"`
	MinEfficiency float64 `toml:"min_efficiency"`
	Options       table   `toml:"options"`
	Vary          table   `toml:"vary"`
	Variant       []table `toml:"variant"`
}

// ReadPlan reads a plan that a user wrote. Its paths are relative to the file.
func ReadPlan(path string) (Plan, error) {
	f, err := tomlfile.Read[file](path)
	if err != nil {
		return Plan{}, err
	}
	return f.plan(path)
}

// ParsePlan is ReadPlan for a text that is at hand, with a name for its errors.
func ParsePlan(name, text string) (Plan, error) {
	f, err := tomlfile.Decode[file](name, text)
	if err != nil {
		return Plan{}, err
	}
	return f.plan(name)
}

func (f *file) plan(path string) (_ Plan, err error) {
	if len(f.Variant) > MaxPoints {
		return Plan{}, fmt.Errorf("%s: a plan has at most %d variants, and this one has %d", path, MaxPoints, len(f.Variant))
	}
	var errs []error
	p, fail := Plan{Ablate: f.Ablate, Fit: f.Fit}, func(place string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %s: %w", path, place, err))
		}
	}
	if f.Repeat != nil {
		if p.Repeat = *f.Repeat; p.Repeat < 1 || p.Repeat > MaxRepeat {
			fail("repeat", fmt.Errorf("give a number from 1 to %d", MaxRepeat))
		}
	}
	if f.Search != "" || f.MinEfficiency != 0 {
		p.Capacity = &Capacity{MinEfficiency: f.MinEfficiency}
	}
	if f.Search != "" {
		p.Capacity.From, p.Capacity.To, err = ParseRange(f.Search)
		fail("search_warehouses", err)
	}
	if within := f.MinEfficiency >= 1 && f.MinEfficiency <= 100; !within && f.MinEfficiency != 0 {
		fail("min_efficiency", errors.New("give a percentage from 1 to 100"))
	}
	p.Options, err = single(f.Options)
	if fail("[options]", err); f.Workload != "" {
		p.Options[Workload] = f.Workload
	}
	lists := map[string][]string{}
	fail("[vary]", flatten("", f.Vary, lists))
	// A table has no order, so the load comes last and changes fastest.
	keys := slices.Sorted(maps.Keys(lists))
	if i := slices.Index(keys, search.Terminals); i >= 0 {
		keys = append(slices.Delete(keys, i, i+1), search.Terminals)
	}
	for _, key := range keys {
		if len(lists[key]) == 0 {
			fail("[vary]", fmt.Errorf("%s has no values", key))
		} else if len(lists[key]) > MaxPoints {
			return Plan{}, fmt.Errorf("%s: [vary]: %s: %w", path, key, errTooManyPoints)
		}
		p.Vary = append(p.Vary, Axis{key, lists[key]})
	}
	for i, variant := range f.Variant {
		place := fmt.Sprint("[[variant]] ", i+1)
		values, err := single(variant)
		fail(place, err)
		name := strings.Join(strings.Fields(values["name"]), " ")
		if delete(values, "name"); err == nil && (name == "" || slices.ContainsFunc(p.Variants, func(other Point) bool { return other.Name == name })) {
			fail(place, errors.New("give it a name of its own"))
		}
		p.Variants = append(p.Variants, Point{Name: name, Values: values})
	}
	return p.From(filepath.Dir(path)), errors.Join(errs...)
}

// Limits on [options] and on a variant, since each point reads them anew.
const (
	maxTableKeys   = 500
	maxValueLength = 10_000
)

// single takes a list for one value with commas, as that of mix is. An empty list is an empty value.
func single(t table) (Values, error) {
	lists, values := map[string][]string{}, Values{}
	err := flatten("", t, lists)
	if len(lists) > maxTableKeys {
		return values, fmt.Errorf("it has at most %d keys; put many settings in a file, and name that with config", maxTableKeys)
	}
	for key, list := range lists {
		if values[key] = strings.Join(list, ","); key == "preload" {
			values[key] = strings.Join(list, ":")
		}
		if len(values[key]) > maxValueLength {
			err = errors.Join(err, fmt.Errorf("%s: a value has at most %d characters", key, maxValueLength))
		}
	}
	return values, err
}

// flatten joins the keys of nested tables with dots, and makes a list of texts of each value.
func flatten(prefix string, t table, lists map[string][]string) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if nested, ok := t[name].(table); ok {
			errs = append(errs, flatten(prefix+name+".", nested, lists))
			continue
		}
		key := Key(prefix + name)
		items, isList := t[name].([]any)
		if !isList {
			items = []any{t[name]}
		}
		if _, twice := lists[key]; twice {
			errs = append(errs, fmt.Errorf("%s is there twice", key))
		}
		values, err := texts(items)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		lists[key] = values
	}
	return errors.Join(errs...)
}

func texts(items []any) ([]string, error) {
	values := make([]string, len(items))
	for i, item := range items {
		var ok bool
		values[i], ok = text(item)
		if !ok {
			return values, errors.New("put the value in quotes")
		}
	}
	return values, nil
}

func text(value any) (string, bool) {
	switch value := value.(type) {
	case string, int64, bool:
		return strings.TrimSpace(fmt.Sprint(value)), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	default:
		return "", false
	}
}
