//go:build !linux

package socket

import "net"

func lighten(conn net.Conn) net.Conn { return conn }

func block(conn net.Conn) (net.Conn, error) { return conn, nil }
