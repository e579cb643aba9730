package testbed

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

// Hub is the address of a test that is in its own network.
const Hub = "10.77.0.1"

// InOwnNetwork runs the calling test again, and returns true there. It then has a network, mounts and processes of its
// own, which reach nothing of this machine's and end with it.
func InOwnNetwork(t *testing.T) bool {
	t.Helper()
	const marker = "DBDYNO_TEST_OWN_NETWORK"
	if os.Getenv(marker) != "" {
		run(t, "mount -t tmpfs tmpfs /run", "ip link set lo up", "ip link add hub address 02:00:00:00:00:01 type bridge", "ip address add "+Hub+"/24 dev hub", "ip link set hub up")
		return true
	}
	Program(t, "ip")
	own := strings.Fields("--net --mount --pid --mount-proc --kill-child")
	if os.Geteuid() != 0 || exec.CommandContext(t.Context(), Program(t, "unshare"), append(own, "true")...).Run() != nil {
		Require(t, errors.New("it takes root to make a network"))
	}
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	// The shell is the first process there, and collects the orphans.
	command := exec.CommandContext(t.Context(), "unshare", append(own, "sh", "-c", `"$@"; exit`, "sh",
		os.Args[0], "-test.v", "-test.timeout=10m", "-test.parallel=16", "-test.run=^"+t.Name()+"$/"+subtests)...)
	command.Env = append(os.Environ(), marker+"=1")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	} else if strings.Contains(string(output), "--- SKIP") {
		Missing(t, "%s", output)
	} else {
		t.Logf("%s", output)
	}
	return false
}

func run(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		words := strings.Fields(command)
		if output, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, output)
		}
	}
}

// Neighbour is a network namespace with a cable to the Hub.
type Neighbour struct{ Name, Address string }

var neighbours atomic.Int32

// NewNeighbour is for a test in its own network.
func NewNeighbour(t *testing.T) Neighbour {
	t.Helper()
	number := neighbours.Add(1) + 1
	n := Neighbour{fmt.Sprint("client", number), fmt.Sprint("10.77.0.", number)}
	there := "ip -netns " + n.Name
	run(t, "ip netns add "+n.Name, "ip link add "+n.Name+" type veth peer name eth0 netns "+n.Name, "ip link set "+n.Name+" master hub up",
		there+" address add "+n.Address+"/24 dev eth0", there+" link set eth0 up", there+" link set lo up")
	return n
}

// Cut makes all its packets vanish, both ways and without a word to either end.
func (n Neighbour) Cut(t *testing.T) {
	t.Helper()
	run(t, "ip link set "+n.Name+" nomaster")
}
