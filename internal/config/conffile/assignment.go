package conffile

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

var (
	sysctlKey = regexp.MustCompile(`^-?[\w./*?\[\]:@-]+$`)
	yashanKey = regexp.MustCompile(`^\w+$`)
	// A value such as that of kernel.core_pattern may hold a # of its own, but not after a blank or a number.
	sysctlComment = regexp.MustCompile(`\s+(#|;|//)|^[\d\s]+(#|;)`)
)

// parseAssignment splits a line of the form name = value, and reports a line of any other form.
func (p *parser) parseAssignment(at finding.Place, text string, validKey *regexp.Regexp) (Entry, bool) {
	key, value, hasValue := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	if !hasValue || !validKey.MatchString(key) {
		p.refuse(Entry{Place: at}, notASetting)
		return Entry{}, false
	}
	return Entry{Place: at, Key: key, Value: strings.TrimSpace(value)}, true
}

func (p *parser) parseSysctl(at finding.Place, text string) {
	if text[0] == '-' && sysctlKey.MatchString(text) { // such a line takes a name out of a pattern
		return
	}
	entry, ok := p.parseAssignment(at, text, sysctlKey)
	if !ok {
		return
	}
	entry.Key, entry.Optional = strings.CutPrefix(entry.Key, "-")

	if value, hadComment := cutSysctlComment(entry.Value); hadComment {
		entry.Value = value
		p.report(entry, TopicComment, finding.Warning, "sysctl.conf has no comments after a value: "+
			"the text goes to the kernel with that of %s; put it on a line of its own", entry.Key)
	}
	p.Entries = append(p.Entries, entry)
}

// cutSysctlComment returns a value without the text after it that was meant as a comment.
func cutSysctlComment(text string) (value string, hadComment bool) {
	match := sysctlComment.FindStringSubmatchIndex(text)
	if match == nil {
		return text, false
	}
	start := max(match[2], match[4]) // the group that did not match has -1
	return strings.TrimSpace(text[:start]), true
}

func (p *parser) parseYashan(at finding.Place, text string) {
	entry, ok := p.parseAssignment(at, text, yashanKey)
	if !ok {
		return
	}
	entry.Value = strings.TrimSpace(cutComment(entry.Value))
	p.Entries = append(p.Entries, entry)
}
