package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

const (
	// guestVariable names a directory in which Debian's kernel and irqbalance are unpacked.
	guestVariable = "DBDYNO_TEST_GUEST"
	// guestFlag is on the command line of the guest's kernel, and of no other.
	guestFlag = "dbdyno.test.guest"
)

// The guest sees this machine's files, read-only, under empty directories for what it writes.
const guestInit = `#!/busybox sh
for module in %s; do /busybox insmod /$module.ko; done
/busybox mkdir /new && /busybox mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 root /new && cd /new
/busybox mount -t proc proc proc; /busybox mount -t sysfs sys sys; /busybox mount -t devtmpfs dev dev; /busybox mkdir -p dev/shm
for directory in tmp run var/lib var/tmp dev/shm; do /busybox mount -t tmpfs tmpfs $directory; done
/busybox mount -t tmpfs tmpfs sys/fs/cgroup; /busybox mount -t debugfs debugfs sys/kernel/debug
/busybox cp /test /busybox run/; /busybox ip link set lo up; /busybox ip link set eth0 up
exec /busybox switch_root /new /run/busybox sh -c 'cd /tmp; %s /run/test -test.v -test.timeout=20m -test.run=^%s\$; echo "guest exit $?"; /run/busybox poweroff -f'
`

var guestModules = strings.Fields("virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover net_failover virtio_net virtio_blk netfs fscache 9pnet 9pnet_virtio 9p")

// InGuest runs the calling test again in a virtual machine, and returns true there. That has two NUMA nodes, each with
// two cores of two threads, a disk vda, and a NIC eth0 with four queues that reaches nothing. It is the only place
// where a test may change a kernel's settings.
func InGuest(t *testing.T) bool {
	t.Helper()
	if flags, _ := os.ReadFile("/proc/cmdline"); bytes.Contains(flags, []byte(guestFlag)) {
		return true
	}
	Slow(t)
	directory := t.TempDir()
	kernels, _ := filepath.Glob(filepath.Join(os.Getenv(guestVariable), "boot/vmlinuz-*"))
	if os.Getenv(guestVariable) == "" || len(kernels) == 0 || os.Geteuid() != 0 {
		Require(t, errors.New("the guest needs root, and a kernel in the directory that "+guestVariable+" names"))
	}
	initrd, err := guestInitrd(Program(t, "busybox"), t.Name())
	if err := errors.Join(err, os.WriteFile(filepath.Join(directory, "initrd"), initrd, 0o600), os.WriteFile(filepath.Join(directory, "disk"), make([]byte, 1<<20), 0o600)); err != nil {
		t.Fatal(err)
	}
	// The NIC's other end is in a network namespace of its own. One thread emulates all CPUs, which leaves a core to other tests.
	args := append([]string{"--net", Program(t, "qemu-system-x86_64"), "-kernel", kernels[0], "-append", "console=ttyS0 quiet panic=-1 mitigations=off " + guestFlag}, strings.Fields(`
		-initrd initrd -accel tcg,thread=single -cpu Nehalem -m 2G -smp 8,sockets=2,cores=2,threads=2 -nographic -no-reboot
		-object memory-backend-ram,id=a,size=1G -object memory-backend-ram,id=b,size=1G -numa node,memdev=a,cpus=0-3 -numa node,memdev=b,cpus=4-7
		-netdev tap,id=n,queues=4,script=no,downscript=no -device virtio-net-pci,netdev=n,mq=on,vectors=10,romfile= -drive file=disk,if=virtio,format=raw
		-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap`)...)
	output, err := runGuest(t, directory, args)
	if errors.Is(err, errNoBoot) { // an emulated kernel does hang now and then
		output, err = runGuest(t, directory, args)
	}
	if err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")) || !bytes.Contains(output, []byte("guest exit 0")) || bytes.Contains(output, []byte("--- SKIP")) {
		t.Errorf("the guest ended with %v:\n%s", err, output)
	} else {
		t.Logf("%s", output)
	}
	return false
}

var errNoBoot = errors.New("the guest did not boot")

// runGuest returns what the guest printed. It gives up on one whose test has not begun after two minutes.
func runGuest(t *testing.T, directory string, args []string) ([]byte, error) {
	t.Helper()
	console, err := os.Create(filepath.Join(directory, "console"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = console.Close() }()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	defer time.AfterFunc(2*time.Minute, func() {
		if output, _ := os.ReadFile(console.Name()); !bytes.Contains(output, []byte("=== RUN")) {
			cancel(errNoBoot)
		}
	}).Stop()
	command := exec.CommandContext(ctx, Program(t, "unshare"), args...)
	command.Dir, command.Stdout, command.Stderr = directory, console, console
	err = command.Run()
	output, readErr := os.ReadFile(console.Name())
	return output, errors.Join(context.Cause(ctx), err, readErr)
}

// guestInitrd is a cpio archive with busybox, the kernel's modules and this test's own program.
func guestInitrd(busybox, test string) ([]byte, error) {
	var archive bytes.Buffer
	add := func(name string, content []byte) {
		fmt.Fprintf(&archive, "070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", archive.Len(), 0o100755, 0, 1, 0, len(content), 0, len(name)+1, 0, name)
		archive.Write(make([]byte, -archive.Len()&3))
		archive.Write(content)
		archive.Write(make([]byte, -archive.Len()&3))
	}
	self, err := os.Executable()
	files := map[string]string{"test": self, "busybox": busybox}
	err = errors.Join(err, filepath.WalkDir(os.Getenv(guestVariable), func(path string, entry os.DirEntry, err error) error {
		if err == nil && slices.Contains(guestModules, strings.TrimSuffix(entry.Name(), ".ko")) && !entry.IsDir() {
			files[entry.Name()] = path
		}
		return err
	}))
	for name, path := range files {
		content, readErr := os.ReadFile(path)
		add(name, content)
		err = errors.Join(err, readErr)
	}
	variables := fmt.Sprintf("%s=1 %s=%q GOMAXPROCS=2 PATH=%q", need.RequireVariable, exhaustiveVariable, os.Getenv(exhaustiveVariable),
		"/usr/sbin:/usr/bin:"+filepath.Join(os.Getenv(guestVariable), "usr/sbin"))
	for _, product := range Products() {
		variables += fmt.Sprintf(" %s=%q", product.variable, os.Getenv(product.variable))
	}
	add("init", fmt.Appendf(nil, guestInit, strings.Join(guestModules, " "), variables, test))
	add("TRAILER!!!", nil)
	return archive.Bytes(), err
}
