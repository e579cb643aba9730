package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/progress"
	"github.com/dbdyno/dbdyno/internal/base/wording"
)

const (
	loadLinePeriod = 2 * time.Second
	loadViewPeriod = 200 * time.Millisecond
)

// FollowLoad shows a load's progress, which it reads from snapshot, until stop is called.
func (c *Console) FollowLoad(snapshot func() progress.Load) (stop func()) {
	period := loadLinePeriod
	if c.Live() {
		period = loadViewPeriod
	}
	start := time.Now()
	ticker := time.NewTicker(period)
	stopping := make(chan struct{})
	stopped := make(chan struct{})

	go func() {
		defer close(stopped)
		announced := 0
		for {
			select {
			case <-stopping:
				c.announceDropped(snapshot().Dropped, announced)
				c.Clear()
				return
			case <-ticker.C:
				load := snapshot()
				announced = c.announceDropped(load.Dropped, announced)
				c.DrawLoad(load, time.Since(start))
			}
		}
	}()

	return func() {
		ticker.Stop()
		close(stopping)
		<-stopped
	}
}

// announceDropped names the dropped tables that have not been announced yet. It returns how many have been now.
func (c *Console) announceDropped(dropped []string, announced int) int {
	if len(dropped) <= announced {
		return announced
	}
	c.Printf("Dropped %s.", strings.Join(dropped[announced:], ", "))
	return len(dropped)
}

// DrawLoad shows a load's progress once.
func (c *Console) DrawLoad(load progress.Load, elapsed time.Duration) {
	done, line := describeLoad(load, elapsed)
	if !c.Live() {
		c.Printf("load: %s", line)
		return
	}
	c.draw([]string{c.withBar(done, line)})
}

// describeLoad returns the share of the current stage that is done, and a line about it.
func describeLoad(load progress.Load, elapsed time.Duration) (done float64, line string) {
	soFar := wording.Clock(elapsed) + " so far"
	switch {
	case load.Awaited != "":
		return 0, "waiting for " + load.Awaited + ", " + soFar
	case load.TotalSteps > 0:
		done = float64(load.Steps) / float64(load.TotalSteps)
		return done, fmt.Sprintf("indexes and statistics, %d of %d steps, %s", load.Steps, load.TotalSteps, soFar)
	case load.TotalRows == 0 || load.Rows <= load.SkippedRows:
		return 0, "preparing the tables, " + soFar
	}

	done = float64(load.Rows) / float64(load.TotalRows)
	total := wording.Integer(load.TotalRows)
	position := fmt.Sprintf("%2d%% of %s rows", int(100*done), total)
	if !load.StillSince.IsZero() {
		return done, position + ", and the server has taken none for " + wording.Clock(time.Since(load.StillSince))
	}
	if load.Rows >= load.TotalRows {
		return done, fmt.Sprintf("all %s rows are sent, %s", total, soFar)
	}

	const maxSeconds = 1e9 // which a time.Duration can still hold
	rate := float64(load.Rows-load.SkippedRows) / elapsed.Seconds()
	secondsLeft := min(math.Ceil(float64(load.TotalRows-load.Rows)/rate), maxSeconds)
	left := wording.Clock(time.Duration(secondsLeft) * time.Second)
	return done, fmt.Sprintf("%s, %s rows/s, %s left", position, wording.Figure(rate), left)
}
