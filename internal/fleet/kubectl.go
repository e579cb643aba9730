package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const kubectlTimeout = 30 * time.Second

var errNoAnswer = errors.New("the cluster did not answer")

// kubectlCommand returns a kubectl in another process group, so that Ctrl-C reaches only the controller.
func (k *KubernetesTransport) kubectlCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "kubectl", append(k.scopeFlags(), args...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: k.watchdog.processGroup()}
	command.WaitDelay = time.Second
	return command
}

// scopeFlags returns kubectl's flags for the context and the namespace, as far as those are known.
func (k *KubernetesTransport) scopeFlags() []string {
	var flags []string
	if k.Context != "" {
		flags = append(flags, "--context="+k.Context)
	}
	if k.Namespace != "" {
		flags = append(flags, "--namespace="+k.Namespace)
	}
	return flags
}

// kubectl runs kubectl with some input, which may hold a secret, and returns its output.
func (k *KubernetesTransport) kubectl(ctx context.Context, input string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kubectlTimeout)
	defer cancel()

	verb := args[0]
	var stdout, stderr bytes.Buffer
	command := k.kubectlCommand(ctx, args...)
	command.Stdin = strings.NewReader(input)
	command.Stdout = &stdout
	command.Stderr = &stderr
	if verb == "create" {
		// The watchdog must wait for this command, or it might look for the Job before the Job is there.
		command.ExtraFiles = []*os.File{k.watchdog.keepAlive}
	}

	slog.Debug("running kubectl", "command", command.Args)
	err := command.Run()
	if err == nil {
		return stdout.Bytes(), nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("kubectl %s: %w", verb, errNoAnswer)
	}
	// The lines of kubectl's own log begin with E, and only repeat its last message.
	messages := strings.Split(strings.TrimSpace(stderr.String()), "\nE")
	lastMessage := oneLine(messages[len(messages)-1])
	return nil, fmt.Errorf("kubectl %s: %s", verb, cmp.Or(lastMessage, err.Error()))
}

// kubectlJSON runs kubectl, and decodes its output into answer.
func (k *KubernetesTransport) kubectlJSON(ctx context.Context, answer any, input string, args ...string) error {
	output, err := k.kubectl(ctx, input, append(args, "--output=json")...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(output, answer); err != nil {
		return fmt.Errorf("read what kubectl %s printed: %w", args[0], err)
	}
	return nil
}
