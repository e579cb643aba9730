package jdbc

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// startTimeout bounds the wait for a new JVM to open its first pipes.
	startTimeout = time.Minute
	// queuedOrders is how many orders wait for the JVM without a goroutine of their own.
	queuedOrders = 1024
)

// jvm is the process that runs the bridge. It ends when its standard input does, and so with this process, however
// this process ends.
type jvm struct {
	pid int
	// orders go to its standard input. Each opens or ends a connection.
	orders chan request
	lastID atomic.Int32
	// life ends with the process, and its cause says how.
	life context.Context
}

// jvmKey tells the JVMs of this process apart.
type jvmKey struct {
	kit       jdk
	classPath string
}

var (
	runningMutex sync.Mutex
	running      = map[jvmKey]*jvm{}
)

// sharedJVM returns the one JVM for some jars, which it starts if none runs.
func sharedJVM(kit jdk, jars []string) (*jvm, error) {
	runningMutex.Lock()
	defer runningMutex.Unlock()

	key := jvmKey{kit: kit, classPath: strings.Join(jars, string(os.PathListSeparator))}
	if vm, ok := running[key]; ok && vm.life.Err() == nil {
		return vm, nil
	}
	vm, err := startJVM(kit, key.classPath)
	if err != nil {
		return nil, err
	}
	running[key] = vm
	return vm, nil
}

// childEnvironment returns this process's environment without dbdyno's own variables, such as the password.
func childEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DBDYNO_") })
}

func startJVM(kit jdk, jarsPath string) (*jvm, error) {
	classDirectory, release, err := kit.bridgeClass()
	if err != nil {
		return nil, err
	}
	defer release()

	life, end := context.WithCancelCause(context.Background())
	java := kit.javaCommand(life, classDirectory+string(os.PathListSeparator)+jarsPath)
	vm, err := launch(life, end, java)
	if err != nil {
		end(err)
		return nil, fmt.Errorf("start the JDBC bridge: %w", err)
	}
	return vm, nil
}

func (k jdk) javaCommand(life context.Context, classPath string) *exec.Cmd {
	java := exec.CommandContext(life, k.program("java"),
		"-Duser.timezone=UTC", // times cross as UTC
		"-XX:-UsePerfData",    // without perf data a JVM leaves nothing in /tmp
		"-XX:+ExitOnOutOfMemoryError",
		"-cp", classPath, className)
	java.Env = childEnvironment()
	java.WaitDelay = time.Second
	// Its own process group keeps it out of the way of Ctrl-C, after which the ledger is still read.
	java.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return java
}

// launch starts the JVM, and waits until it has read the bridge's class and answers.
func launch(life context.Context, end context.CancelCauseFunc, java *exec.Cmd) (*jvm, error) {
	output := &outputTail{}
	java.Stdout = output
	java.Stderr = output
	input, err := java.StdinPipe()
	if err != nil {
		return nil, err
	}
	slog.Debug("start the JDBC bridge", "command", java.String())
	if err := java.Start(); err != nil {
		return nil, err
	}

	vm := &jvm{pid: java.Process.Pid, orders: make(chan request, queuedOrders), life: life}
	go vm.forwardOrders(input)
	go func() {
		_ = java.Wait()
		end(fmt.Errorf("the JDBC bridge's JVM has ended (%v)%s", java.ProcessState, output.complaints()))
	}()

	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	first, err := vm.openChannel(ctx)
	if err != nil {
		return nil, err
	}
	first.Close()
	return vm, nil
}

func (vm *jvm) forwardOrders(input io.Writer) {
	for {
		select {
		case order := <-vm.orders:
			_, _ = input.Write(order) // after a failure the JVM's life ends too
		case <-vm.life.Done():
			return
		}
	}
}

// orderOpen has the JVM serve a connection on the pipes in a directory.
func (vm *jvm) orderOpen(id int32, directory string) { vm.sendOrder(id, directory) }

// orderEnd has the JVM end a connection.
func (vm *jvm) orderEnd(id int32) { vm.sendOrder(id, "") }

// sendOrder does not wait for a JVM that hangs.
func (vm *jvm) sendOrder(id int32, directory string) {
	var order request
	order.addInt(int(id))
	order.addString(directory)

	select {
	case vm.orders <- order:
	default:
		go func() {
			select {
			case vm.orders <- order:
			case <-vm.life.Done():
			}
		}()
	}
}

// outputTail keeps the end of what the JVM prints, which tells why it ended.
type outputTail struct{ text []byte }

func (t *outputTail) Write(text []byte) (int, error) {
	const kept = 4096
	t.text = append(t.text, text...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	return len(text), nil
}

// complaintPrefixes begin the lines that the JVM itself prints when it fails.
var complaintPrefixes = []string{
	"Error", "Unrecognized", "Invalid", "Could not", "Terminating", "java.lang.", "# There is", "#  SIG",
}

// complaints returns only the JVM's own complaints, each after a colon. A driver's log may quote its URL.
func (t *outputTail) complaints() string {
	var complaints strings.Builder
	for line := range strings.Lines(string(t.text)) {
		beginsLine := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
		if slices.ContainsFunc(complaintPrefixes, beginsLine) && !strings.Contains(line, "jdbc:") {
			complaints.WriteString(": " + strings.Trim(line, "# \r\n"))
		}
	}
	return complaints.String()
}
