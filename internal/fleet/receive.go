package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

// externalError is the end of a shard that was not its own fault. Kubernetes ends all pods of a Job when one fails.
type externalError string

func (e externalError) Error() string { return string(e) }

// receive acts on a message from a shard's agent.
func (c *controller) receive(s *shard, m *message) {
	s.waitReason = ""
	if s.ended {
		return
	}

	var err error
	switch {
	case m.Hello != nil:
		err = c.receiveHello(s, m.Hello)
	case m.ReadyFor != "":
		s.readyFor = m.ReadyFor
		c.checkBarrier()
	case m.Clock != 0:
		c.receiveClock(s, time.Unix(0, m.Clock))
	case m.Progress != nil:
		c.live.setProgress(s.number, *m.Progress)
	case m.Loaded != nil:
		c.report.Loaded = c.live.addLoaded(m.Loaded)
	case m.Chunk != nil:
		err = c.receiveChunk(s, m.Chunk)
	case m.Tunnel != nil:
		s.tunnel.deliver(m.Tunnel)
	case m.Done != nil:
		err = c.receiveDone(s, m.Done)
	}
	if err != nil {
		c.fail(s, err)
	}
}

// receiveHello checks that the agent's dbdyno fits the others, and sends it the request.
func (c *controller) receiveHello(s *shard, h *hello) error {
	s.greeted = true
	if c.report.Build == "" {
		c.report.Build = h.Build
	}
	if h.ResultFormat != result.Format {
		return fmt.Errorf("its dbdyno stores results in format %d, and this one in %d; use the same version on both",
			h.ResultFormat, result.Format)
	}
	if h.Build != c.report.Build {
		return fmt.Errorf("its dbdyno is the build %.12s, and another shard's is %.12s; "+
			"name the image by its digest, or by a tag that is never moved", h.Build, c.report.Build)
	}
	if c.stopping() {
		return nil
	}

	request := c.Request
	request.Part = result.Part{Index: s.number, Count: len(c.shards)}
	encoded, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("encode its request: %w", err)
	}
	s.link.send(message{Request: encoded})
	return nil
}

func (c *controller) receiveChunk(s *shard, chunk *fileChunk) error {
	err := chunk.store(c.copyDirectory(s))
	c.live.addChunk(s.number, chunk)
	if err != nil {
		return fmt.Errorf("store its result: %w", err)
	}
	return nil
}

// receiveDone ends a shard, and returns its error if it failed.
func (c *controller) receiveDone(s *shard, d *done) error {
	if err := c.checkCopy(s, d.Digests); err != nil {
		return errors.New(joinNonEmpty("; ", d.Error, err.Error()))
	}
	s.delivered = true

	switch {
	case d.Refused:
		return usage.Mark(errors.New(d.Error))
	case d.Error != "":
		return errors.New(d.Error)
	case d.Signalled && !c.stopping():
		return externalError("it was ended by a signal")
	}
	s.ended = true
	c.checkBarrier()
	return nil
}

// checkCopy compares the copy of a shard's result with the digests of the original.
func (c *controller) checkCopy(s *shard, original map[string]string) error {
	if c.Directory == "" { // a load has no result
		return nil
	}
	copied, err := digestFiles(c.copyDirectory(s))
	if err != nil {
		return err
	}

	// A run that never began withdraws its result. A copy that holds measurements is never removed.
	if len(original) == 0 && copied[result.IntervalsFile] == "" {
		err := os.RemoveAll(c.copyDirectory(s))
		_ = os.Remove(c.Directory) // succeeds only if that was the last copy
		return err
	}
	if !maps.Equal(copied, original) {
		return errors.New("the copy of its result is not what it stored")
	}
	return nil
}
