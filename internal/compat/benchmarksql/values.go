package benchmarksql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
)

// values is the entry that counts for each key. Reading one as a type remarks on what is wrong with it.
type values struct {
	file    string
	entries map[key]entry
	*compat.Remarks
}

// collect lets a later entry replace an earlier, as Java does.
func (v *values) collect(entries []entry) {
	notedComments := false
	for _, e := range entries {
		k, known := lookUp(e.key)
		if !known {
			v.remarkOnUnknownKey(e)
			continue
		}
		if err := textfile.CheckEncoding(e.meantValue(k)); err != nil {
			v.Errorf(e.Place, "%s: %v", k, err)
			continue
		}
		if e.commented && !notedComments {
			notedComments = true
			v.Notef(e.Place, "what follows a blank and # or // is read as a comment, here and below;"+
				" Java would keep it in the value")
		}
		v.remarkOnReplacing(k, e)
		if e.trimmed && k == keyPassword {
			v.Notef(e.Place, `the blanks after the password are left out; if they belong to it, put a \ before each`)
		}
		if slices.Contains(scripts, k) && e.value != "" {
			v.Notef(e.Place, "%s is not run: dbdyno runs nothing that a props file names", k)
		}
		v.entries[k] = e
	}
}

// meantValue returns as much of the value as dbdyno reads.
func (e entry) meantValue(k key) string {
	switch {
	case slices.Contains(textKeys, k):
		return e.value
	case slices.Contains(scripts, k) || slices.Contains(idle, k):
		return ""
	default:
		return withoutComment(e.value)
	}
}

// remarkOnReplacing is for a file that gives a key two values. An override replaces a value in silence.
func (v *values) remarkOnReplacing(k key, later entry) {
	earlier, again := v.entries[k]
	if !again || earlier.value == later.value || later.File == "" {
		return
	}
	if earlier.key != later.key { // Java would read only the one that is spelt as BenchmarkSQL spells it
		v.Errorf(later.Place, "%s has another value than %s on line %d; keep one of them",
			later.key, earlier.key, earlier.Line)
		return
	}
	v.Notef(later.Place, "%s replaces the value on line %d", k, earlier.Line)
}

var plainWord = regexp.MustCompile(`^[\w.-]{1,40}$`)

// remarkOnUnknownKey quotes only what looks like a key, since a stray line may be a password.
func (v *values) remarkOnUnknownKey(e entry) {
	name, _, _ := strings.Cut(e.key, "＝")
	name, _, _ = strings.Cut(name, "：")
	_, known := lookUp(name)
	switch {
	case known || strings.HasPrefix(e.value, "＝"):
		v.Errorf(e.Place, "%s is followed by a full-width sign; type = in its place", name)
	case spelling.PastedDash(e.key) != nil:
		dash, _ := utf8.DecodeRuneInString(strings.TrimLeft(e.key, "-"))
		v.Errorf(e.Place, "the key begins with a pasted dash (%U); a key has no dashes before it", dash)
	case !e.bare && textfile.CheckEncoding(e.key) != nil:
		v.Errorf(e.Place, "%v", textfile.CheckEncoding(e.key))
	case e.bare || !plainWord.MatchString(e.key):
		v.Notef(e.Place, "this line sets no key, and is not used")
	case forTLS.MatchString(e.key) && e.value != "" && !strings.EqualFold(e.value, "false"):
		v.Errorf(e.Place, "%s is not a key of BenchmarkSQL, and would protect nothing;"+
			" settings for TLS belong in the URL of %s", e.key, keyConn)
	default:
		severity := finding.Note
		if e.File == "" { // it was typed for this very command
			severity = finding.Warning
		}
		v.Addf(e.Place, result.TopicOptions, severity, "%s is not a key of BenchmarkSQL, and is unused%s",
			e.key, spelling.Hint(e.key, spelling.Words(allKeys)))
	}
}

// has is true if the key has a value that is not empty.
func (v *values) has(k key) bool { return v.text(k) != "" }

func (v *values) text(k key) string { return v.entries[k].value }

func (v *values) place(k key) finding.Place {
	if e, given := v.entries[k]; given {
		return e.Place
	}
	return finding.Place{File: v.file}
}

func (v *values) need(k key, what string) {
	if !v.has(k) {
		v.Errorf(v.place(k), "%s is missing: give %s", k, what)
	}
}

// word returns a value in which # and // can only begin a comment, even with no blank before them.
func (v *values) word(k key) string { return withoutComment(v.text(k)) }

func withoutComment(value string) string {
	text, _, _ := strings.Cut(value, "#")
	text, _, _ = strings.Cut(text, "//")
	return textfile.Trim(text)
}

func (v *values) refuse(k key, want string) {
	text := []rune(v.text(k))
	shown := strconv.Quote(db.Redact(db.RedactURL(string(text[:min(len(text), 60)]))))
	if i := slices.IndexFunc(text, func(r rune) bool { return r > unicode.MaxASCII }); i >= 0 {
		shown += fmt.Sprintf(", with the character %#U,", text[i])
	}
	v.Errorf(v.place(k), "%s: %s is not %s", k, shown, want)
}

// whole returns usual for a key that is not given, or is wrong.
func (v *values) whole(k key, usual, least, most int) int {
	if !v.has(k) {
		return usual
	}
	n, err := strconv.Atoi(v.word(k))
	if err != nil || n < least || n > most {
		v.refuse(k, fmt.Sprintf("a whole number from %d to %d", least, most))
		return usual
	}
	return n
}

func (v *values) number(k key, usual, most float64) float64 {
	if !v.has(k) {
		return usual
	}
	x, err := option.ParseDecimal(v.word(k))
	if err != nil || x < 0 || x > most {
		v.refuse(k, fmt.Sprintf("a number from 0 to %.0f", most))
		return usual
	}
	return x
}

// flag refuses words such as yes, which Java silently takes for false.
func (v *values) flag(k key, usual bool) bool {
	word := strings.ToLower(v.word(k))
	if word == "true" || word == "false" {
		return word == "true"
	}
	if v.has(k) {
		v.refuse(k, "true or false")
	}
	return usual
}
