//go:build !linux

package runner

import "context"

// FilesPerSleeper is the number of files that a terminal which sleeps needs besides its connection.
const FilesPerSleeper = 0

func newPreciseSleeper(ctx context.Context) (sleeper, error) { return newGoSleeper(ctx) }

func newPreciseTimer(ctx context.Context) (timer, error) { return newGoTimer(ctx) }
