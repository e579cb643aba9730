package fleet

import (
	"bytes"
	"sync"
)

// tunnel is a stream of bytes that travels in a link's messages.
type tunnel struct {
	link *link

	mutex    sync.Mutex
	changed  sync.Cond
	incoming bytes.Buffer
	closed   error // why the tunnel was closed, or nil
}

func newTunnel(l *link) *tunnel {
	t := &tunnel{link: l}
	t.changed.L = &t.mutex
	return t
}

// deliver takes bytes from the other end. It never waits for the reader.
func (t *tunnel) deliver(data []byte) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.incoming.Write(data)
	t.changed.Broadcast()
}

// close makes every Read fail with the given reason.
func (t *tunnel) close(reason error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.closed = reason
	t.changed.Broadcast()
}

func (t *tunnel) Read(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for t.incoming.Len() == 0 && t.closed == nil {
		t.changed.Wait()
	}
	if t.closed != nil {
		return 0, t.closed
	}
	return t.incoming.Read(data)
}

func (t *tunnel) Write(data []byte) (int, error) {
	t.link.send(message{Tunnel: bytes.Clone(data)})
	return len(data), nil
}
