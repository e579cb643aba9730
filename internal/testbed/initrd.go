package testbed

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

// guestInit is the guest's first process, as a format for the modules, the environment and the test's name. The guest
// sees this machine's files, read-only, with empty directories on top for what it writes.
const guestInit = `#!/busybox sh
for module in %s; do /busybox insmod /$module.ko; done
/busybox mkdir /new
/busybox mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 root /new && cd /new
/busybox mount -t proc proc proc
/busybox mount -t sysfs sys sys
/busybox mount -t devtmpfs dev dev
/busybox mkdir -p dev/shm
for directory in tmp run var/lib var/tmp dev/shm sys/fs/cgroup; do /busybox mount -t tmpfs tmpfs $directory; done
/busybox mount -t debugfs debugfs sys/kernel/debug
/busybox cp /test /busybox run/
/busybox ip link set lo up
/busybox ip link set eth0 up
exec /busybox switch_root /new /run/busybox sh -c '
	cd /tmp
	%s /run/test -test.v -test.timeout=20m -test.run=^%s\$
	echo "guest exit $?"
	/run/busybox poweroff -f'
`

// guestModules lists the kernel's modules in the order in which they are loaded.
var guestModules = []string{
	"virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
	"failover", "net_failover", "virtio_net", "virtio_blk",
	"netfs", "fscache", "9pnet", "9pnet_virtio", "9p",
}

// guestInitrd returns a cpio archive with busybox, the kernel's modules and the running test program.
func guestInitrd(busybox, test string) ([]byte, error) {
	paths, err := findGuestModules()
	if err != nil {
		return nil, err
	}
	paths["busybox"] = busybox
	paths["test"], err = os.Executable()
	if err != nil {
		return nil, err
	}

	var archive cpioArchive
	for name, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		archive.add(name, content)
	}
	archive.add("init", fmt.Appendf(nil, guestInit, strings.Join(guestModules, " "), guestEnvironment(), test))
	archive.add("TRAILER!!!", nil)
	return archive.Bytes(), nil
}

// findGuestModules returns the modules' paths by their file names.
func findGuestModules() (map[string]string, error) {
	paths := map[string]string{}
	err := filepath.WalkDir(os.Getenv(guestVariable), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() && slices.Contains(guestModules, strings.TrimSuffix(entry.Name(), ".ko")) {
			paths[entry.Name()] = path
		}
		return nil
	})
	return paths, err
}

// guestEnvironment returns the test's variables, as assignments for a shell.
func guestEnvironment() string {
	path := "/usr/sbin:/usr/bin:" + filepath.Join(os.Getenv(guestVariable), "usr/sbin")
	assignments := []string{need.RequireVariable + "=1", "GOMAXPROCS=2", fmt.Sprintf("PATH=%q", path)}

	inherited := []string{exhaustiveVariable}
	for _, product := range Products() {
		inherited = append(inherited, product.variable)
	}
	for _, name := range inherited {
		assignments = append(assignments, fmt.Sprintf("%s=%q", name, os.Getenv(name)))
	}
	return strings.Join(assignments, " ")
}

// cpioArchive is an archive of executable files in the "newc" format, which the kernel unpacks.
type cpioArchive struct{ bytes.Buffer }

func (a *cpioArchive) add(name string, content []byte) {
	header := []int{
		a.Len(),  // the inode, which only has to be unique
		0o100755, // the mode
		0, 0,     // the user and the group
		1, // the links
		0, // the time
		len(content),
		0, 0, 0, 0, // the devices
		len(name) + 1,
		0, // the checksum
	}
	a.WriteString("070701")
	for _, field := range header {
		_, _ = fmt.Fprintf(a, "%08x", field) // it writes to memory
	}
	a.WriteString(name + "\x00")
	a.padToFourBytes()
	a.Write(content)
	a.padToFourBytes()
}

func (a *cpioArchive) padToFourBytes() {
	for a.Len()%4 != 0 {
		a.WriteByte(0)
	}
}
