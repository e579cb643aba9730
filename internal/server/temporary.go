package server

import (
	"context"
	"os"
	"path/filepath"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// SpareTemporaryDirectory holds the temporary servers that cannot be in TMPDIR.
const SpareTemporaryDirectory = "/var/tmp"

// CreateTemporary makes and starts a server in a new temporary directory. The server ends with this process.
func CreateTemporary(ctx context.Context, request Request) (*Server, error) {
	account, err := FindAccount(request.Account)
	if err != nil {
		return nil, usage.Mark(err)
	}
	request.Start = true
	request.Tied = true
	request.temporary = true
	name := scratch.Prefix + string(request.Program.Engine) + "-" + randomName(8)
	return Create(ctx, filepath.Join(temporaryParent(account), name), request)
}

// temporaryParent returns TMPDIR if the account can enter it, and otherwise SpareTemporaryDirectory. Without TMPDIR,
// it passes over a /tmp that is in memory, where commits would cost nothing.
func temporaryParent(account Account) string {
	parent, err := resolve(os.TempDir())
	if err != nil || account.checkCanEnter(parent) != nil {
		return SpareTemporaryDirectory
	}
	if os.Getenv("TMPDIR") == "" && kernel.Live.MountOf(parent).Type == "tmpfs" {
		return SpareTemporaryDirectory
	}
	return parent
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
