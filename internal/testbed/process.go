package testbed

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// nobody is who servers run as when the tests run as root, which PostgreSQL refuses.
const nobody = 65534

func attributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	endWithParent(attributes)
	return attributes
}

// HandOver gives a file to the user that servers run as.
func HandOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

// Children lists the processes that a process has started.
func Children(pid int) []int {
	var children []int
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		child, _ := strconv.Atoi(filepath.Base(path))
		if fields := Stat(child); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			children = append(children, child)
		}
	}
	return children
}

// Stat returns the fields of /proc/PID/stat from the third on, or none if the process has gone.
func Stat(pid int) []string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
}

// signalFamily signals a process and then its children, which in PostgreSQL are in groups of their own.
func signalFamily(pid int, signal syscall.Signal) {
	_ = syscall.Kill(pid, signal)
	for _, child := range Children(pid) {
		_ = syscall.Kill(child, signal)
	}
}
