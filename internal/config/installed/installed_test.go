package installed_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase"
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
	"github.com/dbdyno/dbdyno/internal/engine/yashan"
)

// install writes a program that prints a line, if it is asked for its version alone and finds its libraries.
func install(t *testing.T, name, line string) (home string) {
	t.Helper()
	home = t.TempDir()
	script := `#!/bin/sh
[ "$*" = --version ] && [ "$LD_LIBRARY_PATH" = "${0%/bin/*}/lib" ] ||
	{ echo 'error while loading shared libraries' >&2; exit 127; }
echo ` + line + "\n"
	if err := os.Mkdir(filepath.Join(home, "bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "bin", name), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return home
}

func TestProgramsWithTheirOwnLibraries(t *testing.T) {
	t.Setenv("LD_LIBRARY_PATH", "")
	const build = " compiled at 2024-07-31 21:39:16 commit 0 last mr'"
	cases := []struct {
		engine           db.Scheme
		name, line, want string
	}{
		{opengauss.Scheme, "gaussdb", "'gaussdb (openGauss 5.0.3 build 89d144c2)" + build, "openGauss 5.0.3"},
		{opengauss.Scheme, "gaussdb", "'gaussdb (openGauss-lite 7.0.0-RC1 build 10d38387)" + build, "openGauss 7.0"},
		{opengauss.Scheme, "mogdb", "'gaussdb (MogDB 2.1.1 build b5f25b20)" + build, "MogDB 2.1.1"},
		{opengauss.Scheme, "gaussdb", "'gaussdb (GaussDB Kernel V500R002C00 build 1f1f1f1f)'", "names no server"},
		{oceanbase.Scheme, "observer", "'observer (OceanBase_CE 4.2.1.8)' >&2", "OceanBase 4.2.1"},
		{oceanbase.Scheme, "observer", "'observer (OceanBase CE 3.1.4)' >&2", "OceanBase 3.1.4"},
		{oceanbase.Scheme, "observer", "'observer (OceanBase 4.3.5.2)' >&2", "OceanBase 4.3.5"},
		{yashan.Scheme, "yasdb", "", "cannot run the programs of YashanDB"},
	}
	for _, c := range cases {
		program, err := installed.Find(t.Context(), c.engine, install(t, c.name, c.line), installed.Version{})
		if (err == nil && program.String() != c.want) || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %s, %v; want %s", c.line, program, err, c.want)
		}
	}
}

func TestGaussHomeComesBeforeThePath(t *testing.T) {
	onPath := install(t, "gaussdb", "'gaussdb (openGauss 6.0.0 build 0)'")
	inHome := install(t, "gaussdb", "'gaussdb (openGauss 3.0.5 build 0)'")
	t.Setenv("LD_LIBRARY_PATH", "")
	t.Setenv("PATH", filepath.Join(onPath, "bin"))

	for home, want := range map[string]string{"": "openGauss 6.0", inHome: "openGauss 3.0.5"} {
		t.Setenv("GAUSSHOME", home)
		program, err := installed.Find(t.Context(), opengauss.Scheme, "", installed.Version{})
		if err != nil || program.String() != want {
			t.Errorf("with GAUSSHOME=%s: got %s, %v", home, program, err)
		}
	}
}

func TestCtrlCDoesNotReachAProgramThatIsAsked(t *testing.T) {
	// Only the leader of a process group has one with its own id.
	if _, err := (installed.Program{Path: "/bin/sh"}).Ask(t.Context(), "-c", "kill -0 -$$"); err != nil {
		t.Error(err)
	}
}
