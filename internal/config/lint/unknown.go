package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// maxSpellingGuesses bounds the work of looking for the nearest names, for a file that is not of its kind at all.
const maxSpellingGuesses = 1000

// checkUnknown explains the lines whose keys the catalog lacks. names lists the catalog's.
func (c *Checker) checkUnknown(unknown []*Line, names []string) {
	if len(unknown) == 0 {
		return
	}

	explain := newKeyExplainer(c).report
	if c.Engine == catalog.Linux {
		explain = c.reportUnknownSysctl
	}
	var unexplained []string
	for i, line := range unknown {
		nearest := ""
		if i < maxSpellingGuesses {
			nearest = spelling.Closest(line.Name(), names)
		}
		if !explain(line, nearest) {
			unexplained = append(unexplained, line.Key)
		}
	}

	if len(unexplained) > 0 {
		c.Skipf("keys that are a plugin's or are not in dbdyno's list for %s: %s", c.Catalog, listFirstFew(unexplained))
	}
}

func listFirstFew(keys []string) string {
	const few = 5
	if len(keys) <= few+1 {
		return strings.Join(keys, ", ")
	}
	return fmt.Sprintf("%s, %d more", strings.Join(keys[:few], ", "), len(keys)-few)
}

// keyExplainer knows where a key that a server's catalog lacks may be from.
type keyExplainer struct {
	*Checker
	keyRules KeyRules
	// versions holds all built-in catalogs of the product, the oldest first.
	versions []*catalog.Catalog
	// ancestor is the newest catalog of the product that this one is derived from, or nil.
	ancestor      *catalog.Catalog
	mayBeOfPlugin func(name string) bool
}

func newKeyExplainer(c *Checker) *keyExplainer {
	e := &keyExplainer{
		Checker:       c,
		keyRules:      c.rules().Keys,
		versions:      catalog.Builtin(c.Engine),
		mayBeOfPlugin: func(string) bool { return false },
	}
	if e.keyRules.Ancestor != "" {
		e.ancestor = catalog.Nearest(e.keyRules.Ancestor, installed.Version{})
	}
	if e.keyRules.PluginMatcher != nil {
		e.mayBeOfPlugin = e.keyRules.PluginMatcher(c)
	}
	return e
}

// explanation says why a server lacks a key.
type explanation struct {
	id       finding.Topic
	severity finding.Severity
	// text follows the key in the message.
	text string
}

func explainf(id finding.Topic, severity finding.Severity, format string, args ...any) *explanation {
	return &explanation{id: id, severity: severity, text: fmt.Sprintf(format, args...)}
}

// report says why the server lacks a line's key. It returns false if it cannot tell that the server does.
// nearest is the name that the key may be a misspelling of, or "".
func (e *keyExplainer) report(line *Line, nearest string) bool {
	found := e.explain(line, nearest)
	if found == nil {
		return false
	}
	e.ReportAt(line.Entry, found.id, found.severity, "%s %s", line.Key, found.text)
	line.valid = false
	return true
}

// explain returns nil if the server may have the key after all.
func (e *keyExplainer) explain(line *Line, nearest string) *explanation {
	name := line.Name()
	having := slices.DeleteFunc(slices.Clone(e.versions), func(known *catalog.Catalog) bool { return !known.Has(name) })
	if e.Partial {
		if nearest == "" || len(having) > 0 {
			return nil
		}
		return explainf(TopicMisspelt, finding.Warning, "may be a misspelling of %s", nearest)
	}
	if e.keyRules.TakesUnlisted != nil && e.keyRules.TakesUnlisted(e.Checker, name) {
		return nil
	}
	if extra, isExtra := e.Extra(name); isExtra {
		return e.explainExtra(line, extra)
	}

	isLikeNoOther := nearest == "" && len(having) == 0
	isOfExtension := strings.Contains(name, ".")
	if isOfExtension || (isLikeNoOther && (e.otherBrand || e.mayBeOfPlugin(name))) {
		return nil
	}
	if len(having) > 0 {
		return e.explainOtherVersion(line, having)
	}
	return e.explainUnlisted(line, nearest)
}

