package experiment

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/result"
)

func spaceOf(goal *record.Goal, inputs suggest.Inputs, given func(setting string) bool) (space search.Space, err error) {
	if goal.Space == "" {
		space, err = search.Curated(inputs, goal.HostKnobs)
	} else {
		space, err = search.ReadSpace(goal.Space, inputs)
	}
	if err != nil {
		return space, err
	}
	for _, key := range goal.Keep {
		if !slices.Contains(space.Keys(), key) {
			return space, fmt.Errorf("--keep %s: the keys of the space are %s", key, strings.Join(space.Keys(), ", "))
		}
	}
	var dimensions []search.Dimension
	for _, d := range space.Dimensions {
		name, isSetting := strings.CutPrefix(d.Key, record.SetPrefix)
		key, isKnob := strings.CutPrefix(d.Key, record.HostPrefix)
		switch {
		case slices.Contains(goal.Keep, d.Key) || (isSetting && given(name)):
		case isKnob && !goal.HostKnobs:
			return space, fmt.Errorf("%s has the knob %s, and only --host-knobs lets a tuning change the machine", goal.Space, key)
		case isKnob && !hasKnob(key) && goal.Space != "":
			return space, fmt.Errorf("%s: this machine has no %s", goal.Space, key)
		case !isKnob || hasKnob(key):
			dimensions = append(dimensions, d)
		}
	}
	if space.Dimensions = dimensions; len(dimensions) == 0 {
		return space, errors.New("--keep, --set and --config leave nothing of the space to search")
	}
	return space, nil
}

func hasKnob(key string) bool {
	k, err := knob.Open(kernel.Live, knob.Key(key))
	if err == nil {
		_, err = k.Read()
	}
	return !errors.Is(err, os.ErrNotExist)
}

// defaults is what a run shows for the keys of a space that its point does not set.
func defaults(space search.Space, values record.Values, r *result.Result) record.Values {
	found := record.Values{}
	for _, key := range space.Keys() {
		value := r.Engine.Settings[strings.ReplaceAll(strings.TrimPrefix(key, record.SetPrefix), "-", "_")]
		if name, isKnob := strings.CutPrefix(key, record.HostPrefix); isKnob && r.Machine != nil {
			value = r.Machine.Knobs[name]
		}
		if values[key] == "" && value != "" {
			found[key] = value
		}
	}
	return found
}
