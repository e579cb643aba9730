//go:build !linux

package runner

import "context"

// FilesPerAlarm is the files that a terminal of an open loop needs besides its connection.
const FilesPerAlarm = 0

func newPreciseAlarm(ctx context.Context) (alarm, error) { return newTimerAlarm(ctx) }
func newPreciseBell(ctx context.Context) (bell, error)   { return newTimerBell(ctx) }
