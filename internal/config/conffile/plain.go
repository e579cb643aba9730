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

// assignment splits a line of the form name = value, and reports one that is neither that nor a comment.
func (r *reader) assignment(at Place, text string, name *regexp.Regexp) (Entry, bool) {
	if text[0] == '#' || text[0] == ';' {
		return Entry{}, false
	}
	key, value, ok := strings.Cut(text, "=")
	if key = strings.TrimSpace(key); !ok || !name.MatchString(key) {
		r.refuse(Entry{Place: at}, "this is not a setting: write name = value, or begin a comment with #")
		return Entry{}, false
	}
	return Entry{Place: at, Key: key, Value: strings.TrimSpace(value)}, true
}

func (r *reader) sysctl(at Place, text string) {
	if text[0] == '-' && sysctlKey.MatchString(text) { // takes a name out of a pattern
		return
	}
	entry, ok := r.assignment(at, text, sysctlKey)
	if !ok {
		return
	}
	entry.Key, entry.Optional = strings.CutPrefix(entry.Key, "-")
	if comment := sysctlComment.FindStringSubmatchIndex(entry.Value); comment != nil {
		entry.Value = strings.TrimSpace(entry.Value[:max(comment[2], comment[4])])
		r.Findings.Addf(entry, TopicComment, finding.Warning,
			"sysctl.conf has no comments after a value: the text goes to the kernel with that of %s; put it on a line of its own", entry.Key)
	}
	r.Entries = append(r.Entries, entry)
}

func (r *reader) yashan(at Place, text string) {
	if entry, ok := r.assignment(at, text, yashanKey); ok {
		entry.Value = strings.TrimSpace(withoutComment(entry.Value))
		r.Entries = append(r.Entries, entry)
	}
}
