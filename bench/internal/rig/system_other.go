//go:build !linux

package rig

import "errors"

// CountRequests needs Linux.
func CountRequests(int) (float64, error) { return 0, errors.ErrUnsupported }

func awaitStop(int) {}
