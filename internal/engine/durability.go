package engine

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

// durabilityJudge collects the reasons why a commit might not survive a power cut.
type durabilityJudge struct {
	settings map[string]string
	losses   []string // commits can be lost
	doubts   []string // it depends on the storage
}

func (j *durabilityJudge) is(name string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(j.settings[name]))
}

func (j *durabilityJudge) lossIf(name string, values ...string) {
	if j.is(name, values...) {
		j.losses = append(j.losses, name+" = "+j.settings[name])
	}
}

func (j *durabilityJudge) doubtIf(name string, values ...string) {
	if j.is(name, values...) {
		j.doubts = append(j.doubts, name+" = "+j.settings[name]+", which is safe only on some storage")
	}
}

// verdict never says durable unless the server showed the settings that it needs to.
func (j *durabilityJudge) verdict(needed ...string) result.Durability {
	for _, name := range needed {
		if j.settings[name] == "" {
			j.doubts = append(j.doubts, "the server does not show "+name)
		}
	}
	durability := result.Durability{Settings: j.settings, Reasons: slices.Concat(j.losses, j.doubts)}
	if len(j.losses) > 0 || len(j.doubts) == 0 {
		durability.Durable = new(len(j.losses) == 0)
	}
	return durability
}
