package lint

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// checkValue reads a line's value. One that the server would clamp counts as clamped from here on.
func (s *subject) checkValue(t *setting, spec catalog.Setting) {
	severity := finding.Error
	if s.Borrowed { // this version may take more
		severity = finding.Warning
		s.skipf("values against the ranges of this very version: those of the nearest built-in list were used")
	}
	text := t.Value
	switch {
	case s.Engine == db.MySQL && t.Key != strings.ToLower(t.Key):
		s.Findings.Addf(t.Entry, TopicMisspelt, finding.Error, "%s has capitals, and MySQL knows its options only in small letters", t.Key)
		return
	case spec.Ignored:
		s.Findings.Addf(t.Entry, TopicRemoved, finding.Warning, "%s does nothing: %s takes it only so that old files still work", t.Key, s.Catalog)
		return
	case spec.Fixed:
		s.Findings.Addf(t.Entry, TopicValue, severity, "%s is something that %s shows, but that no file can set", t.Key, s.Catalog)
		return
	case t.Bare && (t.key.Implied != "" || spec.Kind == catalog.Bool):
		text = cmp.Or(t.key.Implied, "ON")
	case t.key.Implied == "OFF" && spec.Kind == catalog.Bool && text == "0":
		text = "ON"
	case t.key.Implied == "OFF":
		text = "OFF"
	case t.Bare && (spec.Kind != catalog.Integer || t.key.Scope != "" || spec.Name == "log_warnings"):
		t.value, t.valid = catalog.Value{Text: catalog.On}, true // many options have a value that is optional
		return
	}
	if text == "OFF" && t.key.Implied != "" && spec.Kind != catalog.Bool {
		t.value, t.valid = catalog.Value{Text: catalog.Off}, true
		return
	}
	var err error
	if t.value, err = s.Parse(spec, text); err != nil {
		t.value.Text = text
		t.doubtful = spec.Kind == catalog.Enum || spec.Kind == catalog.Set || spec.Kind == catalog.Flags
		if !s.explainExtraValue(t) {
			s.Findings.Addf(t.Entry, TopicValue, severity, "%s is not a value that %s takes%s", t.shown(), s.Catalog, s.whyNot(t, err))
		}
		return
	}
	t.valid = true
	if spec.Min != spec.Max && (t.value.Number < spec.Min || t.value.Number > spec.Max) {
		s.outOfRange(t, spec, severity)
	}
}

// whyNot ends the message on a value that cannot be read. The error may quote a part of the value.
func (s *subject) whyNot(t *setting, err error) string {
	if t.shownValue() != t.Value {
		return ""
	}
	if unknown, ok := errors.AsType[*catalog.WordError](err); ok {
		isIt := func(choice string) bool { return strings.EqualFold(choice, unknown.Word) }
		choices := s.Settings[t.key.Name].Choices
		if near := spelling.Closest(unknown.Word, choices); near != "" && !s.trial {
			return fmt.Sprintf(": it has no %s; did you mean %s?", unknown.Word, near)
		}
		if s.Engine == db.MySQL && t.key.Name == "sql_mode" && slices.ContainsFunc(modesOfMySQL57(), isIt) {
			return fmt.Sprintf(": the mode %s was removed in 8.0", strings.ToUpper(unknown.Word))
		}
	}
	return ": " + err.Error()
}

var modesOfMySQL57 = sync.OnceValue(func() []string {
	return catalog.Nearest(db.MySQL, installed.Version{Major: 5, Minor: 7}).Settings["sql_mode"].Choices
})

func (s *subject) outOfRange(t *setting, spec catalog.Setting, severity finding.Severity) {
	side, bound := "below the minimum", spec.Min
	if t.value.Number > spec.Max {
		side, bound = "above the maximum", spec.Max
	}
	shown, outcome := catalog.FormatNumber(bound), "will refuse it"
	switch size := spec.Bytes(bound); {
	case spec.IsMemory() && bound > 0:
		shown = size.String()
	case spec.Unit != "":
		shown += " " + spec.Unit
	case bound >= 1<<20 && math.Mod(bound, 1<<20) == 0:
		shown += " (" + size.String() + ")"
	}
	if t.valid = catalog.IsMySQL(s.Engine); t.valid {
		outcome, t.value.Number = "will use that instead", bound
	}
	if s.Engine == db.YashanDB {
		outcome = "documents that limit"
	}
	s.Findings.Addf(t.Entry, TopicRange, severity, "%s is %s of %s; %s %s", t.shown(), side, shown, s.Catalog, outcome)
}
