package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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

type exitError = usage.ExitError

var errFault = usage.ErrFault

type share struct{}

const shardsDirectory = "shards"
