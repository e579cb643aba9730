package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Report is what came of a plan.
type Report struct {
	// Build is that of the shards' dbdyno.
	Build string
	// LoadBegun is true if rows may have been stored, and Loaded is set if all shards have finished with that.
	LoadBegun bool
	Loaded    *Loaded
	// Results is the directories of the shards that delivered one, and Lost is why the others did not, by number.
	Results []string
	Lost    map[int]string
	// Findings is what only the controller knows of a run.
	Findings finding.List
}

func (c *controller) conclude(ctx context.Context) (Report, error) {
	c.blame(ctx)
	c.report.LoadBegun = !c.live.loadBegan.IsZero()
	failed := slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool { return s.err == nil })
	c.report.Lost = map[int]string{}
	for _, s := range c.shards {
		_, unreadable := result.Read(c.directory(s))
		switch {
		case s.err != nil:
			c.report.Lost[s.number] = fmt.Sprintf("%s: %s", c.Transport.Name(s.number), oneLine(s.err.Error()))
		case unreadable != nil:
			c.report.Lost[s.number] = c.Transport.Name(s.number) + ": it was stopped before it began"
		default:
			c.report.Results = append(c.report.Results, c.directory(s))
		}
	}
	if c.running && len(c.report.Results) == 0 {
		c.salvage(failed)
	}
	switch {
	case c.running && len(c.report.Results) > 0:
		return c.report, nil
	case len(failed) > 0:
		return c.report, c.describe(failed)
	default:
		return c.report, ctx.Err()
	}
}

// salvage lets what had come from one shard stand for a run that lost them all, so that there is a result to say so.
func (c *controller) salvage(failed []*shard) {
	for _, s := range failed {
		if _, err := result.Read(c.directory(s)); err == nil {
			c.report.Findings.Addf(result.TopicShards, finding.Error, "shard %d/%d was lost, and the figures are what had come from it: %s",
				s.number, len(c.shards), c.report.Lost[s.number])
			c.report.Results = []string{c.directory(s)}
			delete(c.report.Lost, s.number)
			return
		}
	}
}

// blame leaves out the shards that were ended from outside if another failed by itself, unless a run misses their results.
func (c *controller) blame(ctx context.Context) {
	outside := func(s *shard) bool { return errors.As(s.err, new(outsideError)) }
	bystander := func(s *shard) bool { return outside(s) && (s.delivered || !c.running) }
	caused := slices.ContainsFunc(c.shards, func(s *shard) bool { return s.err != nil && !bystander(s) })
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, s := range c.shards {
		switch {
		case !outside(s):
		case caused && bystander(s):
			s.err = nil
		default:
			s.err = errors.New(joinKnown("; ", s.err.Error(), c.Transport.Explain(ctx, s.number)))
		}
	}
}

// describe names each reason once. It is a usage error if all are.
func (c *controller) describe(failed []*shard) error {
	const most = 10
	var lines []string
	refused := !slices.ContainsFunc(failed, func(s *shard) bool { return !usage.Is(s.err) })
	for len(failed) > 0 && len(lines) < most {
		first := failed[0]
		var others idset.Set
		failed = slices.DeleteFunc(failed[1:], func(s *shard) bool {
			same := s.err.Error() == first.err.Error()
			if same {
				others = append(others, s.number)
			}
			return same
		})
		who := c.name(first)
		if others != nil {
			who += ", and likewise " + others.String()
		}
		lines = append(lines, who+": "+first.err.Error())
	}
	if len(failed) > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", len(failed)))
	}
	if refused {
		return usage.Mark(errors.New(strings.Join(lines, "\n")))
	}
	return errors.New(strings.Join(lines, "\n"))
}
