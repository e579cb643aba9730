package kubernetes

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"time"

	"github.com/moby/spdystream"
)

const switchToSPDY = "HTTP/1.1 101 Switching Protocols\r\n" +
	"Connection: Upgrade\r\n" +
	"Upgrade: SPDY/3.1\r\n" +
	"X-Stream-Protocol-Version: v4.channel.k8s.io\r\n\r\n"

// serveExec serves what the API server makes of a `kubectl exec --stdin`.
func (c *Cluster) serveExec(w http.ResponseWriter, r *http.Request) {
	conn, command := c.acceptExec(w, r)
	if conn == nil {
		return
	}
	defer func() { _ = conn.Close() }()

	_, _ = io.WriteString(conn, switchToSPDY)
	session, err := spdystream.NewConnection(conn, true)
	if err != nil {
		return
	}
	streams, ok := acceptStreams(session)
	if !ok {
		return
	}
	if err := runOnStreams(command, streams); err != nil {
		return
	}

	// The client hangs up once it has read everything.
	select {
	case <-session.CloseChan():
	case <-time.After(5 * time.Second):
	}
}

// acceptExec takes over the request's connection, and returns it with the command to run. It returns nil if it cannot.
func (c *Cluster) acceptExec(w http.ResponseWriter, r *http.Request) (net.Conn, *exec.Cmd) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	own := c.containers[r.PathValue("namespace")+"/"+r.PathValue("pod")]
	if own == nil || !own.isRunning() {
		http.Error(w, "container not found", http.StatusNotFound)
		return nil, nil
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, nil
	}
	own.streams = append(own.streams, conn)
	return conn, c.command(own, r.URL.Query()["command"])
}

// acceptStreams waits for the streams "stdin", "stdout", "stderr" and "error", unless the session ends first.
func acceptStreams(session *spdystream.Connection) (streams map[string]*spdystream.Stream, ok bool) {
	const count = 4
	opened := make(chan *spdystream.Stream, count)
	go session.Serve(func(stream *spdystream.Stream) {
		_ = stream.SendReply(http.Header{}, false)
		opened <- stream
	})

	streams = map[string]*spdystream.Stream{}
	for len(streams) < count {
		select {
		case stream := <-opened:
			streams[stream.Headers().Get("streamType")] = stream
		case <-session.CloseChan():
			return nil, false
		}
	}
	return streams, true
}

// runOnStreams runs a command to its end, reports its exit code and closes the streams.
func runOnStreams(command *exec.Cmd, streams map[string]*spdystream.Stream) error {
	command.Stdout = streams["stdout"]
	command.Stderr = streams["stderr"]
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(input, streams["stdin"])
		_ = input.Close()
	}()
	_ = command.Wait()

	_, _ = io.WriteString(streams["error"], execStatus(exitCode(command)))
	for _, stream := range streams {
		_ = stream.Close()
	}
	return nil
}

func execStatus(code int) string {
	if code == 0 {
		return `{"status": "Success"}`
	}
	return fmt.Sprintf(`{"status": "Failure", "reason": "NonZeroExitCode",
		"details": {"causes": [{"reason": "ExitCode", "message": "%d"}]}}`, code)
}
