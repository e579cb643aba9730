package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
)

// noteHidden names the settings and variables in which the points may differ without any result showing it.
func noteHidden(f *finding.List, points []*Point) {
	hidden := map[string]bool{}
	for _, p := range points {
		r := p.Example()
		if r == nil {
			continue
		}
		for _, values := range []map[string]string{r.Engine.Settings, r.Engine.Placement} {
			for key, value := range values {
				if db.IsHidden(value) {
					hidden[key] = true
				}
			}
		}
	}
	if len(hidden) > 0 {
		names := strings.Join(slices.Sorted(maps.Keys(hidden)), ", ")
		f.Addf(TopicEvidence, finding.Note, "results do not store these values, so the sides may differ in them: %s", names)
	}
}
