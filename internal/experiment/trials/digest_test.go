package trials

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/server"
)

func setupWithChanges() *Setup {
	return &Setup{
		Variation: server.Variation{Settings: server.Settings{
			{Entry: conffile.Entry{Key: "work_mem", Value: "9MB"}},
			{Entry: conffile.Entry{Key: "my.key", Value: "hunter2"}},
		}},
		Host: []plan.Change{{Key: "vm.swappiness", To: "1"}},
	}
}

// pointWithFile returns the point of a setup that also reads a file.
func pointWithFile(t *testing.T, content string) record.Point {
	t.Helper()
	setup := setupWithChanges()
	setup.InputFiles = []string{filepath.Join(t.TempDir(), "input")}
	if err := os.WriteFile(setup.InputFiles[0], []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	digest, former, err := setup.Digests()
	if err != nil {
		t.Fatal(err)
	}
	return record.Point{Digest: digest, FormerDigests: former}
}

func TestTheDigestsOfEarlierVersionsStillMatch(t *testing.T) {
	const ofSyntaxZero, withoutFiles = "aaf4ee74ca91", "81581cda53fc"
	point := pointWithFile(t, "terminals=1\n")
	for _, stored := range []string{ofSyntaxZero, withoutFiles} {
		if !point.Matches(record.Point{Digest: stored}) {
			t.Errorf("%s is not among %q", stored, point.FormerDigests)
		}
	}

	digest, _, err := setupWithChanges().Digests()
	if digest != withoutFiles || err != nil {
		t.Errorf("without files the digest is %s, %v", digest, err)
	}
}

func TestTheDigestFollowsAFileButNotItsPassword(t *testing.T) {
	stored := pointWithFile(t, "terminals=1\npassword=first\nconn=postgres://u:first@h/d\n")
	if pointWithFile(t, "terminals=2\npassword=first\nconn=postgres://u:first@h/d\n").Matches(stored) {
		t.Error("a changed file matches")
	}
	if !pointWithFile(t, "terminals=1\npassword=second\nconn=postgres://u:second@h/d\n").Matches(stored) {
		t.Error("the digest depends on a password")
	}
}

// A secret that does not look like one is in the digest, but in so few bits that wrong guesses fit too.
func TestTheDigestOfAFileCannotConfirmAGuess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte("pin=4711\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	fingerprint, err := fingerprintFiles([]string{path})
	if bits := 4 * len(fingerprint); bits != 16 || err != nil {
		t.Errorf("the fingerprint %s has %d bits, %v", fingerprint, bits, err)
	}
}
