package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// Values is a value for each of some keys. A key is the name of a flag, or one of those below. An empty value takes
// away what the layers below give the key.
type Values map[string]string

// The keys that are not flags, and the prefixes of such.
const (
	SetPrefix  = search.SetPrefix
	HostPrefix = search.HostPrefix
	EnvPrefix  = "env."
	Workload   = "workload"
	Cores      = "cores"
	Nodes      = "nodes"
	// Without names the group of a tuning that an ablation leaves out, or is Everything.
	Without = "without"
)

// IsFlag is false for those keys.
func IsFlag(key string) bool {
	return !strings.Contains(key, ".") && !slices.Contains([]string{Workload, Cores, Nodes, Without}, key)
}

// EmptiesServer reports whether an empty value of a key takes something away from a server or a host, and not only from the plan.
func EmptiesServer(key string) bool {
	placement := strings.Fields("cpus preload run-from huge-pages open-files locked-memory numa-bind numa-interleave")
	return strings.Contains(key, ".") || slices.Contains(placement, key)
}

// Everything is all groups of a tuning.
const Everything = "everything"

// Bare is the value of a server's option that takes none.
const Bare = "(set)"

// Key gives a key its usual spelling.
func Key(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "--")
	if strings.Contains(text, ".") {
		return text
	}
	if text = strings.ReplaceAll(text, "_", "-"); text == "threads" {
		return search.Terminals
	}
	return text
}

// With is the values with others over them.
func (v Values) With(others Values) Values {
	merged := Values{}
	maps.Copy(merged, v)
	maps.Copy(merged, others)
	return merged
}

// Keys is in alphabetical order.
func (v Values) Keys() []string { return slices.Sorted(maps.Keys(v)) }

// Public has no passwords.
func (v Values) Public() Values {
	public := Values{}
	for key, value := range v {
		public[key] = PublicValue(key, value)
	}
	return public
}

// String is the values as one line, without secrets.
func (v Values) String() string {
	var words []string
	for _, key := range v.Keys() {
		words = append(words, key+"="+PublicValue(key, v[key]))
	}
	return strings.Join(words, " ")
}
