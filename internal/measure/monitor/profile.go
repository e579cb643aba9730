package monitor

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/measure/monitor/perf"
	"github.com/dbdyno/dbdyno/internal/result"
)

// planProfile has the source of the database's machine, which is the first, start and stop perf with the window.
func (m *Monitor) planProfile(ctx context.Context) {
	if m.Profile == nil {
		return
	}
	if m.found.Processes == nil {
		m.warnf("there is no profile, since the server's processes were not found")
		return
	}
	options := *m.Profile
	options.CPUs = len(m.found.Processes.CPUs)
	step := func(ctx context.Context, method string) {
		if _, err := call[None](ctx, m.there, method, options); err != nil {
			m.warnf("there is no profile: %v", err)
			m.profiling = false
		}
	}
	m.profiling = true
	step(ctx, "PlanProfile")
	if m.profiling {
		m.profiling = false // until the window begins
		m.sources[0].atWindow = func(ctx context.Context) { m.profiling = true; step(ctx, "StartProfile") }
		m.sources[0].atEnd = func(ctx context.Context) { step(ctx, "StopProfile") }
	}
}

// Profiled reports, after End, whether there is a profile to read.
func (m *Monitor) Profiled() bool { return m.profiling }

// ReadProfile can take a while. It returns nil if it fails.
func (m *Monitor) ReadProfile(ctx context.Context) (*result.Profile, []result.Stack) {
	recording, err := call[perf.Recording](ctx, m.there, "ReadProfile", None{})
	if err != nil {
		m.warnf("there is no profile: %v", err)
		return nil, nil
	}
	for _, gap := range recording.Gaps {
		m.gapf("%s", gap)
	}
	return &recording.Profile, recording.Stacks
}
