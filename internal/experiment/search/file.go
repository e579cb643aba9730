package search

import (
	"embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/tomlfile"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
)

//go:embed spaces/*.toml
var spaces embed.FS

type file struct {
	Dimension []entry `toml:"dimension"`
}

type entry struct {
	Key    string   `toml:"key"`
	Values []scalar `toml:"values"`
	Min    scalar   `toml:"min"`
	Max    scalar   `toml:"max"`
	Scale  string   `toml:"scale"`
	Since  scalar   `toml:"since"`
	Before scalar   `toml:"before"`
}

// scalar is a string, or a number or a boolean as a server would take it.
type scalar string

// UnmarshalText is called for all but strings.
func (s *scalar) UnmarshalText(text []byte) error {
	*s = scalar(strings.ReplaceAll(string(text), "_", ""))
	if whole, err := strconv.ParseInt(string(text), 0, 64); err == nil {
		*s = scalar(strconv.FormatInt(whole, 10))
	}
	return nil
}

// Curated is the built-in space of an engine, with some knobs of the host if asked. A machine may lack any of those.
func Curated(inputs suggest.Inputs, host bool) (Space, error) {
	if err := Supported(inputs); err != nil {
		return Space{}, err
	}
	text, _ := spaces.ReadFile("spaces/" + string(inputs.Engine) + ".toml")
	if host {
		knobs, _ := spaces.ReadFile("spaces/host.toml")
		text = append(text, knobs...)
	}
	const name = "the built-in space"
	f, err := tomlfile.Decode[file](name, string(text))
	if err != nil {
		return Space{}, err
	}
	return f.resolve(name, inputs, true)
}

// ReadSpace reads a user's space. Unless the inputs are unsafe, it refuses one with a value that weakens durability.
func ReadSpace(path string, inputs suggest.Inputs) (Space, error) {
	if err := Supported(inputs); err != nil {
		return Space{}, err
	}
	f, err := tomlfile.Read[file](path)
	if err != nil {
		return Space{}, err
	}
	return f.resolve(path, inputs, false)
}

// Supported fails for a server that cannot be tuned.
func Supported(inputs suggest.Inputs) error {
	switch {
	case durable[inputs.Engine] == nil:
		return fmt.Errorf("only PostgreSQL, openGauss, MySQL and MariaDB can be tuned, not %s; a sweep compares values of your choice, as in --vary set.KEY=A,B", inputs.Engine.Title())
	case inputs.Version == installed.Version{}:
		return errors.New("tuning needs to know the server's version")
	case inputs.Memory < suggest.MinMemory || inputs.CPUs < 1:
		return fmt.Errorf("tuning needs a CPU and %s of memory", suggest.MinMemory)
	default:
		return nil
	}
}

// Bounds on a space, well beyond what a search could cover.
const (
	mostDimensions = 200
	mostValues     = 200
)

func (f *file) resolve(name string, inputs suggest.Inputs, dropUnsafe bool) (Space, error) {
	if len(f.Dimension) > mostDimensions {
		return Space{}, fmt.Errorf("%s: a space has at most %d dimensions, and this one has %d", name, mostDimensions, len(f.Dimension))
	}
	space, known := Space{Engine: inputs.Engine}, catalog.Nearest(inputs.Engine, inputs.Version)
	for i, e := range f.Dimension {
		if e.Key == "" {
			return Space{}, fmt.Errorf("%s: dimension %d has no key", name, i+1)
		}
		applies, err := e.applies(inputs.Version)
		if err == nil && !applies {
			continue
		}
		var d Dimension
		if err == nil {
			d, err = e.dimension(basesOf(inputs, e.Key))
		}
		if err == nil {
			err = space.admits(d, known, inputs)
		}
		switch {
		case err == nil:
			space.Dimensions = append(space.Dimensions, d)
		case !dropUnsafe || !errors.Is(err, errWeakens):
			return Space{}, fmt.Errorf("%s: %s: %w", name, e.Key, err)
		}
	}
	if len(space.Dimensions) == 0 {
		return Space{}, fmt.Errorf("%s has no [[dimension]] for %s %s", name, inputs.Engine.Title(), inputs.Version)
	}
	return space, nil
}

func (e entry) applies(version installed.Version) (bool, error) {
	since, err := installed.ParseVersion(string(e.Since))
	if e.Since != "" && err != nil {
		return false, fmt.Errorf("since: %w", err)
	}
	before, err := installed.ParseVersion(string(e.Before))
	if e.Before != "" && err != nil {
		return false, fmt.Errorf("before: %w", err)
	}
	return version.Compare(since) >= 0 && (e.Before == "" || version.Compare(before) < 0), nil
}

func (e entry) dimension(b bases) (Dimension, error) {
	scale := strings.ToLower(e.Scale)
	d := Dimension{Key: e.Key, Log: scale == "log"}
	if len(e.Values) > mostValues {
		return d, fmt.Errorf("a dimension has at most %d values, and this one has %d", mostValues, len(e.Values))
	}
	if len(e.Values) > 0 && e.Min == "" && e.Max == "" && e.Scale == "" {
		for i, written := range e.Values {
			value := strings.TrimSpace(string(written))
			if slices.ContainsFunc(d.Values, func(other string) bool { return SameValue(other, value) }) {
				return d, fmt.Errorf("value %d is among the values twice", i+1)
			}
			d.Values = append(d.Values, value)
		}
		return d, nil
	}
	if e.Values != nil || e.Min == "" || e.Max == "" {
		return d, errors.New("give either values, or min and max and perhaps a scale")
	}
	low, err := b.bound(e.Min)
	if err != nil {
		return d, fmt.Errorf("min: %w", err)
	}
	high, err := b.bound(e.Max)
	if err != nil {
		return d, fmt.Errorf("max: %w", err)
	}
	// Where a small machine puts the bounds the wrong way round, the upper one holds.
	d.Max, d.Size = high.whole(math.Floor), high.size
	d.Min = min(low.whole(math.Ceil), d.Max)
	fraction := func(a amount) bool { return !a.relative && !a.size && a.number != math.Trunc(a.number) }
	switch {
	case low.size != high.size && (low.size || low.number != 0):
		return d, errMixed
	case fraction(low) || fraction(high):
		return d, errors.New("a range is of whole numbers; list fractions as values")
	case low.number > high.number && !low.relative && !high.relative:
		return d, errors.New("min is above max")
	case !slices.Contains([]string{"", "linear", "log"}, scale):
		return d, fmt.Errorf("the scale is linear or log, not %q", e.Scale)
	case d.Log && d.Min <= 0:
		return d, errors.New("a log scale has to start above 0")
	default:
		return d, nil
	}
}
