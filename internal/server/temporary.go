package server

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// SpareTemporaryDirectory holds the temporary servers that cannot be in TMPDIR.
const SpareTemporaryDirectory = "/var/tmp"

// CreateTemporary makes and starts a server that is tied to this process, in a new directory in TMPDIR if its account
// can reach that, and else in /var/tmp. Without TMPDIR, it passes over a /tmp that is in memory, where commits cost nothing.
func CreateTemporary(ctx context.Context, request Request) (*Server, error) {
	account, err := FindAccount(request.Account)
	if err != nil {
		return nil, usage.Mark(err)
	}
	parent, err := resolve(os.TempDir())
	if err != nil || account.reach(parent) != nil || (os.Getenv("TMPDIR") == "" && kernel.Live.MountOf(parent).Type == "tmpfs") {
		parent = SpareTemporaryDirectory
	}
	request.Start, request.Tied, request.temporary = true, true, true
	name := scratch.Prefix + string(request.Program.Engine) + "-" + strings.ToLower(rand.Text()[:8])
	return Create(ctx, filepath.Join(parent, name), request)
}

// Discard destroys a temporary server, with whatever else has been put in its directory.
func (s *Server) Discard(ctx context.Context) error {
	if s.unmark != nil {
		defer s.unmark()
	}
	if _, err := s.destroy(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	return os.RemoveAll(s.Directory)
}

// RemoveAbandoned removes a temporary directory whose command was killed, and first destroys any server in it.
func RemoveAbandoned(ctx context.Context, directory string) error {
	if kernel.Live.Exists(filepath.Join(directory, specFile)) {
		if _, err := Destroy(ctx, directory); err != nil {
			return err
		}
	}
	return os.RemoveAll(directory)
}
