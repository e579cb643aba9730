package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// In these files, {dir} stands for the user's directory.
const (
	sshdConfig = `HostKey {dir}/host
AuthorizedKeysFile {dir}/user.pub
StrictModes no
PidFile none
PasswordAuthentication no
`
	// sshDefaults ends an ssh_config. The key exchange is one that is quick under emulation.
	sshDefaults = `Host *
IdentityFile {dir}/user
BatchMode yes
KexAlgorithms curve25519-sha256
`
	// loopbackSSHConfig leads every name to one sshd, and knows its key only under the name "there".
	loopbackSSHConfig = `Host there
UserKnownHostsFile {dir}/known
Host *
HostName 127.0.0.1
Port {port}
UserKnownHostsFile /dev/null
StrictHostKeyChecking yes
`
	// loopbackLogin greets as a real login may, and records each command.
	loopbackLogin = `#!/bin/sh
echo Welcome
export HOME={dir}/there PATH={dir}/there/bin:/usr/bin ` + asProgram + `=1
cd
printf '%s\n' "$SSH_ORIGINAL_COMMAND" >> commands
exec sh -c "$SSH_ORIGINAL_COMMAND"
`
)

// withOwnSSH returns the user with the keys "host" and "user", and with an ssh on the PATH that reads "ssh_config".
func (u user) withOwnSSH() user {
	u.t.Helper()
	keygen := testbed.Program(u.t, "ssh-keygen")
	for _, key := range []string{"host", "user"} {
		must(u.t, exec.CommandContext(u.t.Context(), keygen, "-q", "-t", "ed25519", "-N", "", "-f", u.path(key)).Run())
	}
	u.write("ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", testbed.Program(u.t, "ssh"), u.path("ssh_config")))
	if os.Geteuid() == 0 {
		must(u.t, os.MkdirAll("/run/sshd", 0o755))
	}
	return u.withEnv("PATH=" + u.directory)
}

func (u user) awaitSSHD(host string) {
	u.t.Helper()
	eventually(u.t, "sshd listens", func() bool {
		return exec.CommandContext(u.t.Context(), u.path("ssh"), host, "true").Run() == nil
	})
}

// userWithSSH returns a user whose ssh knows the host "there", which is a real sshd on loopback. A login has the
// directory "there" for its home, and "there/bin" on its PATH.
func userWithSSH(t *testing.T) user {
	t.Helper()
	u := newUser(t).withOwnSSH()
	port, err := server.FreePort(t.Context())
	must(t, err)
	must(t, os.MkdirAll(u.path("there/bin"), 0o755))

	fill := strings.NewReplacer("{dir}", u.directory, "{port}", fmt.Sprint(port)).Replace
	u.write("sshd_config", fill(sshdConfig+"ListenAddress 127.0.0.1:{port}\nForceCommand {dir}/login\n"))
	u.write("login", fill(loopbackLogin))
	u.write("ssh_config", fill(loopbackSSHConfig+sshDefaults))
	u.write("known", fill("[127.0.0.1]:{port} ")+u.read("host.pub"))

	startInBackground(t, testbed.Program(t, "sshd"), "-D", "-f", u.path("sshd_config"))
	u.awaitSSHD("there")
	return u
}

// installThere puts this program on the PATH of the host "there", which spares it an upload.
func (u user) installThere() {
	u.t.Helper()
	self, err := os.Executable()
	must(u.t, err)
	must(u.t, os.Symlink(self, u.path("there/bin/dbdyno")))
}

func TestSSH(t *testing.T) {
	slowAndParallel(t)
	u := userWithSSH(t)

	// The steps build on each other.
	expectSSHRefusals(u)
	expectOneUpload(u)
	expectSudo(u)
	expectAServerThere(u)
}

func expectSSHRefusals(u user) {
	u.fails("host show --ssh stranger", "Host key verification failed")
	u.isRefused("host show --ssh=-oProxyCommand=true", "give HOST")

	u.write("there/bin/uname", "#!/bin/sh\necho Linux aarch64\n")
	u.isRefused("host show --ssh there", "GOARCH=arm64", "--remote-binary")
	u.isRefused("host show --ssh there --remote-binary /bin/sh", "not a build of dbdyno")
	must(u.t, os.Remove(u.path("there/bin/uname")))
}

func expectOneUpload(u user) {
	machine := decode[topology.Machine](u.succeeds("host show --ssh there --json", "Uploading"))
	if len(machine.CPUs) == 0 {
		u.t.Error("no CPU was read")
	}

	u.write("own.conf", "vm.vfs_cache_pressure = 51\n")
	again := u.succeeds("host plan --ssh there --sysctl own.conf --out plan.json", "from own.conf:1")
	expectLacks(u.t, "the second command's messages", again.stderr.String(), "Uploading")
	_, err := plan.Read(u.path("plan.json"))
	must(u.t, err)

	u.succeeds("host apply plan.json --ssh there --dry-run", "→ 51")
	u.isRefused("host plan --ssh there --cores 9999", "ask for fewer")
}

// sudoScript stands in for a sudo that wants a password.
const sudoScript = `#!/bin/sh
[ $1 = -S ] && read -r password && [ "$password" = s3cret ] && shift 4 && touch sudoed && exec "$@"
`

func expectSudo(u user) {
	// A dbdyno on the PATH is used if it is the same build.
	const uploads = "there/.cache/dbdyno/*"
	must(u.t, os.Rename(u.glob(uploads)[0], u.path("there/bin/dbdyno")))

	u.write("there/bin/sudo", sudoScript)
	u.fails("host show --ssh there --sudo", "DBDYNO_SUDO_PASSWORD")
	u.withEnv("DBDYNO_SUDO_PASSWORD=s3cret").succeeds("host show --ssh there --sudo", "Processor")
	if !u.exists("there/sudoed") {
		u.t.Error("sudo was not used")
	}
	u.expectNoFiles(uploads)
}

func expectAServerThere(u user) {
	t := u.t
	// A shell that saw this name would make the file "x".
	const name = `a';touch${IFS}x;'$(touch${IFS}x)"`
	u.destroyServerAtEnd("there/" + name)
	u.write("main.conf", "include 'more.conf'\n")
	u.write("more.conf", "max_connections = 23\n")
	create := "server create " + name + " --ssh there --config main.conf --cpus plan.json" +
		" --set primary_conninfo=s3cret" + engineFlags(t, testbed.Postgres15())

	// When the connection drops, the command there stops and takes back what it made.
	p := u.start(create).await("Creating")
	eventually(t, "it has begun", func() bool { return u.exists("there", name) })
	p.killChildren().finish(exitFailure, "was lost")
	eventually(t, "nothing is left", func() bool { return !u.exists("there", name) })

	u.succeeds(create)
	status := decode[server.Status](u.succeeds("server start " + name + " --ssh there --json"))
	_, err := kernel.FindProcess(status.PID)
	must(t, err)
	expectEqual(t, "the server's directory", status.Directory, u.path("there", name))
	expectContains(t, "its settings", kernel.Live.Text(status.SettingsFile), "= 23", "s3cret")

	u.succeeds("server destroy " + name + " --ssh there")
	u.expectNoFiles("there/x")
	expectLacks(t, "what the shell there was given", u.read("there/commands"), "s3cret", "touch")
}
