package fleet

import (
	"io"
	"strings"
	"testing"
)

func TestRelay(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	connections, stop, err := Listen(t.Context())
	expectNoError(t, err)
	defer stop()
	go func() {
		conn := <-connections
		question, _ := io.ReadAll(conn)
		_, _ = io.WriteString(conn, "answer to "+string(question))
		_ = conn.Close()
	}()

	var output strings.Builder
	expectNoError(t, Relay(t.Context(), strings.NewReader("question"), &output))
	expectText(t, output.String(), "answer to question")
}
