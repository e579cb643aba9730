package installed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// askTimeout limits one run of a program that only prints something.
const askTimeout = time.Minute

// Identify asks a program what it is.
func Identify(ctx context.Context, path string) (Program, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Program{}, err
	}
	path, err = filepath.EvalSymlinks(path) // the server's other programs are beside the file itself
	if err != nil {
		return Program{}, err
	}

	unknown := fmt.Errorf("%s --version names no server that dbdyno knows", path)
	candidates := enginesNamed(filepath.Base(path))
	if len(candidates) == 0 {
		return Program{}, unknown
	}
	output, err := Program{Engine: candidates[0], Path: path}.Ask(ctx, "--version")
	if err != nil {
		return Program{}, err
	}

	for _, engine := range candidates {
		text, brand := packagingOf(engine).ReadVersion(output)
		if text == "" {
			continue
		}
		version, err := ParseVersion(text)
		return Program{Engine: engine, Version: version, Path: path, Brand: brand}, err
	}
	return Program{}, unknown
}

// enginesNamed lists the products whose program a file may be, going by the start of its name.
func enginesNamed(fileName string) []db.Scheme {
	beginsName := func(name string) bool { return strings.HasPrefix(fileName, name) }
	var named, others []db.Scheme
	for _, engine := range db.SchemesWith[Provider]() {
		packaging := packagingOf(engine)
		switch {
		case packaging.TakesAnyName:
			others = append(others, engine)
		case slices.ContainsFunc(packaging.Names, beginsName):
			named = append(named, engine)
		}
	}
	if len(named) > 0 {
		return named
	}
	return others
}

// Ask runs the program with options that only make it print something, and returns what it printed.
// It keeps the program from the machine's configuration files.
func (p Program) Ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()

	packaging := packagingOf(p.Engine)
	args = slices.Concat(packaging.AskArguments, args)
	var output, messages strings.Builder
	command := exec.CommandContext(ctx, p.Path, args...)
	command.Env = slices.Concat(os.Environ(), []string{"LC_ALL=C"}, p.Environment())
	command.WaitDelay = time.Second
	command.Stdout = &output
	command.Stderr = &messages
	// Ctrl-C reaches a whole process group, and a server that is being put back must still start.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	slog.Debug("asking a server's program", "program", p.Path, "arguments", args)
	err := command.Run()
	if _, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(messages.String(), "\n")
		err = fmt.Errorf("%s does not run: %w: %s", p.Path, err, reason)
	}

	if packaging.AnswersOnStderr {
		return messages.String(), err
	}
	return output.String(), err
}

// Environment returns the variables that the program needs, which a login script would set.
func (p Program) Environment() []string {
	packaging := packagingOf(p.Engine)
	home := filepath.Dir(filepath.Dir(p.Path))

	var variables []string
	if packaging.OwnLibraries {
		libraries := filepath.Join(home, "lib") + ":" + os.Getenv("LD_LIBRARY_PATH")
		variables = append(variables, "LD_LIBRARY_PATH="+strings.TrimSuffix(libraries, ":"))
	}
	if packaging.HomeVariable != "" {
		variables = append(variables, packaging.HomeVariable+"="+home)
	}
	return variables
}
