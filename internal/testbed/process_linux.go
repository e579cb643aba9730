package testbed

import "syscall"

// endWithParent keeps a server from outliving a test that crashed.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
