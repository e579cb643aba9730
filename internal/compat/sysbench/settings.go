package sysbench

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// setting is an option as it was given. Its name has hyphens and lower case.
type setting struct {
	finding.Place
	name, value string
	bare        bool // it has no =
}

func (s setting) isOnCommandLine() bool { return s.File == "" }

func normalName(name string) string {
	return strings.ReplaceAll(strings.ToLower(textfile.Trim(name)), "_", "-")
}

// oldNames has the names that sysbench 1.0 still takes. Unless one has its default, it wins over the new name.
var oldNames = map[string]struct{ name, defaultValue string }{
	"num-threads":  {"threads", "1"},
	"max-time":     {"time", "0"},
	"max-requests": {"events", "0"},
	"tx-rate":      {"rate", "0"},
}

// ignored lists the options that change no transaction. The algorithms count only with --mysql-compression.
var ignored = []string{
	"test", "thread-stack-size", "thread-init-timeout", "forced-shutdown", "validate", "luajit-cmd",
	"debug", "db-debug", "mysql-debug", "mysql-compression-algorithms",
}

// unsupported lists the options that would change what is measured. They are taken only when off.
var unsupported = []string{"mysql-compression", "mysql-dry-run", "pgsql-variant", "reconnect"}

var strangeBlanks = regexp.MustCompile(`[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]+`)

// unglue parts arguments that a shell took for one, because a page had no-break blanks between them.
// Such a blank stays in an option's value unless an option, a command or a script follows it.
func unglue(args []string) []string {
	var parted []string
	for _, arg := range args {
		start := 0
		for _, blank := range strangeBlanks.FindAllStringIndex(arg, -1) {
			next := strangeBlanks.Split(arg[blank[1]:], 2)[0]
			if strings.HasPrefix(next, "--") || spelling.PastedDash(next) != nil || isCommandOrScript(next) {
				parted = append(parted, arg[start:blank[0]])
				start = blank[1]
			}
		}
		parted = append(parted, arg[start:])
	}
	return parted
}

// split tells the words of a command line from its options, and reads each config file where it is named.
func (p *parser) split(args []string) (words []string, settings []setting) {
	for i := 0; i < len(args); i++ {
		arg := strings.TrimLeftFunc(args[i], textfile.IsBlank)
		if arg == "-h" {
			arg = showHelp.String()
		}
		pasted := spelling.PastedDash(arg)
		text, isOption := strings.CutPrefix(arg, "--")
		switch {
		case pasted != nil:
			p.refuse("%v", pasted)
		case isOption:
			s, usedNext := p.readOption(text, args[i+1:])
			if usedNext {
				i++
			}
			if s.name == configFile.Name {
				settings = append(settings, p.readConfig(s.value)...)
			} else {
				settings = append(settings, s)
			}
		case strings.HasPrefix(arg, "-"):
			p.refuse("argument %d begins with one hyphen; sysbench's options begin with two", i+1)
		case arg != "":
			words = append(words, textfile.Trim(arg))
		}
	}
	return words, settings
}

// readOption reads NAME=VALUE, or a NAME that may have its value in the first of the following arguments.
func (p *parser) readOption(text string, following []string) (s setting, usedNext bool) {
	name, value, joined := strings.Cut(text, "=")
	s = setting{name: normalName(name), value: value, bare: !joined}
	if len(following) == 0 || !takesNext(s.name, following[0]) {
		return s, false
	}
	if s.bare {
		s.value, s.bare = following[0], false
		return s, true
	}
	if value == "" && strings.HasSuffix(s.name, "password") {
		p.refuse("--%s= is followed by a blank; put the password right after the =", s.name)
		return s, true
	}
	return s, false
}

// takesNext allows --name value, unless sysbench would take the value for the command or the script.
func takesNext(name, next string) bool {
	name = cmp.Or(oldNames[name].name, name)
	name = cmp.Or(legacyNames[name], name)
	mayBeAnyWord := strings.HasSuffix(name, "-db") || strings.HasSuffix(name, "-user")
	if strings.HasPrefix(next, "--") || (isCommandOrScript(next) && !mayBeAnyWord) {
		return false
	}
	o := slices.Concat(optionsOfAnyScript(), optionsOfOLTP(), optionsOfTPCC()).find(name)
	return o != nil && o.Implied() == ""
}

