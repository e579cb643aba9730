package lint

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
)

// line tells the lines of a file apart, and also the settings of a command line, which all have one place.
type line struct {
	conffile.Place
	key string
}

func lineOf(f conffile.Finding) line { return line{f.Place, f.Key} }
func (t *setting) line() line        { return line{t.Place, t.Key} }

// fault is an error on a line. All the reasons for which a server would not take the line are one, with TopicRefused.
type fault struct {
	line
	topic finding.Topic
}

// isAboutLine reports whether a finding says that the server lacks a line's key or does not take its value.
func isAboutLine(f conffile.Finding) bool {
	return slices.Contains([]finding.Topic{TopicUnknown, TopicRemoved, TopicMisspelt, TopicValue, TopicRange, TopicRefused}, f.ID)
}

func faultOf(f conffile.Finding) fault {
	if isAboutLine(f) {
		return fault{lineOf(f), TopicRefused}
	}
	return fault{lineOf(f), f.ID}
}

func (s *subject) faults() map[fault]bool {
	faults := map[fault]bool{}
	for _, found := range s.Findings.Errors() {
		faults[faultOf(found)] = true
	}
	return faults
}

// reconsider keeps a guess at the product or version from causing errors. If another guess fits the file better, the
// errors that it does not share become warnings. If that one has errors of its own, or is installed, it is taken instead.
func (s *subject) reconsider(ctx context.Context) *subject {
	own := s.faults()
	if len(s.candidates) == 0 || len(own) == 0 {
		return s
	}
	better, left := s.betterGuess(own)
	if better == nil {
		return s
	}
	other := s.again()
	installed := canJudge(better.Engine) && other.useInstalled(ctx, better.Engine, better.Version)
	if installed || !isSubset(left, own) {
		if !installed {
			other.Catalog = better
		}
		other.read()
		other.judge(nil)
		return other
	}
	remedy := "--engine-version"
	if better.Engine != s.Engine {
		remedy = "--engine"
	}
	for i, found := range s.Findings {
		if found.Severity == finding.Error && !left[faultOf(found)] {
			s.Findings[i].Severity = finding.Warning
			s.Findings[i].Message += fmt.Sprintf(" (the file may be for %s, where this is no error; say with %s)", better, remedy)
			s.excused[lineOf(found)] = true
		}
	}
	return s
}

func isSubset(part, whole map[fault]bool) bool {
	for f := range part {
		if !whole[f] {
			return false
		}
	}
	return true
}

// betterGuess is the built-in catalog with the fewest faults, and those. It is nil unless they are fewer than the file's own.
func (s *subject) betterGuess(own map[fault]bool) (better *catalog.Catalog, left map[fault]bool) {
	left = own
	for _, engine := range s.candidates {
		for _, known := range slices.Backward(catalog.Builtin(engine)) {
			if len(left) == 0 {
				return better, left
			}
			if engine == s.Engine && known.Series() == s.Series() {
				continue
			}
			if faults := s.faultsWith(known, own); len(faults) < len(left) {
				better, left = known, faults
			}
		}
	}
	return better, left
}

// faultsWith is the faults that the file has with another catalog. That catalog gets no credit for a line that it does
// not read, or knows too little of to judge.
func (s *subject) faultsWith(known *catalog.Catalog, own map[fault]bool) map[fault]bool {
	other := s.again()
	other.Catalog, other.trial = known, true
	other.read()
	other.judge(nil)
	faults := other.faults()
	read := map[line]*setting{}
	for _, t := range other.settings {
		read[t.line()] = t
	}
	for f := range own {
		if theirs := read[f.line]; theirs == nil || !known.Has(theirs.key.Name) {
			faults[f] = true
		}
	}
	for _, t := range s.settings {
		refusal := fault{t.line(), TopicRefused}
		theirs := read[t.line()]
		switch {
		case theirs == nil:
		case !known.Has(theirs.key.Name):
			if s.Has(t.key.Name) && !t.key.Loose {
				faults[refusal] = true
			}
		case own[refusal] && knowsLess(known.Engine, known.Settings[theirs.key.Name], s.Settings[t.key.Name], t.Value):
			faults[refusal] = true
		}
	}
	return faults
}

// knowsLess reports whether one catalog would pass a value only because it lacks the choices or the range that another
// has. MySQL shows no types, so that its free text may be anything.
func knowsLess(engine db.Scheme, one, another catalog.Setting, value string) bool {
	if another.Name == "" || another.Fixed || value == one.Default {
		return false
	}
	takesAnyWord := func(s catalog.Setting) bool {
		return (s.Kind == catalog.Text && catalog.IsMySQL(engine)) || (s.Kind == catalog.Enum && len(s.Choices) == 0)
	}
	unbounded := one.Kind == another.Kind && one.Min == one.Max && another.Min != another.Max
	return unbounded || (takesAnyWord(one) && !takesAnyWord(another))
}

// canJudge reports whether a product's program can list and check settings without starting.
func canJudge(engine db.Scheme) bool { return engine == db.Postgres || catalog.IsMySQL(engine) }
