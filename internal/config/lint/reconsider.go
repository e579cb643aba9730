package lint

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

// fault is an error on a line. All the reasons for which a server would not take the line are one, with TopicRefused.
type fault struct {
	line  lineID
	topic finding.Topic
}

func refusalOf(line *Line) fault { return fault{line: line.id(), topic: TopicRefused} }

func faultOf(found finding.Finding) fault {
	if rejectsLine(found) {
		return fault{line: lineIDOf(found), topic: TopicRefused}
	}
	return fault{line: lineIDOf(found), topic: found.ID}
}

// rejectsLine reports whether a finding says that the server lacks a line's key or does not take its value.
func rejectsLine(found finding.Finding) bool {
	topics := []finding.Topic{TopicUnknown, TopicRemoved, TopicMisspelt, TopicValue, TopicRange, TopicRefused}
	return slices.Contains(topics, found.ID)
}

type faultSet map[fault]bool

func (s faultSet) isSubsetOf(whole faultSet) bool {
	for f := range s {
		if !whole[f] {
			return false
		}
	}
	return true
}

func (c *Checker) faults() faultSet {
	faults := faultSet{}
	for _, found := range c.findings.Errors() {
		faults[faultOf(found)] = true
	}
	return faults
}

// reconsider keeps a guess at the product or version from causing errors. If another guess fits the file better, the
// errors that it does not share become warnings. If that guess has errors of its own, or is installed, reconsider
// returns a Checker for it instead.
func (c *Checker) reconsider(ctx context.Context) *Checker {
	own := c.faults()
	if len(c.candidates) == 0 || len(own) == 0 {
		return c
	}
	better, remaining := c.betterGuess(own)
	if better == nil {
		return c
	}

	other := c.forAnotherGuess()
	isInstalled := programCanJudge(better.Engine) && other.useInstalled(ctx, better.Engine, better.Version)
	if !isInstalled {
		if remaining.isSubsetOf(own) {
			c.excuseErrors(better, remaining)
			return c
		}
		other.Catalog = better
	}
	other.readLines()
	other.checkTogether()
	return other
}

// excuseErrors makes warnings of the errors that a better guess does not have.
func (c *Checker) excuseErrors(better *catalog.Catalog, remaining faultSet) {
	flag := "--engine-version"
	if better.Engine != c.Engine {
		flag = "--engine"
	}
	excuse := fmt.Sprintf(" (the file may be for %s, where this is no error; say with %s)", better, flag)

	for i, found := range c.findings {
		if found.Severity == finding.Error && !remaining[faultOf(found)] {
			c.findings[i].Severity = finding.Warning
			c.findings[i].Message += excuse
			c.excused[lineIDOf(found)] = true
		}
	}
}

// betterGuess returns the built-in catalog that leaves the fewest faults, and those faults.
// The catalog is nil unless they are fewer than the file's own.
func (c *Checker) betterGuess(own faultSet) (better *catalog.Catalog, remaining faultSet) {
	remaining = own
	for _, engine := range c.candidates {
		for _, known := range slices.Backward(catalog.Builtin(engine)) {
			if len(remaining) == 0 {
				return better, remaining
			}
			if engine == c.Engine && known.Series() == c.Series() {
				continue
			}
			if faults := c.faultsWith(known, own); len(faults) < len(remaining) {
				better = known
				remaining = faults
			}
		}
	}
	return better, remaining
}

// faultsWith returns the faults that the file has with another catalog. That catalog gets no credit for a line that
// it does not read, or knows too little of to judge.
func (c *Checker) faultsWith(known *catalog.Catalog, own faultSet) faultSet {
	other := c.forAnotherGuess()
	other.Catalog = known
	other.tentative = true
	other.readLines()
	other.checkTogether()
	faults := other.faults()

	otherLines := map[lineID]*Line{}
	for _, line := range other.Lines {
		otherLines[line.id()] = line
	}
	for f := range own {
		if theirs := otherLines[f.line]; theirs == nil || !known.Has(theirs.Name()) {
			faults[f] = true
		}
	}

	for _, line := range c.Lines {
		theirs := otherLines[line.id()]
		if theirs == nil {
			continue
		}
		refusal := refusalOf(line)
		if !known.Has(theirs.Name()) {
			if c.Has(line.Name()) && !line.resolved.Loose {
				faults[refusal] = true
			}
		} else if own[refusal] && c.knowsMoreThan(known.Settings[theirs.Name()], line) {
			faults[refusal] = true
		}
	}
	return faults
}

// knowsMoreThan reports whether another catalog's setting would pass a line only because it lacks the choices or the
// range that this catalog has.
func (c *Checker) knowsMoreThan(theirs catalog.Setting, line *Line) bool {
	ours := c.Settings[line.Name()]
	if ours.Name == "" || ours.Fixed || line.Value == theirs.Default {
		return false
	}

	textMayBeAnything := c.File.Syntax == conffile.MySQL // the options of a my.cnf are listed without their types
	takesAnyWord := func(setting catalog.Setting) bool {
		if setting.Kind == catalog.Text {
			return textMayBeAnything
		}
		return setting.Kind == catalog.Enum && len(setting.Choices) == 0
	}
	lacksRange := theirs.Kind == ours.Kind && !theirs.HasRange() && ours.HasRange()
	return lacksRange || (takesAnyWord(theirs) && !takesAnyWord(ours))
}
