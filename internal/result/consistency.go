package result

import (
	"fmt"
	"slices"
	"strings"
)

// MaxExamples is how many violations a Condition shows, and bounds any list of lost orders.
const MaxExamples = 5

// Consistency is the outcome of a check of the data.
type Consistency struct {
	Conditions []Condition `json:"conditions"`
	Unfinished bool        `json:"unfinished,omitempty"` // the user stopped the check
	Error      string      `json:"error,omitempty"`      // why it could not be made
}

// Condition is one consistency condition.
type Condition struct {
	Number int    `json:"number"`
	Rule   string `json:"rule"`
	Holds  bool   `json:"holds"`
	// Violations is how many rows break it. If Truncated is true there are more.
	Violations int      `json:"violations"`
	Truncated  bool     `json:"truncated,omitempty"`
	Examples   []string `json:"examples,omitempty"`
}

// Listed returns the examples, and after them how many more there are.
func (c Condition) Listed() []string {
	more := c.Violations - len(c.Examples)
	switch {
	case c.Truncated:
		return append(slices.Clone(c.Examples), fmt.Sprintf("and over %d more", more))
	case more > 0:
		return append(slices.Clone(c.Examples), fmt.Sprintf("and %d more", more))
	default:
		return c.Examples
	}
}

// Add adds what the same condition showed on another part of the data.
func (c *Condition) Add(other Condition) {
	c.Holds = c.Holds && other.Holds
	c.Truncated = c.Truncated || other.Truncated
	c.Violations += other.Violations
	c.Examples = addExamples(c.Examples, other.Examples)
}

// addExamples appends further examples, up to MaxExamples in all.
func addExamples(examples, more []string) []string {
	free := max(MaxExamples-len(examples), 0)
	return append(examples, more[:min(len(more), free)]...)
}

// JoinExamples lists examples in a sentence, and says so if there may be more than are kept.
func JoinExamples(examples []string) string {
	list := strings.Join(examples, "; ")
	if len(examples) >= MaxExamples {
		return "among them " + list
	}
	return list
}
