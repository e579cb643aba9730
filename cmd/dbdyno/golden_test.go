package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dbdyno/dbdyno/internal/host/kernel/kerneltest"
)

var (
	updateGolden  = flag.Bool("update", false, "write what the golden scripts print into the scripts")
	goldenProgram = flag.String("program", "", "run the golden scripts with this build of dbdyno, by its absolute path")
)

// TestGolden runs the scripts in testdata/script. Each collects what its commands print in the file "transcript", and
// ends by comparing that with its own section "want". They have these commands beside those of testscript:
//
//	dbdyno ARGS...      runs dbdyno, and records its output and its exit code
//	quietly ARGS...     runs dbdyno, which must succeed, and records nothing
//	repeat ARGS...      measures, records the stored settings and repeat command, and dry-runs that command
//	record FILE         records a file, or the text of an HTML page
//	fixture PATH DIR    copies a directory of the repository to DIR
//	machine FILE DIR    makes DIR a snapshot of the sys and proc that FILE in testdata describes
func TestGolden(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs(repository)
	must(t, err)

	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join("testdata", "script"),
		UpdateScripts: *updateGolden,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dbdyno":  scriptCommand(t, root, script.runAndRecord),
			"quietly": scriptCommand(t, root, script.runQuietly),
			"repeat":  scriptCommand(t, root, script.recordRepeatCommand),
			"record":  scriptCommand(t, root, script.recordFile),
			"fixture": scriptCommand(t, root, script.copyFixture),
			"machine": scriptCommand(t, root, script.makeMachine),
		},
	})
}

// script is a golden script while it runs.
type script struct {
	*testscript.TestScript
	t          *testing.T
	repository string
}

func scriptCommand(
	t *testing.T, repository string, command func(script, []string),
) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(script{TestScript: ts, t: t, repository: repository}, args)
	}
}

// printed is the outcome of one command.
type printed struct {
	stdout, stderr string
	code           int
}

// run runs dbdyno with an environment that tells it nothing about this machine or its user.
func (s script) run(args []string) printed {
	path := *goldenProgram
	if path == "" {
		var err error
		path, err = os.Executable()
		s.Check(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()

	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, path, args...)
	command.Dir = s.MkAbs(".")
	command.Env = []string{asProgram + "=1", "TZ=UTC", "HOME=" + s.Getenv("WORK"), "TMPDIR=" + s.Getenv("TMPDIR")}
	command.Stdout = &stdout
	command.Stderr = &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		s.Check(err)
	}
	return printed{stdout: stdout.String(), stderr: stderr.String(), code: command.ProcessState.ExitCode()}
}

func (s script) mustRun(args []string) string {
	outcome := s.run(args)
	if outcome.code != 0 {
		s.Fatalf("dbdyno %q exited with %d:\n%s%s", args, outcome.code, outcome.stdout, outcome.stderr)
	}
	return outcome.stdout
}

func (s script) runAndRecord(args []string) {
	outcome := s.run(args)

	var text strings.Builder
	text.WriteString(withoutMarkup(outcome.stdout))
	for line := range strings.Lines(outcome.stderr) {
		text.WriteString("[stderr] " + line)
	}
	if outcome.code != 0 {
		fmt.Fprintf(&text, "[exit %d]\n", outcome.code)
	}
	s.record("dbdyno "+strings.Join(args, " "), text.String())
}

func (s script) runQuietly(args []string) {
	_, err := fmt.Fprint(s.Stdout(), s.mustRun(args))
	s.Check(err)
}

func (s script) recordRepeatCommand(args []string) {
	var stored struct {
		Command  []string        `json:"command"`
		Settings json.RawMessage `json:"settings"`
	}
	s.Check(json.Unmarshal([]byte(s.mustRun(append(args, "--json"))), &stored))
	s.record("repeat "+strings.Join(args, " "),
		fmt.Sprintf("command: %s\nsettings: %s\n", strings.Join(stored.Command, " "), stored.Settings))

	// A dry run of bench would add all the statements of its load, which another script pins.
	if stored.Command[1] == "run" {
		s.runAndRecord(append(stored.Command[1:], "--dry-run"))
	}
}

func (s script) recordFile(args []string) {
	s.record("record "+args[0], withoutMarkup(s.ReadFile(args[0])))
}

func (s script) copyFixture(args []string) {
	s.Check(os.CopyFS(s.MkAbs(args[1]), os.DirFS(filepath.Join(s.repository, args[0]))))
}

func (s script) makeMachine(args []string) {
	description, err := os.ReadFile(filepath.Join("testdata", args[0]))
	s.Check(err)
	s.Check(os.Symlink(string(kerneltest.Tree(s.t, string(description))), s.MkAbs(args[1])))
}

// record adds a command and its output to the transcript.
func (s script) record(command, output string) {
	transcript, err := os.OpenFile(s.MkAbs("transcript"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.Check(err)
	_, err = fmt.Fprint(transcript, s.normalise("$ "+command+"\n"+output+"\n"))
	s.Check(errors.Join(err, transcript.Close()))
}

var (
	longFraction  = regexp.MustCompile(`\b\d+\.\d{9,}(e[-+]\d+)?\b`)
	jobName       = regexp.MustCompile(`"dbdyno-\w{8}"`)
	temporaryName = regexp.MustCompile(`(\$WORK/\.tmp/dbdyno-)[\w-]+`)
)

// normalise takes out what differs from one machine or run to the next.
func (s script) normalise(text string) string {
	text = strings.ReplaceAll(text, s.Getenv("WORK"), "$WORK")
	text = temporaryName.ReplaceAllString(text, "${1}TEMPORARY")
	text = jobName.ReplaceAllString(text, `"dbdyno-JOB"`)

	// Processors that fuse a multiplication and an addition give other last digits.
	return longFraction.ReplaceAllStringFunc(text, func(digits string) string {
		number, err := strconv.ParseFloat(digits, 64)
		s.Check(err)
		return strconv.FormatFloat(number, 'g', 9, 64)
	})
}

var (
	unseenElement = regexp.MustCompile(`(?s)<(style|script)\b.*?</(style|script)>`)
	endOfBlock    = regexp.MustCompile(`</(title|h\d|p|li|tr|dd|div|pre|summary|caption|figcaption|svg|nav|section)>`)
	endOfCell     = regexp.MustCompile(`</(td|th|dt|text)>`)
	tag           = regexp.MustCompile(`<[^>]*>`)
)

// withoutMarkup reduces an HTML page to its text, with a line for each block. It leaves any other text alone.
func withoutMarkup(page string) string {
	if !strings.HasPrefix(strings.ToLower(page), "<!doctype html") {
		return page
	}
	page = unseenElement.ReplaceAllString(page, "")
	page = strings.ReplaceAll(page, "\n", " ")
	page = endOfBlock.ReplaceAllString(page, "\n")
	page = endOfCell.ReplaceAllString(page, " | ")
	page = html.UnescapeString(tag.ReplaceAllString(page, " "))

	var text strings.Builder
	for line := range strings.Lines(page) {
		if words := strings.Fields(line); len(words) > 0 {
			text.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return text.String()
}