// apply sets the options in their order. As in sysbench, a file never overrides a script's option on the command line.
func (p *parser) apply(settings []setting) {
	ofScript := optionsOfOLTP()
	if p.script == tpcc.Name {
		ofScript = optionsOfTPCC()
	}
	p.known = append(p.known, ofScript...)

	var last []setting
	for _, s := range settings {
		scriptOption := ofScript.find(s.name)
		if scriptOption != nil && scriptOption.Label() == option.WholeLabel {
			s.value = asWholeNumber(s.value)
		}
		old, isOld := oldNames[s.name]
		switch {
		case isOld && s.value == old.defaultValue:
		case isOld:
			s.name = old.name
			last = append(last, s)
		case scriptOption != nil && s.isOnCommandLine():
			last = append(last, s)
		default:
			p.set(s)
		}
	}
	for _, s := range last {
		p.set(s)
	}
}

// asWholeNumber writes 1e6 in plain digits. Lua has one kind of number, so a script takes that for a whole one.
func asWholeNumber(text string) string {
	number, err := option.ParseDecimal(text)
	if err != nil || number != math.Trunc(number) || math.Abs(number) >= 1e15 {
		return text
	}
	return strconv.Itoa(int(number))
}

func (p *parser) set(s setting) {
	if !strings.HasSuffix(s.name, "password") {
		s.value = textfile.Trim(s.value)
	}
	o := p.known.find(s.name)
	switch {
	case slices.Contains(ignored, s.name):
	case slices.Contains(unsupported, s.name):
		if !s.isOff() {
			p.Remarks.Errorf(s.Place, "--%s is not supported, and leaving it out changes what is measured", s.name)
		}
	case o == nil:
		p.remarkOnUnknown(s)
	default:
		p.setKnown(o, s)
	}
}

func (s setting) isOff() bool {
	on, err := option.ParseOnOff(s.value)
	return !s.bare && (s.value == "" || (err == nil && !on))
}

func (p *parser) setKnown(o *option.Option, s setting) {
	p.places[s.name] = s.Place
	if s.bare {
		s.value = o.Implied()
	}
	values := p.given
	if o.Verbs.Has(option.Sysbench) {
		values = p.own
	}
	if wrong, isWrong := errors.AsType[*option.ValueError](values.Add(o, s.value)); isWrong {
		p.Remarks.Errorf(s.Place, "--%s=%+q: %v", s.name, s.value, wrong.Advice)
	}
}

// remarkOnUnknown refuses an unknown option on the command line. It only notes one in a file, which may be for another
// script, as sysbench allows.
func (p *parser) remarkOnUnknown(s setting) {
	var known []string
	for _, o := range p.known {
		known = append(known, o.Name)
	}
	name := spelling.Name(s.name) // and no more, since the rest may be a password
	switch {
	case name != s.name && p.known.find(name) != nil:
		p.Remarks.Errorf(s.Place, "%s must be followed by a plain = and then its value", name)
	case !isScript(p.script): // so its options cannot be known
	case s.isOnCommandLine():
		p.refuseUnknown(name, known)
	case strings.Contains(name, "ssl") && s.value != "":
		p.Remarks.Errorf(s.Place, "%+q is not an option, and would protect nothing%s", name, spelling.Hint(name, known))
	case slices.Concat(optionsOfOLTP(), optionsOfTPCC()).find(s.name) == nil:
		p.Remarks.Notef(s.Place, "%+q is not an option, and is unused%s", name, spelling.Hint(name, known))
	}
}

func (p *parser) refuseUnknown(name string, known []string) {
	switch {
	case legacyNames[name] != "":
		p.refuse("--%s is an option of sysbench's old scripts, and not of %s; write --%s",
			name, p.script, legacyNames[name])
	case name == "oltp-read-only" || name == "oltp-write-only":
		p.refuse("--%s is an option of sysbench's old scripts; leave it out, and if it is on name the script %s",
			name, strings.ReplaceAll(name, "-", "_"))
	default:
		if strings.HasPrefix(name, "oltp-") {
			known = append(known, slices.Sorted(maps.Keys(legacyNames))...)
		}
		p.refuse("%+q is not an option of %s%s", "--"+name, p.script, spelling.FlagHint(name, known))
	}
}
