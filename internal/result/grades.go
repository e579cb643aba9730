package result

// Grade is how a paced run did by a rule of the specification.
type Grade string

// The grades.
const (
	Pass   Grade = "pass"
	Fail   Grade = "fail"
	TooFew Grade = "too_few_samples"
)

// And returns the grade of two rules together.
func (g Grade) And(other Grade) Grade {
	if g == Pass || other == Fail {
		return other
	}
	return g
}

// Grades judges a paced run by the specification's rules. A run that fails them is still valid: its number is true.
type Grades struct {
	// Grade sums up all rules.
	Grade Grade `json:"grade"`
	// Efficiency is null if there is no ceiling, for want of New-Orders in the mix or of any keying and think time.
	Efficiency *Efficiency `json:"efficiency"`
	Limits     []TimeLimit `json:"limits"`
	// Queue fails if Deliveries fell ever further behind, so that their times were still rising.
	Queue Grade `json:"delivery_queue"`
}

// PacingRules names the rules that Grades go by.
const PacingRules = "TPC-C's limits"

// EfficiencyFloor is the least efficiency that passes, in percent. Clause 4.1.3 of TPC-C allows a warehouse from 9 to
// 12.86 New-Orders a minute.
const EfficiencyFloor = 100 * 9 / 12.86

// Efficiency is NOPM against what the terminals could enter if every answer took no time.
type Efficiency struct {
	Percent float64 `json:"percent"`
	// Margin is how many points chance may have added or taken away.
	Margin  float64 `json:"margin"`
	Ceiling float64 `json:"ceiling_nopm"`
	// Attainable is the percentage that the run's own mix gives with such answers.
	Attainable float64 `json:"attainable_percent"`
	Floor      float64 `json:"floor_percent"`
	Grade      Grade   `json:"grade"`
}

// Against grades the efficiency by a floor, in percent.
func (e *Efficiency) Against(floor float64) Grade {
	switch {
	case e.Percent-e.Margin >= floor:
		return Pass
	case e.Percent+e.Margin < floor:
		return Fail
	case e.Margin > closeEnough:
		return TooFew
	case e.Percent >= floor:
		return Pass
	default:
		return Fail
	}
}

// closeEnough is the margin within which an efficiency is taken as it stands.
const closeEnough = 5

// TimeLimit is a limit on the 90th percentile of a time.
type TimeLimit struct {
	// Name is a transaction type for its response time, or DeliveryCompletion.
	Name    string  `json:"name"`
	Samples int64   `json:"samples"`
	P90     float64 `json:"p90_ms"`
	Limit   float64 `json:"limit_ms"`
	Grade   Grade   `json:"grade"`
}

// DeliveryCompletion names the time from when a Delivery was due until its work was committed.
const DeliveryCompletion = "delivery_completion"
