// Package cli is the command line: flags in, text or JSON out.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Env is what a command has of its process.
type Env struct {
	Args           []string // without the program's name
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string

	share *share // set if the command is a shard's, for a controller
}

// The exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitFault       = 3
	exitInterrupted = 130
)

// errFault ends a command that did its work and has already reported the fault that it found.
var errFault = errors.New("found a fault")

// app is one invocation.
type app struct {
	Env
	console   *report.Console // on standard error
	json      bool
	overwrite bool   // files that dbdyno did not write may be replaced
	started   bool   // the command line was understood
	temporary bool   // the database goes when the command ends
	advice    string // follows the message that ends the command
	// terms puts the advice in a message into the words of the tool that is played, if one is.
	terms *strings.Replacer
	// remote is the machine to work on, if it has a host.
	remote remote.Machine
}

// Run runs a command line and returns its exit code. When ctx ends, the command stops as for Ctrl-C.
func Run(ctx context.Context, env Env) int {
	a := &app{Env: env, console: report.NewConsole(env.Stderr, env.Getenv("TERM") == "dumb")}
	root := &cobra.Command{
		Use:   "dbdyno",
		Short: "dbdyno loads, runs and checks OLTP benchmarks, and says whether to trust the number",
		Example: "  dbdyno bench\n" +
			"  dbdyno bench --db postgres://bench@localhost/bench",
		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			a.started = true
			a.removeLeftovers(command)
			return refuseStars(command.Flags())
		},
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(a.benchCommand(), a.loadCommand(), a.runCommand(), a.checkCommand(), a.dropCommand(), a.reportCommand(), a.mergeCommand(),
		a.sweepCommand(), a.recipeCommand(), a.compareCommand(), a.tuneCommand(), a.crashTestCommand(), a.holdCommand(),
		a.benchmarkSQLCommand(), a.sysbenchCommand(), a.serverCommand(), a.tenantCommand(), a.configCommand(), a.hostCommand(), a.versionCommand(), a.serveCommand(), a.monitorCommand(), a.agentCommand(), workloadsTopic())
	root.SetArgs(spellVersion(append([]string{}, env.Args...)))
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	root.SetHelpFunc(a.help)
	root.SetFlagErrorFunc(explainValue)
	refuseUnknownTopics(root)
	giveExamples(root)
	completeChoices(root)
	readDecimals(root)
	command, err := root.ExecuteContextC(ctx)
	code := a.conclude(ctx, command, err)
	if code == exitUsage {
		a.notePasted()
	}
	if a.advice != "" {
		a.console.Printf("%s", a.advice)
	}
	return code
}

// conclude reports how a command ended, and returns its exit code.
func (a *app) conclude(ctx context.Context, command *cobra.Command, err error) int {
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	switch {
	case ctx.Err() != nil:
		if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, errFault) {
			a.complain(command, err)
		}
		a.console.Printf("Interrupted.")
		return exitInterrupted
	case err == nil:
		return exitDone
	case errors.Is(err, errFault):
		return exitFault
	case !a.started:
		// What follows an unknown short flag may be a password, as in -pSECRET.
		message, _, _ := strings.Cut(err.Error(), "' in -")
		if message != err.Error() {
			message += "'"
		}
		if name, isFlag := strings.CutPrefix(message, "unknown flag: --"); isFlag { // as in --password:SECRET
			message = "unknown flag: --" + cmp.Or(spelling.Name(name), "…")
		}
		if strings.Contains(message, " arg(s), ") {
			message = "the arguments do not fit the form `" + strings.TrimSuffix(command.UseLine(), " [flags]") + "`"
		}
		message += hintFor(command, err)
		a.complain(command, fmt.Errorf("%s\nSee `%s --help`", strings.TrimSpace(message), command.CommandPath()))
		return exitUsage
	case usage.Is(err):
		a.complain(command, err)
		return exitUsage
	default:
		a.complain(command, err)
		return exitFailed
	}
}

// complain prints an error. It may quote an argument, so any password in one is taken out.
func (a *app) complain(command *cobra.Command, err error) {
	message := err.Error()
	if a.terms != nil {
		message = a.terms.Replace(message)
	}
	for i, arg := range a.Args {
		switch shown := db.RedactArgument(a.Args, i); shown {
		case arg:
		case db.Stars: // which may be any word of the message too
			message = strings.ReplaceAll(message, strconv.Quote(arg), strconv.Quote(shown))
		default:
			escaped := func(text string) string { return strings.Trim(strconv.Quote(text), `"`) }
			message = strings.NewReplacer(arg, shown, escaped(arg), escaped(shown)).Replace(message)
		}
		for _, span := range db.SecretSpans(arg) {
			secret := arg[span[0]:span[1]]
			for _, form := range []string{secret, strings.Trim(strconv.Quote(secret), `"`)} {
				message = strings.NewReplacer(":"+form+"@", ":***@", "assword="+form, "assword=***", "ASSWORD="+form, "ASSWORD=***").Replace(message)
			}
		}
	}
	a.console.Printf("%s: %s", command.CommandPath(), strings.ReplaceAll(message, "\n", "\n  "))
}

// notePasted names the first character of the command line that is invisible or passes for another, after a usage error.
func (a *app) notePasted() {
	for i, arg := range a.Args {
		if spelling.PastedDash(arg) != nil { // which the error has named
			continue
		}
		for _, r := range db.RedactArgument(a.Args, i) {
			if name := textfile.Describe(r); name != "" {
				a.console.Printf("note: argument %d holds %s", i+1, name)
				return
			}
		}
	}
}

// output prints a command's outcome: the document with --json, and otherwise the text.
func output[T any](a *app, document *T, text string) error {
	var err error
	if a.json {
		err = result.Encode(a.Stdout, document)
	} else {
		_, err = io.WriteString(a.Stdout, text)
	}
	if err != nil {
		return fmt.Errorf("write to standard output: %w", err)
	}
	return nil
}
