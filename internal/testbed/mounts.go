package testbed

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const ownMounts = "DBDYNO_TEST_OWN_MOUNTS"

// WithOwnMounts runs the test again in a mount namespace of its own, and returns true there.
func WithOwnMounts(t *testing.T) bool {
	t.Helper()
	if os.Getenv(ownMounts) != "" {
		return true
	}
	Slow(t)
	if os.Geteuid() != 0 {
		Require(t, errors.New("only root can mount"))
	}
	command := exec.CommandContext(t.Context(), Program(t, "unshare"), "--mount", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), ownMounts+"=1")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	} else if strings.Contains(string(output), "--- SKIP") {
		Missing(t, "%s", output)
	}
	return false
}

// Mount mounts something on a new directory until the test ends. It is for a test WithOwnMounts.
func Mount(t *testing.T, args ...string) string {
	t.Helper()
	directory := OpenDirectory(t)
	MountOn(t, directory, args...)
	return directory
}

// MountOn is Mount for a directory that is there.
func MountOn(t *testing.T, directory string, args ...string) {
	t.Helper()
	if os.Getenv(ownMounts) == "" {
		t.Fatal("this test shares the machine's mounts")
	}
	if output, err := exec.CommandContext(t.Context(), "mount", append(args, directory)...).CombinedOutput(); err != nil {
		Missing(t, "this kernel cannot mount %v: %s", args, output)
	}
	t.Cleanup(func() { _ = syscall.Unmount(directory, 2) }) // once nothing uses it
}
