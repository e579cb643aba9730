package workload

import (
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/progress"
)

// Progress is how far a load has got. It may be read while the load runs. Package progress explains its fields.
type Progress struct {
	Rows, SkippedRows, TotalRows atomic.Int64
	Steps, TotalSteps            atomic.Int64
	Awaited                      atomic.Pointer[string]
	StillSince                   atomic.Pointer[time.Time]
	Dropped                      atomic.Pointer[[]string]

	chunks  atomic.Int64 // counts the chunks that were committed
	storing atomic.Bool  // is true while there are rows to store
}

// Snapshot returns the state of the load at this moment.
func (p *Progress) Snapshot() progress.Load {
	load := progress.Load{
		Rows:        p.Rows.Load(),
		SkippedRows: p.SkippedRows.Load(),
		TotalRows:   p.TotalRows.Load(),
		Steps:       p.Steps.Load(),
		TotalSteps:  p.TotalSteps.Load(),
	}
	if awaited := p.Awaited.Load(); awaited != nil {
		load.Awaited = *awaited
	}
	if since := p.StillSince.Load(); since != nil {
		load.StillSince = *since
	}
	if dropped := p.Dropped.Load(); dropped != nil {
		load.Dropped = *dropped
	}
	return load
}

// position changes whenever a load gets further.
type position struct {
	rows, chunks, steps int64
	storing             bool
}

func (p *Progress) position() position {
	return position{rows: p.Rows.Load(), chunks: p.chunks.Load(), steps: p.Steps.Load(), storing: p.storing.Load()}
}
