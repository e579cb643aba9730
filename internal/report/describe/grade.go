package describe

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Grade puts the grade of a paced run into words. It is empty for a run without one.
func Grade(grade result.Grade) string {
	switch grade {
	case result.Pass:
		return "pass"
	case result.Fail:
		return "FAIL"
	case result.TooFew:
		return "too few samples"
	default:
		return ""
	}
}

// TrialGrade gives a paced trial's efficiency and grade, and names the rules that it missed.
func TrialGrade(trial record.Trial) string {
	text := Grade(trial.Grade)
	if trial.Efficiency > 0 {
		text = fmt.Sprintf("%.1f%% efficiency, %s", trial.Efficiency, text)
	}
	if len(trial.Missed) > 0 {
		text += " by " + strings.Join(trial.Missed, ", ")
	}
	return text
}
