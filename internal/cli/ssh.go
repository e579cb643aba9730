package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/server"
)

// exitError ends a command with the code of another dbdyno, which has already said why.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit ", int(e)) }

// sshFlags adds the flags that run a group's commands on another machine. Each is forwarded whole, but for
// those that keep a part here.
func (a *app) sshFlags(group *cobra.Command, partlyHere ...*cobra.Command) *cobra.Command {
	flags := group.PersistentFlags()
	flags.SortFlags = false
	remoteFlags(flags, &a.remote, "work on `HOST`, through your own ssh")
	for _, command := range group.Commands() {
		here, whole := command.RunE, !slices.Contains(partlyHere, command)
		command.RunE = func(command *cobra.Command, args []string) error {
			switch {
			case a.remote.Host == "" && firstChanged(flags) != "":
				return usage.Mark(fmt.Errorf("--%s needs --ssh HOST", firstChanged(flags)))
			case a.remote.Host == "" && !command.Flags().Changed("root"):
				if err := needLinux("this command", "name a Linux machine with --ssh HOST"); err != nil {
					return err
				}
				fallthrough
			case a.remote.Host == "" || !whole:
				return here(command, args)
			}
			forwarded, err := forwardFlags(command, command.LocalNonPersistentFlags())
			if forwarded = append(forwarded, remote.Arg{Text: "--"}); err != nil {
				return usage.Mark(err)
			}
			for _, arg := range args {
				forwarded = append(forwarded, remote.Arg{Text: arg})
			}
			return a.runThere(command.Context(), command.Parent().Name(), command.Name(), forwarded, a.Stdout)
		}
	}
	return group
}

func remoteFlags(flags *pflag.FlagSet, machine *remote.Machine, help string) {
	flags.StringVar(&machine.Host, "ssh", "", help)
	flags.BoolVar(&machine.Sudo, "sudo", false, "there, run under sudo")
	flags.StringVar(&machine.Binary, "remote-binary", "", "dbdyno for that machine's architecture, as a `FILE` here")
}

// forwardFlags is those of some flags that the user gave. A file of settings is one here, and goes along.
func forwardFlags(command *cobra.Command, flags *pflag.FlagSet) (args []remote.Arg, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		for _, value := range valuesOf(flag) {
			arg := remote.Arg{Text: "--" + flag.Name + "=" + value}
			switch flag.Name {
			case "cpus": // which may name a plan here
				cpus, _ := parseDatabaseCPUs(value)
				arg.Text = "--cpus=" + cpus.String()
			case "sysctl":
				arg, err = fileArg(flag.Name, value, conffile.Sysctl)
			case "config":
				arg, err = fileArg(flag.Name, value, server.SyntaxOf(db.SchemeOf(command.Flag("engine").Value.String())))
			}
			args = append(args, arg)
		}
	})
	return args, err
}

// fileArg sends a file as it is, or if it includes others with those in their places.
func fileArg(flag, path string, syntax conffile.Syntax) (remote.Arg, error) {
	arg := remote.Arg{Text: "--" + flag + "=", FileName: filepath.Base(path)}
	lines, err := textfile.Read(path)
	if err != nil || syntax == "" { // the dbdyno there asks for the engine
		return arg, err
	}
	file := conffile.Parse(path, lines, syntax)
	if errs := file.Findings.Errors(); len(errs) > 0 {
		return arg, errors.New(errs[0].String())
	}
	var text []string
	for _, line := range lines {
		text = append(text, line.Text)
	}
	if len(file.Paths) > 1 {
		text = nil
		for _, entry := range file.Entries {
			if entry.Group != "" {
				text = append(text, "["+entry.Group+"]")
			}
			text = append(text, syntax.Line(entry, ""))
		}
	}
	arg.File = []byte(strings.Join(text, "\n"))
	return arg, nil
}

func (a *app) runThere(ctx context.Context, group, verb string, args []remote.Arg, stdout io.Writer) error {
	a.remote.Stderr, a.remote.AskPassword = a.Stderr, func() (db.Secret, error) { return a.sudoPassword(a.remote.Host) }
	code, err := a.remote.Run(ctx, append([]remote.Arg{{Text: group}, {Text: verb}}, args...), stdout)
	if err == nil && code != exitDone {
		return exitError(code)
	}
	return err
}

func (a *app) sudoPassword(host string) (db.Secret, error) {
	if password := a.Getenv("DBDYNO_SUDO_PASSWORD"); password != "" {
		return db.Secret(password), nil
	}
	terminal, ok := a.Stdin.(*os.File)
	if !ok || !term.IsTerminal(int(terminal.Fd())) {
		return "", fmt.Errorf("sudo on %s is missing or wants a password; run this in a terminal, set DBDYNO_SUDO_PASSWORD, or log in as root", host)
	}
	_, _ = fmt.Fprintf(a.Stderr, "Password for sudo on %s: ", host)
	password, err := term.ReadPassword(int(terminal.Fd()))
	_, _ = fmt.Fprintln(a.Stderr)
	return db.Secret(password), err
}

func (a *app) serveCommand() *cobra.Command {
	var build bool
	command := &cobra.Command{Use: remote.Verb, Hidden: true, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		if build {
			line, err := remote.Build()
			if err == nil {
				_, err = io.WriteString(a.Stdout, line)
			}
			return err
		}
		code, err := remote.Serve(command.Context(), a.Stdin, a.Stdout, func(ctx context.Context, args []string, stdin io.Reader) int {
			return Run(ctx, Env{Args: args, Stdin: stdin, Stdout: a.Stdout, Stderr: a.Stderr, Getenv: a.Getenv})
		})
		if err == nil && code != exitDone {
			return exitError(code)
		}
		return err
	}}
	command.Flags().BoolVar(&build, remote.BuildFlag, false, "name this build")
	return command
}
