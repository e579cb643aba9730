package scratch_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
)

func TestOnlyADirectoryWhoseMakerHasEndedIsAbandoned(t *testing.T) {
	parent := t.TempDir()
	path := func(name string) string { return filepath.Join(parent, scratch.Prefix+name) }
	_, remove, err := scratch.Make(parent, "live-")
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	for _, name := range []string{"ended", "moved", "kept", "foreign"} {
		if err := os.Mkdir(path(name), 0o700); err != nil {
			t.Fatal(err)
		}
		release, err := scratch.Mark(path(name))
		if err != nil {
			t.Fatal(err)
		}
		release()
	}
	scratch.Keep(path("kept"))
	if os.Chown(path("foreign"), os.Geteuid()+1, -1) != nil { // which only root can
		scratch.Keep(path("foreign"))
	}
	err = errors.Join(os.Mkdir(path("unmarked"), 0o700), os.Rename(path("moved"), path("saved")),
		os.Symlink(path("ended"), path("link")))
	if err != nil {
		t.Fatal(err)
	}

	var found []string
	scratch.Abandoned(parent, func(directory string) { found = append(found, filepath.Base(directory)) })
	if len(found) != 1 || found[0] != scratch.Prefix+"ended" {
		t.Errorf("abandoned: %v", found)
	}
}