func (e *keyExplainer) explainExtra(line *Line, extra catalog.Extra) *explanation {
	severity, serverHasIt := e.judgeExtra(extra)
	switch {
	case line.mayFail():
		severity = finding.Note
	case serverHasIt:
		return nil
	}

	subject := e.String()
	if e.Source != catalog.BuiltinSource { // other builds would give another catalog
		subject = "this build of " + subject
	}
	return explainf(TopicUnknown, severity, "is not in %s; it needs %s", subject, extra.Needs)
}

// explainOtherVersion explains a key that other versions of the product have.
func (e *keyExplainer) explainOtherVersion(line *Line, having []*catalog.Catalog) *explanation {
	severity := e.severityOf(line)
	oldest := having[0]
	if oldest.Version.Compare(e.Version) <= 0 {
		newest := having[len(having)-1]
		return explainf(TopicRemoved, severity, "has been removed: %s had it, and %s does not%s",
			newest, e.Catalog, e.successorHint(line))
	}

	if severity == finding.Error && e.usesListOfOtherSeries() {
		severity = finding.Warning
	}
	return explainf(TopicUnknown, severity, "is not in %s, which would refuse it; %s has it", e.Catalog, oldest)
}

// explainUnlisted explains a key that no built-in list of the product has.
func (e *keyExplainer) explainUnlisted(line *Line, nearest string) *explanation {
	severity := e.severityOf(line)
	if e.ancestor != nil && e.ancestor.Has(line.Name()) {
		return explainf(TopicUnknown, severity, "is %s's, and not a setting of %s%s",
			e.ancestor.Engine.Title(), e.Catalog, e.successorHint(line))
	}
	if version := removedIn(line.Name()); version != "" {
		return explainf(TopicRemoved, severity, "was removed in %s%s", version, e.successorHint(line))
	}
	if nearest != "" {
		return explainf(TopicMisspelt, severity, "is not a setting of %s; did you mean %s?", e.Catalog, nearest)
	}

	listMayLackIt := e.Source == catalog.BuiltinSource && (e.Borrowed || e.keyRules.VendorsAdd)
	if severity == finding.Error && listMayLackIt {
		severity = finding.Warning
	}
	return explainf(TopicUnknown, severity, "is not a setting of %s", e.Catalog)
}

// severityOf returns the severity of an unknown key, before its cause is weighed.
func (e *keyExplainer) severityOf(line *Line) finding.Severity {
	predatesLists := e.AskedVersion.Major > 0 && e.usesListOfOtherSeries() && e.AskedVersion.Compare(e.Version) < 0
	switch {
	case line.mayFail():
		return finding.Note
	case predatesLists, e.keyRules.VendorsAdd && !e.VersionIsCertain:
		return finding.Warning
	default:
		return finding.Error
	}
}

func (e *keyExplainer) usesListOfOtherSeries() bool {
	return e.Borrowed && e.Source == catalog.BuiltinSource
}

// successorHint returns the end of a message that names the setting to use instead, or "".
func (e *keyExplainer) successorHint(line *Line) string {
	successor := e.keyRules.Successors[line.Name()]
	if !e.Has(successor) {
		return ""
	}
	return "; use " + successor
}

// mayFail reports whether the file itself says that the server may lack the line's setting.
func (l *Line) mayFail() bool { return l.resolved.Loose || l.Optional }

// removedIn returns the version of any product, or of the kernel, that removed a setting long ago, or "".
func removedIn(name string) string {
	for _, engine := range db.SchemesWith[Provider]() {
		if version := rulesOf(engine).Keys.Removed[name]; version != "" {
			return version
		}
	}
	return removedSysctls[name]
}
