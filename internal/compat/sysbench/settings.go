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

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// setting is an option as it was given. Its name has hyphens and lower case.
type setting struct {
	compat.Place
	name, value string
	bare        bool // it has no =
}

func normal(name string) string {
	return strings.ReplaceAll(strings.ToLower(textfile.Trim(name)), "_", "-")
}

// oldNames is the names that sysbench 1.0 still takes. Unless one has its default, it wins over the new name.
var oldNames = map[string]struct{ name, usual string }{
	"num-threads": {"threads", "1"}, "max-time": {"time", "0"}, "max-requests": {"events", "0"}, "tx-rate": {"rate", "0"},
}

// idle is the options that change no transaction. The algorithms count only with --mysql-compression.
var idle = []string{
	"test", "thread-stack-size", "thread-init-timeout", "forced-shutdown", "validate", "luajit-cmd", "debug", "db-debug",
	"mysql-debug",
	"mysql-compression-algorithms",
}

// unsupported is the options that would change what is measured. They are taken only when off.
var unsupported = []string{"mysql-compression", "mysql-dry-run", "pgsql-variant", "reconnect"}

var strangeBlanks = regexp.MustCompile(`[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]+`)

// unglue parts arguments that a shell took for one, because a page had no-break blanks between them.
// Such a blank stays in an option's value unless an option, a command or a script follows it.
func unglue(args []string) (parted []string) {
	for _, arg := range args {
		start := 0
		for _, blank := range strangeBlanks.FindAllStringIndex(arg, -1) {
			next := strangeBlanks.Split(arg[blank[1]:], 2)[0]
			if strings.HasPrefix(next, "--") || spelling.PastedDash(next) != nil || isWord(next) {
				parted, start = append(parted, arg[start:blank[0]]), blank[1]
			}
		}
		parted = append(parted, arg[start:])
	}
	return parted
}

// split tells the words of a command line from its options, and reads each config file where it is named.
func (p *parser) split(args []string, ofScripts scriptFlags) (words []string, settings []setting) {
	for i := 0; i < len(args); i++ {
		arg := strings.TrimLeftFunc(args[i], textfile.IsBlank)
		if err := spelling.PastedDash(arg); err != nil {
			p.Remarks.Errorf(compat.Place{}, "%v", err)
			continue
		}
		text, isOption := strings.CutPrefix(arg, "--")
		switch {
		case arg == "":
			continue
		case arg == "-h":
			text = "help"
		case !isOption && arg[0] == '-':
			p.Remarks.Errorf(compat.Place{}, "argument %d begins with one hyphen; sysbench's options begin with two", i+1)
			continue
		case !isOption:
			words = append(words, textfile.Trim(arg))
			continue
		}
		name, value, joined := strings.Cut(text, "=")
		s := setting{name: normal(name), value: value, bare: !joined}
		if s.bare && i+1 < len(args) && p.takesNext(s.name, args[i+1], ofScripts) {
			i++
			s.value, s.bare = args[i], false
		}
		if joined && value == "" && strings.HasSuffix(s.name, "password") && i+1 < len(args) && p.takesNext(s.name, args[i+1], ofScripts) {
			p.Remarks.Errorf(compat.Place{}, "--%s= is followed by a blank; put the password right after the =", s.name)
			i++
		}
		if s.name == "config-file" {
			settings = append(settings, p.readConfig(s.value)...)
		} else {
			settings = append(settings, s)
		}
	}
	return words, settings
}

// takesNext allows --name value, unless sysbench would take the value for the command or the script.
func (p *parser) takesNext(name, next string, ofScripts scriptFlags) bool {
	if old, ok := oldNames[name]; ok {
		name = old.name
	}
	name = cmp.Or(legacyNames[name], name)
	return !strings.HasPrefix(next, "--") && (!isWord(next) || strings.HasSuffix(name, "-db") || strings.HasSuffix(name, "-user")) &&
		slices.ContainsFunc([]*pflag.FlagSet{p.flags, ofScripts.oltp, ofScripts.tpcc}, func(flags *pflag.FlagSet) bool {
			return flags.Lookup(name) != nil && flags.Lookup(name).NoOptDefVal == ""
		})
}

