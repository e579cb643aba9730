package lint

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// checkValue reads a line's value. A number that the server would clamp counts as clamped from here on.
func (c *Checker) checkValue(line *Line, setting catalog.Setting) {
	severity := finding.Error
	if c.Borrowed { // this version may take more
		severity = finding.Warning
		c.Skipf("values against the ranges of this very version: those of the nearest built-in list were used")
	}
	if !c.checkSettable(line, setting, severity) {
		return
	}
	if state := c.impliedState(line, setting); state != "" {
		line.accept(catalog.Value{Text: state})
		return
	}

	text := valueText(line, setting)
	value, err := c.Parse(setting, text)
	if err != nil {
		line.parsed = catalog.Value{Number: value.Number, Text: text}
		line.Doubtful = setting.Kind == catalog.Enum || setting.Kind == catalog.Set || setting.Kind == catalog.Flags
		if !c.reportExtraValue(line) {
			c.ReportAt(line.Entry, TopicValue, severity,
				"%s is not a value that %s takes%s", line.quoted(), c.Catalog, c.explainInvalid(line, err))
		}
		return
	}

	line.accept(value)
	if setting.IsOutOfRange(value.Number) {
		c.reportOutOfRange(line, setting, severity)
	}
}

// checkSettable reports a line that sets nothing whatever its value, and returns false for it.
func (c *Checker) checkSettable(line *Line, setting catalog.Setting, severity finding.Severity) bool {
	switch {
	case c.rules().Keys.LowerCaseOnly && line.Key != strings.ToLower(line.Key):
		c.ReportAt(line.Entry, TopicMisspelt, finding.Error,
			"%s has capitals, and %s knows its options only in small letters", line.Key, c.Engine.Title())
	case setting.Ignored:
		c.ReportAt(line.Entry, TopicRemoved, finding.Warning,
			"%s does nothing: %s takes it only so that old files still work", line.Key, c.Catalog)
	case setting.Fixed:
		c.ReportAt(line.Entry, TopicValue, severity,
			"%s is something that %s shows, but that no file can set", line.Key, c.Catalog)
	default:
		return true
	}
	return false
}

// impliedState returns On or Off for a setting that is no switch, but that a bare key or a prefix turns on or off.
// Otherwise it returns "".
func (c *Checker) impliedState(line *Line, setting catalog.Setting) string {
	if setting.Kind == catalog.Bool {
		return ""
	}
	if line.resolved.Implied != "" {
		if valueText(line, setting) == catalog.ImpliesOff {
			return catalog.Off
		}
		return ""
	}

	valueIsOptional := setting.Kind != catalog.Integer || line.resolved.Scope != "" ||
		slices.Contains(c.rules().Values.OptionalNumbers, setting.Name)
	if line.Bare && valueIsOptional {
		return catalog.On
	}
	return ""
}

// valueText returns the text that the server reads as a line's value, which a bare key or a prefix may stand for.
func valueText(line *Line, setting catalog.Setting) string {
	implied := line.resolved.Implied
	isSwitch := setting.Kind == catalog.Bool
	switch {
	case line.Bare && (implied != "" || isSwitch):
		return cmp.Or(implied, catalog.ImpliesOn)
	case implied == catalog.ImpliesOff && isSwitch && line.Value == "0": // a double negative
		return catalog.ImpliesOn
	case implied == catalog.ImpliesOff:
		return catalog.ImpliesOff
	default:
		return line.Value
	}
}

// explainInvalid returns the end of the message about a value that cannot be read. err may quote a part of the value.
func (c *Checker) explainInvalid(line *Line, err error) string {
	if !line.mayQuoteValue() {
		return ""
	}
	unknown, isUnknownWord := errors.AsType[*catalog.WordError](err)
	if !isUnknownWord {
		return ": " + err.Error()
	}

	if nearest := spelling.Closest(unknown.Word, c.Settings[line.Name()].Choices); nearest != "" && !c.tentative {
		return fmt.Sprintf(": it has no %s; did you mean %s?", unknown.Word, nearest)
	}
	if explainWord := c.rules().Values.ExplainWord; explainWord != nil {
		return ": " + cmp.Or(explainWord(line.Name(), unknown.Word), err.Error())
	}
	return ": " + err.Error()
}

func (c *Checker) reportOutOfRange(line *Line, setting catalog.Setting, severity finding.Severity) {
	side := "below the minimum"
	bound := setting.Min
	if line.parsed.Number > setting.Max {
		side = "above the maximum"
		bound = setting.Max
	}

	outcome := c.rules().OutOfRange
	if outcome == ClampsNumber {
		line.parsed.Number = bound
	} else {
		line.valid = false
	}
	c.ReportAt(line.Entry, TopicRange, severity, "%s is %s of %s; %s %s",
		line.quoted(), side, formatBound(setting, bound), c.Catalog, outcome.phrase())
}

func formatBound(setting catalog.Setting, bound float64) string {
	const megabyte = float64(bytesize.MB)
	number := catalog.FormatNumber(bound)
	switch {
	case setting.IsMemory() && bound > 0:
		return setting.Bytes(bound).String()
	case setting.Unit != "":
		return number + " " + setting.Unit
	case bound >= megabyte && math.Mod(bound, megabyte) == 0:
		return fmt.Sprintf("%s (%s)", number, setting.Bytes(bound))
	default:
		return number
	}
}
