package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// awaitReady has no deadline while the server lives and says that it is starting, since recovery can take hours.
func (s *Server) awaitReady(ctx context.Context, p *process, at address, mark logMark) error {
	var err error
	traits, refusals := s.flavor.traits(), 0
	waitErr := await(ctx, func() bool {
		ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
		defer cancel()
		if p.Cache, err = s.flavor.probe(ctx, s, at); err == nil || !p.Runs() || usage.Is(err) {
			return true
		}
		if refusal, ok := errors.AsType[*db.ServerError](err); (ok && refusal.Code != traits.starting) || errors.Is(err, errStranger) || errors.Is(err, os.ErrNotExist) {
			refusals++
		}
		return refusals == traits.patience
	})
	switch {
	case waitErr != nil:
		return fmt.Errorf("wait for the server: %w", waitErr)
	case err == nil:
		return durable.WriteJSON(s.File(processFile), p, 0o600)
	case usage.Is(err):
		return err
	case p.Runs():
		return fmt.Errorf("the server runs, but dbdyno cannot use it: %w", err)
	default:
		return fmt.Errorf("%s did not start%s%s", s.Program, s.fullDisks(), s.cause(s.logFrom(mark)))
	}
}

var errStranger = errors.New("another server answers on its port")

// identify makes sure that the server that answers is this one, with a query for its data directory and the bytes of its page cache.
func (s *Server) identify(ctx context.Context, at address, user, sql string) (bytesize.Size, error) {
	conn, err := s.connect(ctx, at, user)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return 0, err
	}
	if len(rows) != 1 || filepath.Clean(rows[0][0]) != s.DataDirectory() {
		return 0, errStranger
	}
	cache, err := strconv.ParseInt(rows[0][1], 10, 64)
	return bytesize.Size(cache), err
}
