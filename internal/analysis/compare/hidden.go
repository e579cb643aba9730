package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
)

// noteHidden names the settings and variables in which the points may differ without any result showing it.
func noteHidden(findings *finding.List, points []*Point) {
	hidden := map[string]bool{}
	for _, point := range withRuns(points) {
		engine := point.Example().Engine
		for _, values := range []map[string]string{engine.Settings, engine.Placement} {
			for key, value := range values {
				if db.IsHidden(value) {
					hidden[key] = true
				}
			}
		}
	}

	if len(hidden) > 0 {
		names := strings.Join(slices.Sorted(maps.Keys(hidden)), ", ")
		findings.Addf(TopicEvidence, finding.Note,
			"results do not store these values, so the sides may differ in them: %s", names)
	}
}
