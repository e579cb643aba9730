package console

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/base/progress"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// WatchLoad is the old form of FollowLoad.
func (c *Console) WatchLoad(p *workload.Progress) (stop func()) {
	return c.FollowLoad(func() progress.Load { return snapshotOf(p) })
}

// ShowLoad is the old form of DrawLoad.
func (c *Console) ShowLoad(p *workload.Progress, elapsed time.Duration) {
	c.DrawLoad(snapshotOf(p), elapsed)
}

func snapshotOf(p *workload.Progress) progress.Load {
	load := progress.Load{
		Rows: p.Rows.Load(), SkippedRows: p.SkippedRows.Load(), TotalRows: p.TotalRows.Load(),
		Steps: p.Steps.Load(), TotalSteps: p.TotalSteps.Load(),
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
