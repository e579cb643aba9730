package tpcc

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// inputRange is a row of clause 5.5.1.5, with what a run counted for it.
type inputRange struct {
	name            string
	events, samples int64
	// expected is the mean, and tolerance how far the clause lets it stray.
	expected, tolerance float64
}

// countsLines is true of the number of lines in an order. All other ranges are of shares.
func (in inputRange) countsLines() bool { return in.expected > 1 }

// variance returns the variance of one sample.
func (in inputRange) variance() float64 {
	if in.countsLines() {
		const values = maxLines - minLines + 1 // which are equally likely
		return (values*values - 1) / 12.0
	}
	return in.expected * (1 - in.expected)
}

func (in inputRange) observed() float64 { return float64(in.events) / float64(in.samples) }

func (in inputRange) surprise() float64 {
	if in.countsLines() {
		return float64(in.samples) * math.Pow(in.observed()-in.expected, 2) / (2 * in.variance())
	}
	return surprise(in.observed(), in.expected, float64(in.samples))
}

// hasTooFewSamples reports whether chance alone could well leave the range.
func (in inputRange) hasTooFewSamples() bool {
	return in.tolerance < 3*math.Sqrt(in.variance()/float64(in.samples))
}

func (in inputRange) format(mean float64) string {
	if in.countsLines() {
		return fmt.Sprintf("%.2f", mean)
	}
	return fmt.Sprintf("%.2f%%", 100*mean)
}

// inputRanges returns the ranges for which the run has any samples.
func inputRanges(r *result.Result) []inputRange {
	orders := figuresOf(r, typeNewOrder)
	payments := figuresOf(r, typePayment).Completed
	statuses := figuresOf(r, typeOrderStatus).Completed
	lines := counterOf(r, countLines)

	var ranges []inputRange
	add := func(name string, events, samples int64, expected, tolerance float64) {
		ranges = append(ranges,
			inputRange{name: name, events: events, samples: samples, expected: expected, tolerance: tolerance})
	}
	add("rollbacks", orders.RolledBack, orders.Completed, 0.01, 0.001)
	add("lines an order", lines, orders.Completed, 10, 0.5)
	add("Payments by name", counterOf(r, countPaymentsByName), payments, 0.6, 0.03)
	add("Order-Statuses by name", counterOf(r, countStatusesByName), statuses, 0.6, 0.03)
	if r.Settings.Warehouses > 1 {
		add("remote lines", counterOf(r, countRemoteLines), lines, 0.01, 0.0005)
		add("remote Payments", counterOf(r, countRemotePayments), payments, 0.15, 0.01)
	}
	return slices.DeleteFunc(ranges, func(in inputRange) bool { return in.samples == 0 })
}

func auditInputs(findings *finding.List, r *result.Result) {
	var within, tooFew []string
	for _, in := range inputRanges(r) {
		seen := in.name + " " + in.format(in.observed())
		isOutside := math.Abs(in.observed()-in.expected) > in.tolerance+1e-12
		outside := fmt.Sprintf("%s of %d is outside the %s to %s of clause 5.5.1.5",
			seen, in.samples, in.format(in.expected-in.tolerance), in.format(in.expected+in.tolerance))

		switch {
		case isOutside && in.surprise() > provenSurprise:
			findings.Addf(result.TopicInputs, finding.Error, "%s, and too far for chance", outside)
		case in.hasTooFewSamples():
			tooFew = append(tooFew, seen)
		case isOutside:
			findings.Addf(result.TopicInputs, finding.Warning,
				"%s, which chance can explain; a longer run settles it", outside)
		default:
			within = append(within, seen)
		}
	}

	if len(within) > 0 {
		findings.Addf(result.TopicInputs, finding.Note,
			"within the ranges of clause 5.5.1.5: %s", strings.Join(within, ", "))
	}
	if len(tooFew) > 0 {
		findings.Addf(result.TopicInputs, finding.Note,
			"too few samples to judge by clause 5.5.1.5: %s", strings.Join(tooFew, ", "))
	}
}
