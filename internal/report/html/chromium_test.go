package html

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

const (
	desktopWidth = 1280
	screenHeight = 800
)

// browser is a tab of a headless Chromium that is offline. It speaks the DevTools protocol over a pair of pipes, in
// which a NUL byte ends each message.
type browser struct {
	toChromium, fromChromium *os.File
	reader                   *bufio.Reader
	session                  string
	lastID                   int

	// These belong to the page that was opened last.
	loaded                    bool
	requests, consoleMessages []string
}

// params holds the JSON parameters of a command.
type params map[string]any

type command struct {
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  params `json:"params"`
	Session string `json:"sessionId,omitempty"`
}

// message is the answer to a command, or an event.
type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	b := startChromium(t)

	created := b.call(t, "Target.createTarget", params{"url": "about:blank"})
	target := decode[struct{ TargetID string }](t, created).TargetID
	attached := b.call(t, "Target.attachToTarget", params{"targetId": target, "flatten": true})
	b.session = decode[struct{ SessionID string }](t, attached).SessionID

	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(t, domain+".enable", params{})
	}
	offline := params{"offline": true, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
	b.call(t, "Network.emulateNetworkConditions", offline)
	return b
}

func startChromium(t *testing.T) *browser {
	t.Helper()
	process := exec.CommandContext(t.Context(), need.Program(t, "chromium"), chromiumFlags(t)...)
	process.Env = append(os.Environ(), "TMPDIR="+shortTempDir(t))
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }

	chromiumIn, toChromium := newPipe(t)
	fromChromium, chromiumOut := newPipe(t)
	process.ExtraFiles = []*os.File{chromiumIn, chromiumOut}
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })

	// With Chromium's ends closed here, a read fails as soon as Chromium dies.
	_ = chromiumIn.Close()
	_ = chromiumOut.Close()
	return &browser{toChromium: toChromium, fromChromium: fromChromium, reader: bufio.NewReader(fromChromium)}
}

func chromiumFlags(t *testing.T) []string {
	t.Helper()
	flags := []string{
		"--headless",
		"--remote-debugging-pipe",
		"--disable-gpu",
		"--disable-quic",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--disable-dev-shm-usage",
		"--user-data-dir=" + t.TempDir(),
		"--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	return flags
}

// shortTempDir is like t.TempDir, whose path can be too long for Chromium's socket.
func shortTempDir(t *testing.T) string {
	t.Helper()
	directory, err := os.MkdirTemp("", "chromium") //nolint:usetesting // see the function's comment
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	return directory
}

func newPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = reader.Close()
		_ = writer.Close()
	})
	return reader, writer
}

func decode[T any](t *testing.T, text []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in %.300s", err, text)
	}
	return value
}

// receive reads the next message, and records it if it is an event of the page.
func (b *browser) receive(t *testing.T) message {
	t.Helper()
	_ = b.fromChromium.SetReadDeadline(time.Now().Add(3 * time.Minute))
	text, err := b.reader.ReadBytes(0)
	if err != nil {
		t.Fatal("chromium: ", err)
	}

	m := decode[message](t, text[:len(text)-1])
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		event := decode[struct{ Request struct{ URL string } }](t, m.Params)
		b.requests = append(b.requests, event.Request.URL)
	case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
		b.consoleMessages = append(b.consoleMessages, string(m.Params))
	}
	return m
}

// call sends a command and waits for its result.
func (b *browser) call(t *testing.T, method string, arguments params) json.RawMessage {
	t.Helper()
	b.lastID++
	text, err := json.Marshal(command{ID: b.lastID, Method: method, Params: arguments, Session: b.session})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.toChromium.Write(append(text, 0)); err != nil {
		t.Fatal("chromium: ", err)
	}

	answer := b.receive(t)
	for answer.ID != b.lastID {
		answer = b.receive(t)
	}
	if answer.Error != nil {
		t.Fatalf("%s: %s", method, answer.Error)
	}
	return answer.Result
}

// open shows a page from a file, on a light desktop screen.
func (b *browser) open(t *testing.T, page string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		t.Fatal(err)
	}
	b.resize(t, desktopWidth)
	b.emulate(t, "screen", "light")

	b.loaded = false
	b.requests = nil
	b.consoleMessages = nil
	b.call(t, "Page.navigate", params{"url": "file://" + path})
	for !b.loaded {
		b.receive(t)
	}
}

func (b *browser) resize(t *testing.T, width int) {
	t.Helper()
	metrics := params{"width": width, "height": screenHeight, "deviceScaleFactor": 1, "mobile": false}
	b.call(t, "Emulation.setDeviceMetricsOverride", metrics)
}

func (b *browser) emulate(t *testing.T, medium, theme string) {
	t.Helper()
	features := []params{{"name": "prefers-color-scheme", "value": theme}}
	b.call(t, "Emulation.setEmulatedMedia", params{"media": medium, "features": features})
}

// evaluate returns the value of JavaScript statements, in which all(selector) is an array of elements.
func evaluate[T any](t *testing.T, b *browser, script string) T {
	t.Helper()
	expression := "{ const all = selector => [...document.querySelectorAll(selector)]; " + script + " }"
	answer := b.call(t, "Runtime.evaluate", params{"expression": expression, "returnByValue": true})
	evaluation := decode[struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}](t, answer)
	if evaluation.ExceptionDetails != nil {
		t.Fatalf("%s", evaluation.ExceptionDetails)
	}
	return evaluation.Result.Value
}
