// Package sysbench reads sysbench's command line, and writes its output.
package sysbench

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// Version is the line that sysbench begins with, for scripts that go by it.
const Version = "sysbench 1.0.20 (as played by dbdyno)"

// Action is one of sysbench's commands.
type Action string

// The actions.
const (
	Prepare Action = "prepare"
	Prewarm Action = "prewarm"
	Run     Action = "run"
	Check   Action = "check"
	Cleanup Action = "cleanup"
	Help    Action = "help"
	// ShowVersion is asked for with --version.
	ShowVersion Action = "version"
)

// actionOf returns "" for a word that is no command.
func actionOf(word string) Action {
	switch Action(word) {
	case Prepare, Prewarm, Run, Check, Cleanup, Help:
		return Action(word)
	case "warmup": // as sysbench 1.1 calls it
		return Prewarm
	default:
		return ""
	}
}

// parser holds a command line while it is read.
type parser struct {
	*Command
	getenv func(string) string
	script string
	// known is the options that the script takes. Until the script is known, it has those of any script.
	known optionList
	// own has the values of dbdyno's own options, as Command.given has those of sysbench's.
	own option.Values
	// places says where each option was last set.
	places map[string]finding.Place
	// isFor11 is true of a command line for sysbench 1.1, which reads no file for TLS that is not named.
	isFor11 bool
}

// Parse reads a command line, which may have dbdyno's own options among sysbench's.
// The error is a usage error that names all mistakes.
func Parse(args []string, getenv func(string) string) (*Command, error) {
	p := &parser{
		Command: &Command{given: option.NewValues(option.Sysbench)},
		getenv:  getenv,
		known:   optionsOfAnyScript(),
		own:     option.NewValues(option.Sysbench),
		places:  map[string]finding.Place{},
	}
	words, settings := p.split(unglue(args))
	path := p.readWords(words, settings)
	legacy := isLegacy(path, settings)
	p.checkScript(path, legacy)
	if legacy {
		settings = p.translateLegacy(path, settings)
	}
	p.apply(settings)
	if sign := signOf11(words, settings); sign != "" && !legacy {
		p.takeDefaultsOf11(sign)
	}

	switch {
	case showVersion.Get(p.given):
		return &Command{Action: ShowVersion}, nil
	case showHelp.Get(p.given) || p.Action == Help || len(args) == 0:
		return &Command{Action: Help, HelpOptions: p.known}, nil
	}
	p.describe()
	p.readReport()
	return p.Command, p.Remarks.Err()
}

// refuse reports a mistake that is in no file.
func (p *parser) refuse(format string, args ...any) {
	p.Remarks.Errorf(compat.CommandLine, format, args...)
}

// refuseValue reports a mistake where an option was set.
func (p *parser) refuseValue(o *option.Option, format string, args ...any) {
	p.Remarks.Errorf(p.places[o.Name], format, args...)
}

// readWords takes the script and the command, and returns the script as it was written.
func (p *parser) readWords(words []string, settings []setting) (path string) {
	for _, s := range settings {
		if s.name == "test" {
			words = slices.Insert(words, 0, s.value)
		}
	}
	word := func(i int) string {
		if i >= len(words) {
			return ""
		}
		return words[i]
	}
	path = word(0)
	p.script = scriptOf(path)
	p.Action = actionOf(word(1))
	if path == "" || actionOf(path) != "" {
		p.refuse("name a script and then a command, as in: oltp_read_only.lua run")
		return ""
	}

	cannotPrewarm := p.script == tpcc.Name || p.script == string(oltp.BulkInsert)
	if p.Action == "" || (p.Action == Prewarm && cannotPrewarm) {
		p.refuse("give a command after the script: prepare, run, check or cleanup, and for the oltp scripts prewarm")
	}
	if word(2) != "" {
		p.refuse("there is a third word after the script and the command; an option has the form --name=value")
	}
	return path
}

// hardwareTests are built into sysbench, and use no database.
var hardwareTests = []string{"fileio", "cpu", "memory", "threads", "mutex"}

// checkScript refuses a script whose work dbdyno cannot know, since it runs no Lua.
func (p *parser) checkScript(path string, isLegacy bool) {
	switch {
	case path == "":
		return
	case slices.Contains(hardwareTests, path):
		p.refuse("%s is no database test; use sysbench itself for it", path)
		return
	case !isLegacy && !isScript(p.script):
		p.refuse("%q is a custom Lua script or a misspelt name, and dbdyno runs no Lua%s."+
			" `dbdyno help workloads` lists its own scripts", db.RedactURL(path), spelling.Hint(p.script, scripts()))
		return
	}

	edited := editedFile(path, isLegacy)
	if edited == "" {
		return
	}
	name := p.script
	if isLegacy {
		name = "oltp_legacy/" + name
	}
	p.refuse("the code in %s is that of no published version, and dbdyno runs no Lua;"+
		" to do without the changes, write just %s", edited, name)
}

// scripts lists the names of sysbench's scripts that dbdyno has workloads for.
func scripts() []string { return append(spelling.Words(oltp.Names()), tpcc.Name) }

func isScript(name string) bool { return slices.Contains(scripts(), name) }

func scriptOf(path string) string { return strings.TrimSuffix(filepath.Base(path), ".lua") }

// isCommandOrScript is true of an argument that sysbench takes for one of its two words.
func isCommandOrScript(text string) bool {
	return actionOf(text) != "" || strings.HasSuffix(text, ".lua") || isScript(text)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// splitList parts a list of sysbench's at its commas and blanks.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
