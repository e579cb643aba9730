package installed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// MogDB is the Brand of that product, whose versions are its own.
const MogDB = "MogDB"

var versionLine = regexp.MustCompile(`(\(PostgreSQL\)| Ver|\((?:openGauss(?:-lite)?|MogDB|OceanBase(?:[ _]CE)?)) (\d\S*)`)

// Identify asks a program what it is.
func Identify(ctx context.Context, path string) (Program, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path) // its other programs are beside the file itself
	}
	if err != nil {
		return Program{}, err
	}
	program := Program{Engine: db.MySQL, Path: path}
	for _, engine := range []db.Scheme{db.Postgres, db.OpenGauss, db.OceanBase} {
		for _, name := range productOf(engine).names {
			if strings.HasPrefix(filepath.Base(path), name) {
				program.Engine = engine
			}
		}
	}
	output, err := program.Ask(ctx, "--version")
	if err != nil {
		return Program{}, err
	}
	match := versionLine.FindStringSubmatch(output)
	switch {
	case match == nil:
		return Program{}, fmt.Errorf("%s --version names no server that dbdyno knows", path)
	case program.Engine == db.MySQL && strings.Contains(output, "MariaDB"):
		program.Engine = db.MariaDB
	case match[1] == "("+MogDB:
		program.Brand = MogDB
	}
	program.Version, err = ParseVersion(match[2])
	return program, err
}

// Ask runs the program with options that only make it print something, and keeps it from the machine's my.cnf.
func (p Program) Ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if p.Engine == db.MySQL || p.Engine == db.MariaDB {
		args = append([]string{"--no-defaults"}, args...)
	}
	var output, messages strings.Builder
	command := exec.CommandContext(ctx, p.Path, args...)
	command.Env, command.WaitDelay = append(append(os.Environ(), "LC_ALL=C"), p.Environment()...), time.Second
	command.Stdout, command.Stderr = &output, &messages
	// Ctrl-C reaches a whole process group, and a server that is being put back must still start.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err := command.Run()
	if _, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(messages.String(), "\n")
		err = fmt.Errorf("%s does not run: %w: %s", p.Path, err, reason)
	}
	if p.Engine == db.OceanBase { // which prints all to standard error
		return messages.String(), err
	}
	return output.String(), err
}

// Environment is the variables that the program needs. openGauss and OceanBase bring their own libraries, and leave
// it to a login script to name them.
func (p Program) Environment() []string {
	if p.Engine != db.OpenGauss && p.Engine != db.OceanBase {
		return nil
	}
	home := filepath.Dir(filepath.Dir(p.Path))
	libraries := "LD_LIBRARY_PATH=" + strings.TrimSuffix(filepath.Join(home, "lib")+":"+os.Getenv("LD_LIBRARY_PATH"), ":")
	if p.Engine == db.OceanBase {
		return []string{libraries}
	}
	return []string{libraries, "GAUSSHOME=" + home}
}
