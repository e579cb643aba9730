package socket

import (
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitSilence bounds the wait for an acknowledgement, of data and of keep-alive probes alike.
func limitSilence(network, _ string, socket syscall.RawConn) error {
	if !strings.HasPrefix(network, "tcp") {
		return nil
	}
	var optionErr error
	err := socket.Control(func(descriptor uintptr) {
		milliseconds := int(SilenceTimeout.Milliseconds())
		optionErr = unix.SetsockoptInt(int(descriptor), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
	})
	if err != nil {
		return err
	}
	return optionErr
}
