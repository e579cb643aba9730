package tpcc

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// provenSurprise is how unlikely a deviation has to be, as -ln(probability), before it is called a fault and not
// chance. At one in ten million, a lifetime of correct runs sees no false alarm.
const provenSurprise = 16.1

// surprise returns Chernoff's bound on -ln of the chance that draws of an expected probability give a share as far off
// as the observed one. Unlike a count of standard deviations, it holds for small samples too.
func surprise(observed, expected, draws float64) float64 {
	term := func(q, p float64) float64 {
		if q <= 0 {
			return 0
		}
		return q * math.Log(q/p)
	}
	return draws * (term(observed, expected) + term(1-observed, 1-expected))
}

// minimumShares is clause 5.2.3, in percent.
var minimumShares = [typeCount]float64{0, 43, 4, 4, 4}

func auditMix(findings *finding.List, r *result.Result) {
	all := float64(r.Total().Completed)
	var shares, belowMinimum, notAsDealt []string
	for i, name := range typeNames {
		completed := float64(figuresOf(r, i).Completed)
		dealt := r.Settings.Mix[i] / 100
		share := fmt.Sprintf("%.2f", 100*completed/all)
		shares = append(shares, share)

		if 100*completed < minimumShares[i]*all {
			belowMinimum = append(belowMinimum, fmt.Sprintf("%s is below %g%%", name, minimumShares[i]))
		}
		if isProvablyOff(r, completed, dealt) {
			notAsDealt = append(notAsDealt, fmt.Sprintf("%s is %s%% where %.4g%% was dealt", name, share, 100*dealt))
		}
	}

	mix := strings.Join(shares, " / ")
	shortfall := strings.Join(belowMinimum, ", ")
	isChosen := !slices.Equal(r.Settings.Mix, DefaultMix().Percentages())
	switch {
	case len(notAsDealt) > 0:
		findings.Addf(result.TopicMix, finding.Error,
			"the transactions that completed are not the mix that was asked for: %s", strings.Join(notAsDealt, ", "))
	case hasSurplusOrders(r):
		findings.Addf(result.TopicMix, finding.Warning,
			"the mix came out as %s, so NOPM is higher than the server would sustain:"+
				" most paced terminals begin with a New-Order, and these waited too long to go on to much else;"+
				" warm up and measure for several times their response time", mix)
	case isChosen && shortfall != "":
		findings.Addf(result.TopicMix, finding.Warning,
			"the chosen mix came out as %s, where %s (clause 5.2.3); compare only with runs of the same mix",
			mix, shortfall)
	case isChosen:
		findings.Addf(result.TopicMix, finding.Warning,
			"the chosen mix came out as %s, which meets clause 5.2.3; compare only with runs of the same mix", mix)
	case shortfall != "":
		findings.Addf(result.TopicMix, finding.Note,
			"too few samples to show the minimums of clause 5.2.3: in %s, %s by chance", mix, shortfall)
	default:
		findings.Addf(result.TopicMix, finding.Note, "the mix of %s meets the minimums of clause 5.2.3", mix)
	}
}

// isProvablyOff reports whether the completed transactions of a type are too far from the share that was dealt.
func isProvablyOff(r *result.Result, completed, dealt float64) bool {
	// Each edge of the window cuts off a transaction of each terminal, and more often a slow one.
	slack := float64(2 * r.Settings.Sessions())
	if r.Pacing != nil { // It also cuts off the transactions that are waiting for a connection.
		slack += float64(r.Pacing.Deliveries.BacklogPeak + r.Pace.BacklogPeak)
	}

	all := float64(r.Total().Completed)
	nearest := min(max(dealt*all, completed-slack), completed+slack)
	return surprise(nearest/all, dealt, all) > provenSurprise
}

// hasSurplusOrders reports whether a backlog of paced terminals has left more New-Orders in the window than chance
// would, by three standard deviations. New-Orders take longest to key in, so at any moment about 62% of the terminals
// have one coming next.
func hasSurplusOrders(r *result.Result) bool {
	all := float64(r.Total().Completed)
	dealt := r.Settings.Mix[typeNewOrder] / 100
	surplus := float64(figuresOf(r, typeNewOrder).Completed) - dealt*all
	deviation := math.Sqrt(all * dealt * (1 - dealt))
	return r.Pacing != nil && float64(r.Pace.BacklogPeak) >= surplus && surplus > 3*deviation+1
}
