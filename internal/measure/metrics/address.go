package metrics

import (
	"errors"
	"net"
	"strconv"
	"strings"
)

// ParseAddress reads PORT, :PORT or HOST:PORT. Without a host it is loopback.
func ParseAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("give PORT or HOST:PORT, as in 9400 or 0.0.0.0:9400")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}
