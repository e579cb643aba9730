package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// binary is a file of dbdyno.
type binary struct {
	path   string
	digest string
	// build is the same for all architectures: the commit, unless there were changes beside it. Then it is the digest.
	build string
	// architecture is empty unless the file is for Linux.
	architecture string
}

func readBinary(path string) (*binary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := buildinfo.Read(file)
	if err != nil || !strings.Contains(info.Path, "dbdyno") {
		return nil, fmt.Errorf("%s is not a build of dbdyno", path)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	b, telling := &binary{path: path}, io.Reader(file)
	if program, err := elf.NewFile(file); err == nil && cmp.Or(settings["GOOS"], "linux") == "linux" {
		b.architecture = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[program.Machine]
		// The linker's own digest, if it left one, saves reading the file.
		if id := program.Section(".note.go.buildid"); id != nil && id.Size > 64 {
			telling = id.Open()
		}
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, telling); err != nil {
		return nil, err
	}
	b.digest = fmt.Sprintf("%.12x", hash.Sum(nil))
	if b.build = b.digest; settings["vcs.modified"] == "false" {
		b.build = settings["vcs.revision"]
	}
	return b, nil
}

func ownBinary() (*binary, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return readBinary(path)
}

// OwnBuild names this dbdyno's.
func OwnBuild() (string, error) {
	own, err := ownBinary()
	if err != nil {
		return "", err
	}
	return own.build, nil
}

// Build is the line with which this dbdyno names its build to another.
func Build() (string, error) {
	build, err := OwnBuild()
	return mark + build + "\n", err
}

const cache = `"${XDG_CACHE_HOME:-$HOME/.cache}/dbdyno"`

// findProgram returns a dbdyno there of the same build: that on the PATH, or one that was uploaded, now or before.
// free is true if sudo needs no password.
func (m *Machine) findProgram(ctx context.Context) (program string, free bool, err error) {
	b, err := ownBinary()
	if m.Binary != "" {
		if b, err = readBinary(m.Binary); err != nil {
			err = usage.Mark(fmt.Errorf("--remote-binary: %w", err))
		}
	}
	if err != nil {
		return "", false, err
	}
	installed, uploaded := `"$(command -v dbdyno)"`, cache+"/dbdyno-"+b.digest
	ask := func(program string) string {
		return fmt.Sprintf(`%s %s --%s 2>/dev/null || echo %s; `, program, Verb, BuildFlag, mark)
	}
	script := `echo "` + mark + `$(uname -s -m)"; ` + ask(installed) + ask(uploaded)
	if m.Sudo {
		script += `sudo -n -k true 2>/dev/null && echo ` + mark + `free; `
	}
	lines, err := m.output(ctx, script+"true", nil)
	if err == nil && len(lines) < 3 {
		err = fmt.Errorf("ssh %s: the shell there did not run dbdyno's commands", m.Host)
	}
	if err != nil {
		return "", false, err
	}
	free = slices.Contains(lines[3:], "free")
	switch architecture := map[string]string{"Linux x86_64": "amd64", "Linux aarch64": "arm64", "Linux arm64": "arm64"}[lines[0]]; {
	case lines[1] == b.build:
		return installed, free, nil
	case lines[2] == b.build:
		return uploaded, free, nil
	case architecture == "":
		return "", false, fmt.Errorf("%s runs %s, and dbdyno manages only Linux on amd64 and arm64", m.Host, lines[0])
	case architecture != b.architecture:
		return "", false, usage.Mark(fmt.Errorf("%s is a linux/%s machine, and %s is not for that. In dbdyno's source, run\n"+
			"  CGO_ENABLED=0 GOOS=linux GOARCH=%[2]s go build -o dbdyno-%[2]s ./cmd/dbdyno\nand pass --remote-binary dbdyno-%[2]s",
			m.Host, architecture, cmp.Or(m.Binary, "this dbdyno")))
	}
	return uploaded, free, m.upload(ctx, b, uploaded)
}

// upload gives the file its name only once it has run, and has proved to be whole.
func (m *Machine) upload(ctx context.Context, b *binary, path string) error {
	if m.Uploading != nil {
		m.Uploading()
	} else {
		_, _ = fmt.Fprintf(m.Stderr, "Uploading dbdyno to %s\n", m.Host)
	}
	content, err := os.ReadFile(b.path)
	if err != nil {
		return err
	}
	part := path + ".$$"
	script := fmt.Sprintf(`umask 077 && mkdir -p %[1]s && cat > %[2]s && chmod 700 %[2]s && [ $(wc -c < %[2]s) -eq %[3]d ] && %[2]s %[4]s --%[5]s && mv %[2]s %[6]s || { rm -f %[2]s; exit 1; }`,
		cache, part, len(content), Verb, BuildFlag, path)
	if _, err := m.output(ctx, script, bytes.NewReader(content)); err != nil {
		return fmt.Errorf("upload dbdyno to ~/.cache/dbdyno, where it has to run without this machine's libraries (CGO_ENABLED=0): %w", err)
	}
	return nil
}
