package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	loadLinePeriod = 2 * time.Second
	loadViewPeriod = 200 * time.Millisecond
)

// WatchLoad shows a load's progress until stop is called.
func (c *Console) WatchLoad(progress *result.LoadProgress) (stop func()) {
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
				c.announceDropped(progress, announced)
				c.Clear()
				return
			case <-ticker.C:
				announced = c.announceDropped(progress, announced)
				c.ShowLoad(progress, time.Since(start))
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
func (c *Console) announceDropped(progress *result.LoadProgress, announced int) int {
	dropped := progress.Dropped.Load()
	if dropped == nil || len(*dropped) <= announced {
		return announced
	}
	c.Printf("Dropped %s.", strings.Join((*dropped)[announced:], ", "))
	return len(*dropped)
}

// ShowLoad shows a load's progress once.
func (c *Console) ShowLoad(progress *result.LoadProgress, elapsed time.Duration) {
	done, line := describeLoad(progress, elapsed)
	if !c.Live() {
		c.Printf("load: %s", line)
		return
	}
	c.draw([]string{c.withBar(done, line)})
}

// describeLoad returns the share of the current stage that is done, and a line about it.
func describeLoad(progress *result.LoadProgress, elapsed time.Duration) (done float64, line string) {
	soFar := wording.Clock(elapsed) + " so far"
	if awaited := progress.Awaited.Load(); awaited != nil {
		return 0, "waiting for " + *awaited + ", " + soFar
	}
	if totalSteps := progress.TotalSteps.Load(); totalSteps > 0 {
		steps := progress.Steps.Load()
		line = fmt.Sprintf("indexes and statistics, %d of %d steps, %s", steps, totalSteps, soFar)
		return float64(steps) / float64(totalSteps), line
	}

	rows := progress.Rows.Load()
	skipped := progress.SkippedRows.Load()
	total := progress.TotalRows.Load()
	if total == 0 || rows <= skipped {
		return 0, "preparing the tables, " + soFar
	}

	done = float64(rows) / float64(total)
	position := fmt.Sprintf("%2d%% of %s rows", int(100*done), wording.Integer(total))
	if since := progress.StillSince.Load(); since != nil {
		return done, position + ", and the server has taken none for " + wording.Clock(time.Since(*since))
	}
	if rows >= total {
		return done, fmt.Sprintf("all %s rows are sent, %s", wording.Integer(total), soFar)
	}

	const maxSeconds = 1e9 // a time.Duration cannot hold much more
	rate := float64(rows-skipped) / elapsed.Seconds()
	secondsLeft := min(math.Ceil(float64(total-rows)/rate), maxSeconds)
	left := wording.Clock(time.Duration(secondsLeft) * time.Second)
	return done, fmt.Sprintf("%s, %s rows/s, %s left", position, wording.Figure(rate), left)
}
