package testbed

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// ownMountsVariable is set for a test that runs in a mount namespace of its own.
const ownMountsVariable = "DBDYNO_TEST_OWN_MOUNTS"

// WithOwnMounts runs the test again in a mount namespace of its own. It returns true there, and false in the first
// process, where the test must then return.
func WithOwnMounts(t *testing.T) bool {
	t.Helper()
	if os.Getenv(ownMountsVariable) != "" {
		return true
	}
	unshare := Program(t, "unshare")
	if os.Geteuid() != 0 {
		Missing(t, "only root can mount")
	}

	command := exec.CommandContext(t.Context(), unshare, "--mount", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), ownMountsVariable+"=1")
	output, err := command.CombinedOutput()
	adoptOutcome(t, output, err)
	return false
}

// adoptOutcome gives a test the outcome of its run in another process, which had -test.v.
func adoptOutcome(t *testing.T, output []byte, err error) {
	t.Helper()
	switch {
	case err != nil:
		t.Errorf("%v\n%s", err, output)
	case bytes.Contains(output, []byte("--- SKIP")):
		Missing(t, "%s", output)
	case !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")):
		t.Errorf("the test did not run in the other process:\n%s", output)
	default:
		t.Logf("%s", output)
	}
}

// Mount mounts something on a new directory until the test ends. The test must run WithOwnMounts.
func Mount(t *testing.T, args ...string) string {
	t.Helper()
	directory := PublicTempDir(t)
	MountOn(t, directory, args...)
	return directory
}

// MountOn is like Mount, for a directory that exists.
func MountOn(t *testing.T, directory string, args ...string) {
	t.Helper()
	if os.Getenv(ownMountsVariable) == "" {
		t.Fatal("this test shares the machine's mounts")
	}
	output, err := exec.CommandContext(t.Context(), "mount", append(args, directory)...).CombinedOutput()
	if err != nil {
		Missing(t, "this kernel cannot mount %v: %s", args, output)
	}

	const onceUnused = 2 // MNT_DETACH, which package syscall has only on Linux
	t.Cleanup(func() { _ = syscall.Unmount(directory, onceUnused) })
}
