//go:build !linux

package socket

import "syscall"

func limitSilence(string, string, syscall.RawConn) error { return nil }
