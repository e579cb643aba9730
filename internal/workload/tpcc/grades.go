package tpcc

import (
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/result"
)

// mostNOPM is the most New-Orders a minute that clause 4.1.3 allows a warehouse.
const mostNOPM = 12.86

// responseLimits is the limits of clause 5.2.5.3 on the 90th percentiles, in milliseconds.
var responseLimits = [typeCount]float64{5000, 5000, 5000, 5000, 20_000}

// completionLimit is the limit of clause 2.7.2.2 on the 90th percentile of a queued Delivery, in milliseconds.
const completionLimit = 80_000

const (
	// If over a tenth of all times are above a limit, samplesToJudge are all below it less than one time in twenty.
	samplesToJudge = 29
	// If under a tenth are above it, the median of samplesToFail is above it less than one time in a hundred.
	samplesToFail = 5
)

// Grade judges a paced run by the specification's rules on throughput and response times.
// It returns nil for any other run.
func Grade(r *result.Result) *result.Grades {
	if r.Settings.Pacing == nil || r.Pacing == nil || r.Window.Seconds == 0 || len(r.Settings.Mix) != typeCount {
		return nil
	}

	grades := &result.Grades{Efficiency: gradeEfficiency(r), Limits: gradeTimeLimits(r), Queue: gradeQueue(r)}
	grades.Grade = grades.Queue
	if grades.Efficiency != nil {
		grades.Grade = grades.Grade.And(grades.Efficiency.Grade)
	}
	for _, limit := range grades.Limits {
		grades.Grade = grades.Grade.And(limit.Grade)
	}
	return grades
}

func gradeTimeLimits(r *result.Result) []result.TimeLimit {
	var limits []result.TimeLimit
	for i, name := range typeNames {
		if r.Settings.Mix[i] == 0 {
			continue
		}
		figures := figuresOf(r, i)
		limits = append(limits, gradeTimes(name, figures.Timed(), &figures.Latency, responseLimits[i]))
		if i == typeDelivery {
			samples := figures.Completed + figures.OverdueCompletions
			limits = append(limits, gradeTimes(result.DeliveryCompletion, samples, figures.Completion, completionLimit))
		}
	}
	return limits
}

func gradeTimes(name string, samples int64, times *result.Percentiles, limit float64) result.TimeLimit {
	graded := result.TimeLimit{Name: name, Samples: samples, Limit: limit, Grade: result.TooFew}
	if times == nil {
		return graded
	}

	graded.P90 = times.P90
	switch {
	case samples >= samplesToJudge && times.P90 < limit:
		graded.Grade = result.Pass
	case samples >= samplesToJudge, samples >= samplesToFail && times.P50 >= limit:
		graded.Grade = result.Fail
	}
	return graded
}

// gradeQueue looks at the backlog of Deliveries, since their percentile has only the ones that got through.
func gradeQueue(r *result.Result) result.Grade {
	const underWayByChance = 10
	queue := r.Pacing.Deliveries
	completed := figuresOf(r, typeDelivery).Completed
	completedWithinLimit := float64(completed) / r.Window.Seconds * completionLimit / 1000

	isGrowing := queue.BacklogEnd-queue.BacklogStart > max(underWayByChance, completed/10)
	isLong := float64(queue.BacklogEnd) > max(underWayByChance, completedWithinLimit)
	if isGrowing || isLong {
		return result.Fail
	}
	return result.Pass
}

// gradeEfficiency returns nil if the run has no ceiling, for want of New-Orders or of any keying and think time.
func gradeEfficiency(r *result.Result) *result.Efficiency {
	settings := r.Settings
	ordersPerTerminal := 60 * settings.Mix[typeNewOrder] / 100 / meanCycle(settings.Pacing, settings.Mix)
	attainable := float64(settings.Terminals) * ordersPerTerminal
	hasCeiling := attainable > 0 && !math.IsInf(attainable, 0)
	if !hasCeiling || r.Throughput.NOPM == nil {
		return nil
	}

	ceiling := ceilingOf(settings, attainable)
	efficiency := &result.Efficiency{
		Percent:    100 * *r.Throughput.NOPM / ceiling,
		Ceiling:    ceiling,
		Attainable: min(100*attainable/ceiling, 100),
		Floor:      result.EfficiencyFloor,
		// This is two standard errors of a Poisson count. Keying times are constant, so the true count varies less.
		Margin: 200 / math.Sqrt(ceiling*r.Window.Seconds/60),
	}
	efficiency.Grade = efficiency.Against(efficiency.Floor)
	return efficiency
}

// ceilingOf returns the specification's ceiling in NOPM, scaled by the terminals and their times. That ceiling belongs
// to the mix 45,43,4,4,4. A mix that is not just below it has what it can attain as its ceiling.
func ceilingOf(settings result.Settings, attainable float64) float64 {
	richest := Mix{45, 43, 4, 4, 4}.Percentages()
	specified := SpecifiedPacing()
	specifiedCeiling := mostNOPM * float64(settings.Terminals) / districtsPerWarehouse
	ceiling := specifiedCeiling * meanCycle(&specified, richest) / meanCycle(settings.Pacing, richest)

	if !slices.Equal(settings.Mix, richest) && (attainable > ceiling || attainable < 0.97*ceiling) {
		return attainable
	}
	return ceiling
}
