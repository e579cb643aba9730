package lint

import (
	"errors"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
)

// extraOf tells what has a line's setting or value, if only some builds or series do.
func (c *Checker) extraOf(line *Line) (catalog.Extra, bool) {
	if extra, found := c.Extra(line.Name()); found {
		return extra, true
	}
	_, err := c.Parse(c.Settings[line.Name()], line.Value)
	if unknown, ok := errors.AsType[*catalog.WordError](err); ok {
		return c.ExtraValue(line.Name(), unknown.Word)
	}
	return c.ExtraValue(line.Name(), line.Value)
}

// judgeExtra weighs a setting or a value that the catalog lacks, and that other builds or series have.
// It is an error only if the file's server is known to be without it.
func (c *Checker) judgeExtra(extra catalog.Extra) (severity finding.Severity, serverHasIt bool) {
	switch {
	case c.buildIsKnown:
		return finding.Error, false
	case !extra.OfOtherSeries():
		return finding.Warning, false
	case c.VersionIsCertain:
		return finding.Error, false
	case c.AskedVersion.Major == 0:
		return finding.Warning, false
	case extra.OtherSeries.Contains(c.AskedVersion):
		return finding.Warning, true
	default:
		return finding.Error, false
	}
}

// reportExtraValue reports a value that only other builds or series take. It returns false for any other value.
func (c *Checker) reportExtraValue(line *Line) bool {
	if _, isExtraSetting := c.Extra(line.Name()); isExtraSetting {
		return false
	}
	extra, found := c.extraOf(line)
	if !found {
		return false
	}

	severity, serverHasIt := c.judgeExtra(extra)
	if fork := c.rules().Values.Fork; extra.Needs == fork.Needs {
		serverHasIt = c.Has(fork.Telltale)
		if len(c.candidates) < 2 && !c.usesExtra(fork.Needs) {
			severity = finding.Error // a product's name means the original, unless something shows otherwise
		}
	}
	if !serverHasIt {
		c.ReportAt(line.Entry, TopicValue, severity,
			"%s is not a value that %s takes; it needs %s", line.quoted(), c.Catalog, extra.Needs)
	}
	return true
}

// usesExtra reports whether the file has an extra setting with certain needs.
func (c *Checker) usesExtra(needs string) bool {
	if c.usedExtras == nil {
		c.usedExtras = map[string]bool{}
		for _, entry := range c.File.Entries {
			if extra, found := c.Extra(c.Resolve(entry.Key).Name); found {
				c.usedExtras[extra.Needs] = true
			}
		}
	}
	return c.usedExtras[needs]
}
