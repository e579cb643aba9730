package inspect

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

// DurabilityJudge collects the reasons why a commit might not survive a power cut.
type DurabilityJudge struct {
	Settings map[string]string

	losses []string // commits can be lost
	doubts []string // it depends on the storage, or on something unknown
}

// Is reports whether a setting has one of the values, which are in lower case.
func (j *DurabilityJudge) Is(name string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(j.Settings[name]))
}

// Loss records a reason why commits can be lost.
func (j *DurabilityJudge) Loss(reason string) { j.losses = append(j.losses, reason) }

// Doubt records a reason why dbdyno cannot tell whether commits can be lost.
func (j *DurabilityJudge) Doubt(reason string) { j.doubts = append(j.doubts, reason) }

// LossIf records a loss if a setting has one of the values.
func (j *DurabilityJudge) LossIf(name string, values ...string) {
	if j.Is(name, values...) {
		j.Loss(name + " = " + j.Settings[name])
	}
}

// DoubtIf records a doubt about the storage if a setting has one of the values.
func (j *DurabilityJudge) DoubtIf(name string, values ...string) {
	if j.Is(name, values...) {
		j.Doubt(name + " = " + j.Settings[name] + ", which is safe only on some storage")
	}
}

// Verdict returns the judgement. It never says durable unless the server showed the needed settings.
func (j *DurabilityJudge) Verdict(needed ...string) result.Durability {
	for _, name := range needed {
		if j.Settings[name] == "" {
			j.Doubt("the server does not show " + name)
		}
	}
	durability := result.Durability{Settings: j.Settings, Reasons: slices.Concat(j.losses, j.doubts)}
	switch {
	case len(j.losses) > 0:
		durability.Durable = new(false)
	case len(j.doubts) == 0:
		durability.Durable = new(true)
	}
	return durability
}
