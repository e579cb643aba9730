package search

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
)

var errWeakens = errors.New("weakens durability, which only --unsafe allows")

// admits fails for a dimension that the space has already, or with a value that cannot or must not be tried.
func (s Space) admits(d Dimension, known *catalog.Catalog, inputs suggest.Inputs) error {
	name, isSetting := strings.CutPrefix(d.Key, SetPrefix)
	if slices.ContainsFunc(s.Keys(), func(key string) bool {
		other, is := strings.CutPrefix(key, SetPrefix)
		return key == d.Key || (is && isSetting && known.Overrides(name, other))
	}) {
		return errors.New("an earlier dimension sets the same")
	}
	for _, value := range d.Steps(s.Engine) {
		var err error
		switch key, isKnob := strings.CutPrefix(d.Key, HostPrefix); {
		case strings.ContainsFunc(value, unicode.IsControl):
			err = fmt.Errorf("%q holds a control character", value)
		case d.Key == Terminals:
			if n, _ := strconv.ParseInt(value, 10, 32); n < 1 || d.Size {
				err = fmt.Errorf("%q is not a number of terminals", value)
			}
		case isKnob:
			var k *knob.Knob
			if k, err = knob.Open(kernel.Live, knob.Key(key)); err == nil {
				err = k.Accepts(value)
			}
		case !isSetting || name == "" || strings.ContainsFunc(name, notInName):
			err = errors.New("a key is terminals, set.NAME or host.KEY")
		default:
			// The list of another series may lack a name, or have other limits.
			if known.Series() == inputs.Version.Series(s.Engine) {
				err = checkSetting(known, name, value)
			}
			if err == nil && !inputs.Unsafe && weakens(known, name, value) {
				err = fmt.Errorf("%q %w", value, errWeakens)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func notInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
}

// checkSetting passes the names of extensions, and all choices, since those depend on how the server was built.
func checkSetting(known *catalog.Catalog, name, value string) error {
	key := known.Resolve(name)
	setting, exists := known.Settings[key.Name]
	switch {
	case exists:
	case key.Loose || strings.Contains(name, "."):
		return nil
	case catalog.IsMySQL(known.Engine):
		return fmt.Errorf("%s has no such setting; write a plugin's as %sloose_%s", known, SetPrefix, name)
	default:
		return fmt.Errorf("%s has no such setting", known)
	}
	parsed, err := known.Parse(setting, value)
	switch {
	case setting.Kind == catalog.Enum && err != nil && strings.Contains(value, ","):
		return fmt.Errorf("%q is not one choice; put each in quotes of its own", value)
	case setting.Kind == catalog.Enum || value == "":
		return nil
	case err != nil:
		return fmt.Errorf("%q: %w", value, err)
	}
	if setting.Min < setting.Max && (parsed.Number < setting.Min || parsed.Number > setting.Max) {
		limits := catalog.FormatNumber(setting.Min) + " to " + catalog.FormatNumber(setting.Max)
		if setting.Unit != "" {
			limits += " times " + setting.Unit
		}
		return fmt.Errorf("%s is outside its range of %s", value, limits)
	}
	return nil
}
