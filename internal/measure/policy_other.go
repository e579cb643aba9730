//go:build !linux

package measure

func stopPreempting() (undo func()) { return func() {} }
