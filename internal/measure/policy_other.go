//go:build !linux

package measure

func useBatchScheduling() (undo func()) { return func() {} }
