package record

import (
	"maps"
	"slices"
	"strings"
)

// Values is a value for each of some keys. An empty value takes away what the layers below give the key.
type Values map[string]string

// Everything is the value of Without that leaves out all groups of a tuning.
const Everything = "everything"

// Bare is the value of a server's option that takes none.
const Bare = "(set)"

// With returns a copy of the values, with others over them. The copy is never nil.
func (v Values) With(others Values) Values {
	merged := Values{}
	maps.Copy(merged, v)
	maps.Copy(merged, others)
	return merged
}

// Keys returns the keys in alphabetical order.
func (v Values) Keys() []string { return slices.Sorted(maps.Keys(v)) }

// HasAny reports whether any of some keys has a value that is not empty.
func (v Values) HasAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return v[key] != "" })
}

// Public returns a copy without secrets.
func (v Values) Public() Values { return v.mapped(PublicValue) }

// mapped returns a copy in which each value has been passed through a function.
func (v Values) mapped(change func(key, value string) string) Values {
	changed := Values{}
	for key, value := range v {
		changed[key] = change(key, value)
	}
	return changed
}

// String returns the values as one line, without secrets.
func (v Values) String() string {
	var words []string
	for _, key := range v.Keys() {
		words = append(words, key+"="+PublicValue(key, v[key]))
	}
	return strings.Join(words, " ")
}