// apply sets the options in their order. As in sysbench, a file never overrides a script's option on the command line.
func (p *parser) apply(settings []setting, ofScripts scriptFlags) {
	script, other := ofScripts.oltp, ofScripts.tpcc
	if p.script == tpcc.Name {
		script, other = other, script
	}
	p.flags.AddFlagSet(script)
	var late []setting
	for _, s := range settings {
		// Lua has one kind of number, so a script takes 1e6 for a whole one.
		if flag := script.Lookup(s.name); flag != nil && flag.Value.Type() == flagtype.WholeNumber {
			if x, err := flagtype.ParseDecimal(s.value); err == nil && x == math.Trunc(x) && math.Abs(x) < 1e15 {
				s.value = strconv.Itoa(int(x))
			}
		}
		old, isOld := oldNames[s.name]
		switch {
		case isOld && s.value == old.usual:
		case isOld:
			s.name = old.name
			fallthrough
		case s.File == "" && script.Lookup(s.name) != nil:
			late = append(late, s)
		default:
			p.set(s, other)
		}
	}
	for _, s := range late {
		p.set(s, other)
	}
}

func (p *parser) set(s setting, otherScripts *pflag.FlagSet) {
	flag := p.flags.Lookup(s.name)
	if !strings.HasSuffix(s.name, "password") {
		s.value = textfile.Trim(s.value)
	}
	on, notSwitch := flagtype.ParseSwitch(s.value)
	switch {
	case slices.Contains(idle, s.name):
	case slices.Contains(unsupported, s.name):
		if s.bare || bool(on) || (notSwitch != nil && s.value != "") {
			p.Remarks.Errorf(s.Place, "--%s is not supported, and leaving it out changes what is measured", s.name)
		}
	case flag == nil:
		p.remarkOnStranger(s, otherScripts)
	default:
		if p.places[s.name] = s.Place; s.bare {
			s.value = flag.NoOptDefVal
		}
		if err := p.flags.Set(s.name, s.value); err != nil {
			p.Remarks.Errorf(s.Place, "--%s=%+q: %v", s.name, s.value, errors.Unwrap(err))
		}
	}
}

// remarkOnStranger only notes an unknown name in a file, which may be for another script, as sysbench allows.
func (p *parser) remarkOnStranger(s setting, otherScripts *pflag.FlagSet) {
	var known []string
	p.flags.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	name := spelling.Name(s.name) // and no more, since the rest may be a password
	switch {
	case name != s.name && p.flags.Lookup(name) != nil:
		p.Remarks.Errorf(s.Place, "%s must be followed by a plain = and then its value", name)
	case !slices.Contains(scripts(), p.script): // whose options cannot be known
	case s.File == "" && legacyNames[name] != "":
		p.Remarks.Errorf(s.Place, "--%s is an option of sysbench's old scripts, and not of %s; write --%s", name, p.script,
			legacyNames[name])
	case s.File == "" && (name == "oltp-read-only" || name == "oltp-write-only"):
		p.Remarks.Errorf(s.Place, "--%s is an option of sysbench's old scripts; leave it out, and if it is on name the script %s",
			name, strings.ReplaceAll(name, "-", "_"))
	case s.File == "":
		if strings.HasPrefix(name, "oltp-") {
			known = append(known, slices.Sorted(maps.Keys(legacyNames))...)
		}
		p.Remarks.Errorf(s.Place, "%+q is not an option of %s%s", "--"+name, p.script, spelling.FlagHint(name, known))
	case strings.Contains(name, "ssl") && s.value != "":
		p.Remarks.Errorf(s.Place, "%+q is not an option, and would protect nothing%s", name, spelling.Hint(name, known))
	case otherScripts.Lookup(s.name) == nil:
		p.Remarks.Notef(s.Place, "%+q is not an option, and is unused%s", name, spelling.Hint(name, known))
	}
}
