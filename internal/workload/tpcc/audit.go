package tpcc

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// proof is how unlikely a deviation has to be, as -ln(probability), before it is called a fault and not
// chance. At one in ten million, a lifetime of correct runs sees no false alarm.
const proof = 16.1

// Audit compares what the window of a run held with what the specification asks for.
func Audit(r *result.Result) finding.List {
	var findings finding.List
	if r.Total().Completed > 0 && len(r.Settings.Mix) == typeCount {
		auditMix(&findings, r)
		auditInputs(&findings, r)
	}
	deliveries, skipped := r.Transactions[typeNames[typeDelivery]].Completed, r.Counters[counterNames[countSkippingDeliveries]]
	delivered := r.Counters[counterNames[countOrdersDelivered]]
	const fewestJudged = 100
	if skipped >= fewestJudged && 2*delivered < districtsPerWarehouse*deliveries {
		findings.Addf(result.TopicDeliveries, finding.Error, "%d Deliveries found only %d of their %d orders, which is far less work;"+
			" give New-Order over ten times the weight of Delivery, and load again",
			deliveries, delivered, districtsPerWarehouse*deliveries)
	} else if skipped > max(1, deliveries/100) {
		findings.Addf(result.TopicDeliveries, finding.Warning, "%d of %d Deliveries found a district with no order, over the 1%% of"+
			" clause 5.5.1.6, and so did less work; give New-Order over ten times the weight of Delivery, and load again", skipped, deliveries)
	}
	switch s, homes := r.WholeSettings(), r.Settings.Warehouses*max(r.Settings.Tables, 1); {
	case s.Pacing != nil && s.LastHome > 0:
		findings.Addf(result.TopicWarehouses, finding.Note, "the terminals were at warehouses %d to %d of %d", s.FirstHome, s.LastHome, s.Warehouses)
	case s.Home == string(FixedHome) && s.Terminals < homes:
		findings.Addf(result.TopicWarehouses, finding.Warning, "only %d of %d warehouses were the home of a terminal, so most work fell on a part"+
			" of the data; use more terminals, or --home random", s.Terminals, homes)
	case s.Warehouses < r.Data.Warehouses:
		findings.Addf(result.TopicWarehouses, finding.Note, "the run used %d of the %d warehouses that are loaded", s.Warehouses, r.Data.Warehouses)
	}
	return findings
}

// minimumShares is clause 5.2.3, in percent.
var minimumShares = [typeCount]float64{0, 43, 4, 4, 4}

func auditMix(findings *finding.List, r *result.Result) {
	all := float64(r.Total().Completed)
	var observed, below, off []string
	for i, name := range typeNames {
		completed, asked := float64(r.Transactions[name].Completed), r.Settings.Mix[i]/100
		share := fmt.Sprintf("%.2f", 100*completed/all)
		observed = append(observed, share)
		if 100*completed < minimumShares[i]*all {
			below = append(below, fmt.Sprintf("%s is below %g%%", name, minimumShares[i]))
		}
		// Each edge of the window cuts off a transaction of each terminal, and more often a slow one.
		slack := float64(2 * r.Settings.Sessions())
		if r.Pacing != nil { // and those that are waiting for a connection
			slack += float64(r.Pacing.Deliveries.BacklogPeak + r.Pace.BacklogPeak)
		}
		if nearest := min(max(asked*all, completed-slack), completed+slack); surprise(nearest/all, asked, all) > proof {
			off = append(off, fmt.Sprintf("%s is %s%% where %.4g%% was dealt", name, share, 100*asked))
		}
	}
	mix, shortfall := strings.Join(observed, " / "), strings.Join(below, ", ")
	switch chosen := !slices.Equal(r.Settings.Mix, DefaultMix().Percentages()); {
	case len(off) > 0:
		findings.Addf(result.TopicMix, finding.Error, "the transactions that completed are not the mix that was asked for: %s", strings.Join(off, ", "))
	case richInOrders(r):
		findings.Addf(result.TopicMix, finding.Warning, "the mix came out as %s, so NOPM is higher than the server would sustain: most paced terminals begin with a"+
			" New-Order, and these waited too long to go on to much else; warm up and measure for several times their response time", mix)
	case chosen && len(below) > 0:
		findings.Addf(result.TopicMix, finding.Warning, "the chosen mix came out as %s, where %s (clause 5.2.3); compare only with runs of the same mix", mix, shortfall)
	case chosen:
		findings.Addf(result.TopicMix, finding.Warning, "the chosen mix came out as %s, which meets clause 5.2.3; compare only with runs of the same mix", mix)
	case len(below) > 0:
		findings.Addf(result.TopicMix, finding.Note, "too few samples to show the minimums of clause 5.2.3: in %s, %s by chance", mix, shortfall)
	default:
		findings.Addf(result.TopicMix, finding.Note, "the mix of %s meets the minimums of clause 5.2.3", mix)
	}
}

