package compare

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// gateMargin is how far below a gate's ratio the interval of a comparison that passes may reach, as a share of that ratio.
// Without a margin, three runs a side with 3% of noise would mostly fail a gate of 0.95 although nothing was lost.
const gateMargin = 0.8

// Gate is the outcome of --fail-below.
type Gate struct {
	Ratio  float64 `json:"fail_below"`
	Passed bool    `json:"passed"`
}

// Gate adds an error for each comparison that is below a ratio, and for each reason why the sides cannot be judged.
func (r *Report) Gate(ratio float64) {
	for _, side := range []*Side{r.A, r.B} {
		r.gateSide(side)
	}
	if len(r.unmatched) > 0 {
		r.cannotJudge("these points have no match on the other side: %s; name one point of each side as SWEEP#POINT",
			names(r.unmatched))
	}
	for i, c := range r.Comparisons {
		if r.gatePair(r.compared[i][0], r.compared[i][1]) {
			r.gateRatio(c, ratio)
		}
	}
	verdict := result.VerdictOf(r.Findings)
	r.Findings = verdict.Findings
	r.Gated = &Gate{Ratio: ratio, Passed: verdict.Valid}
}

func (r *Report) cannotJudge(format string, args ...any) {
	found := finding.List{}
	found.Addf(TopicRegression, finding.Error, "--fail-below cannot judge: "+format, args...)
	if !slices.Contains(r.Findings, found[0]) {
		r.Findings = append(r.Findings, found[0])
	}
}

// gateSide refuses a side with runs that are missing, since those may be the ones that would have shown the loss.
func (r *Report) gateSide(side *Side) {
	if side.unfinished {
		r.cannotJudge("%s has not ended; finish it with --resume", side.Path)
	}
	var valid, leftOut int
	for _, p := range side.Points {
		valid += len(p.runs)
		leftOut += p.LeftOut
	}
	if leftOut > 0 {
		r.cannotJudge("%d of the %d runs of %s are not valid, and may hide a loss; mend the cause and measure again",
			leftOut, valid+leftOut, side.Path)
	}
}

// gatePair reports whether the ratio of two points says anything about a loss.
func (r *Report) gatePair(a, b *Point) (judgeable bool) {
	judgeable = true
	pair := b.Name + " against " + a.Name
	if a.Name == b.Name {
		pair = a.Name
	}
	if min(len(a.runs), len(b.runs)) < stats.MinRuns {
		r.cannotJudge("too few runs for %s: A has %d and B has %d, and it takes %d a side",
			pair, len(a.runs), len(b.runs), stats.MinRuns)
		judgeable = false
	}
	if shareARun(a, b) {
		r.cannotJudge("the same run is on both sides of %s", pair)
		judgeable = false
	}
	if shared := a.sharedRuns() + b.sharedRuns(); shared > 0 {
		r.cannotJudge("other sessions worked on the database during %d of the runs of %s; measure while it is idle", shared, pair)
		judgeable = false
	}
	var unlike []string
	for _, d := range differences(a.Example(), b.Example()) {
		if d.Unlike {
			unlike = append(unlike, d.String())
		}
	}
	if len(unlike) > 0 {
		r.cannotJudge("the two did unlike work: they differ in %s", strings.Join(unlike, ", "))
		judgeable = false
	}
	return judgeable
}

func (r *Report) gateRatio(c Comparison, ratio float64) {
	const loss = "%s has %.3f of the throughput of %s, which is below %g"
	switch {
	case c.Low == nil || c.High == nil:
		r.cannotJudge("a run of %s or %s completed nothing", c.A, c.B)
	case *c.High < ratio || (c.Ratio < ratio && *c.High < 1):
		r.Findings.Addf(TopicRegression, finding.Error, loss+" and not by chance", c.B, c.Ratio, c.A, ratio)
	case c.Ratio < ratio:
		r.Findings.Addf(TopicRegression, finding.Error, loss+"; the runs are too noisy to rule out chance, so add more if you doubt it",
			c.B, c.Ratio, c.A, ratio)
	case *c.Low < gateMargin*ratio:
		r.cannotJudge("the runs are too noisy: %s may have anything from %.3f to %.3f of the throughput of %s, "+
			"and the interval has to stay above %.3g; add runs, or make them longer",
			c.B, *c.Low, *c.High, c.A, gateMargin*ratio)
	}
}

// sharedRuns counts the runs that shared the database with other sessions, so that their throughput is not the database's.
func (p *Point) sharedRuns() (n int) {
	isShared := func(f finding.Finding) bool { return f.ID == result.TopicOtherSessions && f.Severity != finding.Note }
	for _, r := range p.runs {
		if slices.ContainsFunc(r.Verdict.Findings, isShared) {
			n++
		}
	}
	return n
}

func shareARun(a, b *Point) bool {
	return slices.ContainsFunc(a.runs, func(x run) bool { return slices.ContainsFunc(b.runs, x.is) })
}
