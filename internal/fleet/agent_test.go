package fleet

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// askAgent sends an encoded request to a new agent, and returns the agent's last message.
func askAgent(t *testing.T, request string) *done {
	t.Helper()
	agent := &Agent{Build: "0123456789abcdef", Lease: testLease}
	agent.Work = func(context.Context, *Request) Outcome {
		t.Error("the agent began to work")
		return Outcome{}
	}

	var last *done
	controller := newLink("agent", func(m *message) { last = m.Done })
	controller.send(message{Request: []byte(request)})
	ours, theirs := net.Pipe()
	ended := serveAndClose(controller, ours)

	expectNoError(t, agent.Serve(t.Context(), SingleConnection(theirs, theirs)))
	_ = theirs.Close()
	<-ended
	return last
}

func TestAnAgentSaysThatItCannotReadARequest(t *testing.T) {
	for _, request := range []string{`{"a_later_field":1}`, `{"part":"1/2"}`, `[]`} {
		synctest.Test(t, func(t *testing.T) {
			complaint := askAgent(t, request).Error
			expectText(t, complaint, "the build 0123456789ab, cannot read the controller's request")
			expectText(t, complaint, "use the same build on both")
		})
	}
}

func TestAnAgentWritesNoFileOutsideItsDirectory(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	synctest.Test(t, func(t *testing.T) {
		expectText(t, askAgent(t, `{"files":{"../outside":"dGV4dA=="}}`).Error, "escapes")
	})
	if _, err := os.Stat(filepath.Join(parent, "outside")); err == nil {
		t.Error("the file was written")
	}
}

func TestAnAgentThatIsNeverCalledGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := &Agent{Lease: 10 * time.Second, ConnectTimeout: time.Minute}
		began := time.Now()
		err := agent.Serve(t.Context(), make(chan io.ReadWriteCloser))

		expectError(t, err, "nothing was heard from the controller for 1m10s")
		if took := time.Since(began); took.Truncate(time.Second) != 70*time.Second {
			t.Errorf("it gave up after %v", took)
		}
	})
}