// richInOrders is true if a backlog of paced terminals has left more New-Orders in the window than chance would, by three
// standard deviations. They take longest to key in, so at any moment about 62% of the terminals have one coming next.
func richInOrders(r *result.Result) bool {
	all, asked := float64(r.Total().Completed), r.Settings.Mix[typeNewOrder]/100
	excess := float64(r.Transactions[typeNames[typeNewOrder]].Completed) - asked*all
	return r.Pacing != nil && float64(r.Pace.BacklogPeak) >= excess && excess > 3*math.Sqrt(all*asked*(1-asked))+1
}

// surprise is Chernoff's bound on -ln of the chance that n draws of probability p give a share as far off as q.
// Unlike a count of standard deviations, it holds for small samples too.
func surprise(q, p, n float64) float64 {
	part := func(q, p float64) float64 {
		if q <= 0 {
			return 0
		}
		return q * math.Log(q/p)
	}
	return n * (part(q, p) + part(1-q, 1-p))
}

// inputRange is a row of clause 5.5.1.5.
type inputRange struct {
	name               string
	events, samples    int64
	expected, distance float64 // the mean, and how far the clause lets it stray
}

// variance is that of one sample. Lines are uniform over 11 values, and the others are shares.
func (in inputRange) variance() float64 {
	if in.expected > 1 {
		const values = maxLines - minLines + 1
		return (values*values - 1) / 12.0
	}
	return in.expected * (1 - in.expected)
}

func (in inputRange) observed() float64 { return float64(in.events) / float64(in.samples) }

func (in inputRange) surprise() float64 {
	if in.expected > 1 {
		return float64(in.samples) * math.Pow(in.observed()-in.expected, 2) / (2 * in.variance())
	}
	return surprise(in.observed(), in.expected, float64(in.samples))
}

func (in inputRange) format(mean float64) string {
	if in.expected > 1 {
		return fmt.Sprintf("%.2f", mean)
	}
	return fmt.Sprintf("%.2f%%", 100*mean)
}

func inputRanges(r *result.Result) []inputRange {
	counter := func(index int) int64 { return r.Counters[counterNames[index]] }
	orders, payments := r.Transactions[typeNames[typeNewOrder]], r.Transactions[typeNames[typePayment]].Completed
	ranges := []inputRange{
		{"rollbacks", orders.RolledBack, orders.Completed, 0.01, 0.001},
		{"lines an order", counter(countLines), orders.Completed, 10, 0.5},
		{"Payments by name", counter(countPaymentsByName), payments, 0.6, 0.03},
		{"Order-Statuses by name", counter(countStatusesByName), r.Transactions[typeNames[typeOrderStatus]].Completed, 0.6, 0.03},
	}
	if r.Settings.Warehouses > 1 {
		ranges = append(ranges,
			inputRange{"remote lines", counter(countRemoteLines), counter(countLines), 0.01, 0.0005},
			inputRange{"remote Payments", counter(countRemotePayments), payments, 0.15, 0.01})
	}
	return slices.DeleteFunc(ranges, func(in inputRange) bool { return in.samples == 0 })
}

func auditInputs(findings *finding.List, r *result.Result) {
	var within, few []string
	for _, in := range inputRanges(r) {
		seen := in.name + " " + in.format(in.observed())
		outside := math.Abs(in.observed()-in.expected) > in.distance+1e-12
		limits := fmt.Sprintf("%s of %d is outside the %s to %s of clause 5.5.1.5", seen, in.samples,
			in.format(in.expected-in.distance), in.format(in.expected+in.distance))
		switch {
		case outside && in.surprise() > proof:
			findings.Addf(result.TopicInputs, finding.Error, "%s, and too far for chance", limits)
		case in.distance < 3*math.Sqrt(in.variance()/float64(in.samples)):
			few = append(few, seen)
		case outside:
			findings.Addf(result.TopicInputs, finding.Warning, "%s, which chance can explain; a longer run settles it", limits)
		default:
			within = append(within, seen)
		}
	}
	if len(within) > 0 {
		findings.Addf(result.TopicInputs, finding.Note, "within the ranges of clause 5.5.1.5: %s", strings.Join(within, ", "))
	}
	if len(few) > 0 {
		findings.Addf(result.TopicInputs, finding.Note, "too few samples to judge by clause 5.5.1.5: %s", strings.Join(few, ", "))
	}
}
