//go:build !linux

package runner

import (
	"context"
	"time"
)

// FilesPerAlarm is the files that a terminal of an open loop needs besides its connection.
const FilesPerAlarm = 0

// alarm wakes a terminal when its transaction is due.
type alarm struct{ ctx context.Context }

func newAlarm(ctx context.Context) (*alarm, error) { return &alarm{ctx}, nil }

// sleep returns false if the context has ended.
func (a *alarm) sleep(d time.Duration) bool { return d <= 0 || sleep(a.ctx, d) }

func (a *alarm) close() {}
