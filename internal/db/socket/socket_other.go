//go:build !linux

package socket

import (
	"io"
	"net"
	"syscall"
)

func withRawCalls(stream io.ReadWriter) io.ReadWriter { return stream }

func limitSilence(string, string, syscall.RawConn) error { return nil }

func newBlockingConn(conn net.Conn) (net.Conn, error) { return conn, nil }
