package page

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func TestASweepsPageHasItsCurvesAndKeepsTextAsText(t *testing.T) {
	const evil = resulttest.Hostile
	s := &compare.Sweep{Metric: compare.NOPM, Plan: record.Plan{Options: record.Values{"set.a": evil}}, Findings: finding.List{{Severity: finding.Warning, Message: evil}},
		Curves: []compare.Curve{{Name: evil, Key: "terminals", Knee: new(2.0)}}, Comparisons: []compare.Comparison{{A: evil, B: evil, Ratio: 2, Waits: []compare.Shift{{Name: evil, B: 1}}}}}
	for i, throughput := range []float64{100, 200, 205} {
		p := &compare.Point{Name: evil, Samples: []float64{throughput}, Throughput: throughput, P99: float64(i + 1), Bounds: compare.Bounds{Low: new(throughput - 9), High: new(throughput + 9)}}
		s.Points, s.Curves[0].Steps = append(s.Points, p), append(s.Curves[0].Steps, compare.Step{At: float64(int(1) << i), Point: p})
	}
	var page strings.Builder
	if err := Sweep(&page, s); err != nil || strings.Contains(page.String(), "<x-evil") {
		t.Fatalf("it failed with %v, or the text became markup", err)
	}
	shows(t, page.String(), "|knee|", "Throughput against latency", "196 to 214", evil)
	b := newBrowser(t)
	b.open(t, page.String())
	if wide := evaluate[[]string](t, b, protruding); len(wide) > 0 || len(b.complaints) > 0 {
		t.Errorf("%q is too wide, or the console has %q", wide, b.complaints)
	}
}
