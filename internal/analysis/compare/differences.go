package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Kind is what a difference is in.
type Kind string

// The kinds.
const (
	Workload   Kind = "workload"
	Schema     Kind = "schema"
	Durability Kind = "durability"
	Server     Kind = "server"
	Placement  Kind = "placement"
	Hardware   Kind = "hardware"
	Kernel     Kind = "kernel"
	Client     Kind = "client"
	Setting    Kind = "server_setting"
)

var kindOrder = []Kind{Workload, Schema, Durability, Server, Placement, Hardware, Kernel, Client, Setting}

// Subject is something that a run records of its conditions.
type Subject struct {
	Kind Kind   `json:"kind"`
	Key  string `json:"key"`
}

// Difference is a subject with two values. An empty value is missing, or not known.
type Difference struct {
	Subject
	A string `json:"a"`
	B string `json:"b"`
	// Unlike is true if the two runs did different work, so that their ratio is no speed-up.
	Unlike bool `json:"unlike"`
}

func (d Difference) String() string {
	return fmt.Sprintf("%s (%s, %s)", d.Key, cmp.Or(d.A, "none"), cmp.Or(d.B, "none"))
}

// differences returns the conditions in which two runs differ, in the order of their kinds and keys.
func differences(a, b *result.Result) []Difference {
	conditionsA := conditionsOf(a)
	conditionsB := conditionsOf(b)
	sawMachineA := conditionsA[architecture].value != ""
	sawMachineB := conditionsB[architecture].value != ""

	// Two engines or workloads each have subjects of their own, and a machine that one run did not see is unknown.
	mayLack := func(subject Subject) bool {
		switch subject.Kind {
		case Setting, Durability:
			return a.Engine.Name != b.Engine.Name
		case Kernel, Hardware:
			return sawMachineA != sawMachineB && subject != architecture
		case Workload:
			return a.Workload != b.Workload
		default:
			return false
		}
	}

	var found []Difference
	for _, subject := range keysOfBoth(conditionsA, conditionsB) {
		inA := conditionsA[subject]
		inB := conditionsB[subject]
		oneSided := inA.value == "" || inB.value == ""
		hidden := subject.Kind == Setting && isHiddenPair(inA.value, inB.value)
		if inA.value == inB.value || hidden || (oneSided && mayLack(subject)) {
			continue
		}
		unlike := inA.definesWork || inB.definesWork
		found = append(found, Difference{Subject: subject, A: inA.value, B: inB.value, Unlike: unlike})
	}
	sortDifferences(found)
	return found
}

// keysOfBoth returns each key of two maps once, in no particular order.
func keysOfBoth[M ~map[K]V, K comparable, V any](a, b M) []K {
	keys := slices.Collect(maps.Keys(a))
	for key := range b {
		if _, inA := a[key]; !inA {
			keys = append(keys, key)
		}
	}
	return keys
}

func sortDifferences(all []Difference) {
	slices.SortStableFunc(all, func(a, b Difference) int {
		byKind := cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind))
		return cmp.Or(byKind, strings.Compare(a.Key, b.Key))
	})
}

// addDifference keeps the first difference of each subject.
func addDifference(all []Difference, next Difference) []Difference {
	if slices.ContainsFunc(all, func(earlier Difference) bool { return earlier.Subject == next.Subject }) {
		return all
	}
	return append(all, next)
}

// describeUnlike lists the differences that mean different work. It returns "" if there are none.
func describeUnlike(all []Difference) string {
	var texts []string
	for _, difference := range all {
		if difference.Unlike {
			texts = append(texts, difference.String())
		}
	}
	return strings.Join(texts, ", ")
}
