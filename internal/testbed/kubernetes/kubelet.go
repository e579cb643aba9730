package kubernetes

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Image is a directory of programs, and the environment for them. An image that the cluster was not given cannot be
// pulled.
type Image struct {
	Directory string
	Env       []string
}

// container is the only container of a pod that has been given a node.
type container struct {
	podObject
	env        []string
	main       *exec.Cmd // nil until it has started
	ended      bool
	terminated bool   // it has been sent SIGTERM
	status     string // as it was last reported
	streams    []net.Conn
}

func (c *container) spec() containerSpec { return c.Spec.Containers[0] }

func (c *container) isRunning() bool { return c.main != nil && !c.ended }

// kubelet serves all nodes.
type kubelet struct {
	images     map[string]Image
	mutex      sync.Mutex
	containers map[string]*container // by NAMESPACE/POD
}

// nodeFormat is a format for the node's number and the kubelet's port.
const nodeFormat = `{
	"metadata": {"name": "node%d", "labels": {"kubernetes.io/hostname": "node%[1]d", "pool": "clients"}},
	"status": {
		"capacity": {"cpu": "64", "memory": "1Ti", "pods": "110"},
		"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
		"daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}
	}
}`

func (c *Cluster) startKubelet(images map[string]Image) {
	c.images = images
	c.containers = map[string]*container{}

	routes := http.NewServeMux()
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", c.serveExec)
	server := httptest.NewTLSServer(routes)
	c.t.Cleanup(server.Close)
	port := server.Listener.Addr().(*net.TCPAddr).Port
	for node := range Nodes {
		c.Do(c.t, http.MethodPost, "/api/v1/nodes", fmt.Sprintf(nodeFormat, node, port))
	}

	var syncing sync.WaitGroup
	syncing.Go(c.syncPods)
	c.t.Cleanup(syncing.Wait)
}

// syncPods polls the API server until the test ends.
func (c *Cluster) syncPods() {
	for c.t.Context().Err() == nil {
		scheduled, _ := get[struct{ Items []podObject }](c, "/api/v1/pods?fieldSelector=spec.nodeName!=")
		for _, pod := range scheduled.Items {
			c.syncPod(pod)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (c *Cluster) syncPod(pod podObject) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := pod.Metadata.Namespace + "/" + pod.Metadata.Name
	if c.containers[key] == nil {
		c.containers[key] = &container{podObject: pod}
	}

	own := c.containers[key]
	switch {
	case pod.Metadata.DeletionTimestamp != "":
		c.stopContainer(own)
	case own.main == nil:
		c.startContainer(own)
	}
}

// stopContainer takes the next step in deleting a pod.
func (c *Cluster) stopContainer(own *container) {
	if own.isRunning() {
		if !own.terminated {
			own.terminated = true
			_ = own.main.Process.Signal(syscall.SIGTERM)
		}
		return
	}
	if own.main == nil {
		c.reportStatus(own, "Failed", `"waiting": {"reason": "ContainerCreating"}`)
	}
	_, _ = c.call(http.MethodDelete, own.path()+"?gracePeriodSeconds=0", "") // the next poll tries again
}

func (c *Cluster) reportStatus(own *container, phase, state string) {
	const format = `{"status": {"phase": %q, "containerStatuses": [{"name": %q, "image": %q, "state": {%s}}]}}`
	status := fmt.Sprintf(format, phase, own.spec().Name, own.spec().Image, state)
	if status == own.status {
		return
	}
	if _, err := c.call(http.MethodPatch, own.path()+"/status", status); err == nil {
		own.status = status
	}
}

// startContainer starts a container if it can, as the pod's user and with a TMPDIR of its own.
func (c *Cluster) startContainer(own *container) {
	spec := own.spec()
	image, canPull := c.images[spec.Image]
	if !canPull {
		message := fmt.Sprintf("Back-off pulling image %q", spec.Image)
		c.reportStatus(own, "Pending", fmt.Sprintf(`"waiting": {"reason": "ImagePullBackOff", "message": %q}`, message))
		return
	}
	secrets, found := c.secretVariables(own)
	if !found {
		c.reportStatus(own, "Pending", `"waiting": {"reason": "CreateContainerConfigError"}`)
		return
	}

	temporary := filepath.Join("/run", own.Metadata.Name)
	own.env = slices.Concat([]string{"TMPDIR=" + temporary}, image.Env, secrets)
	own.main = c.command(own, slices.Concat(spec.Command, spec.Args))
	var log strings.Builder
	own.main.Stdout = &log
	own.main.Stderr = &log
	if err := own.startIn(temporary); err != nil {
		c.t.Error(err)
		own.ended = true
		return
	}
	c.reportStatus(own, "Running", `"running": {}`)
	go c.awaitExit(own, &log)
}

func (c *container) startIn(temporary string) error {
	if err := os.Mkdir(temporary, 0o700); err != nil {
		return err
	}
	user := int(c.Spec.SecurityContext.RunAsUser)
	if err := os.Chown(temporary, user, user); err != nil {
		return err
	}
	return c.main.Start()
}

// secretVariables returns the variables that a container takes from Secrets, and whether all of them exist.
func (c *Cluster) secretVariables(own *container) (variables []string, found bool) {
	for _, variable := range own.spec().Env {
		source := variable.ValueFrom.SecretKeyRef
		if source == nil {
			continue
		}
		path := "/api/v1/namespaces/" + own.Metadata.Namespace + "/secrets/" + source.Name
		secret, _ := get[struct{ Data map[string][]byte }](c, path)
		value, ok := secret.Data[source.Key]
		if !ok {
			return nil, false
		}
		variables = append(variables, variable.Name+"="+string(value))
	}
	return variables, true
}

func (c *Cluster) awaitExit(own *container, log *strings.Builder) {
	_ = own.main.Wait()
	code := exitCode(own.main)
	phase := "Failed"
	if code == 0 {
		phase = "Succeeded"
	}
	message, _ := json.Marshal(log.String())
	state := fmt.Sprintf(`"terminated": {"exitCode": %d, "reason": "Error", "message": %s}`, code, message)

	c.mutex.Lock()
	defer c.mutex.Unlock()
	own.ended = true
	c.reportStatus(own, phase, state)
}

// exitCode returns the code as a container runtime reports it.
func exitCode(command *exec.Cmd) int {
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return command.ProcessState.ExitCode()
}

// command returns a process for a container, which has not started.
func (c *Cluster) command(own *container, words []string) *exec.Cmd {
	program := filepath.Join(c.images[own.spec().Image].Directory, words[0])
	user := own.Spec.SecurityContext.RunAsUser

	command := exec.CommandContext(c.t.Context(), program, words[1:]...)
	command.Dir = "/"
	command.Env = own.env
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	return command
}

// Pod is a pod whose container runs.
type Pod struct {
	Name, Node string
	PID        int
}

// Running returns the pods of a namespace whose containers run, by their index in the Job.
func (c *Cluster) Running(namespace string) map[string]Pod {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	pods := map[string]Pod{}
	for _, own := range c.containers {
		if own.Metadata.Namespace == namespace && own.isRunning() {
			index := own.Metadata.Annotations["batch.kubernetes.io/job-completion-index"]
			pods[index] = Pod{Name: own.Metadata.Name, Node: own.Spec.NodeName, PID: own.main.Process.Pid}
		}
	}
	return pods
}

// BreakStreams ends the connections of every `kubectl exec` in a namespace.
func (c *Cluster) BreakStreams(namespace string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, own := range c.containers {
		if own.Metadata.Namespace != namespace {
			continue
		}
		for _, stream := range own.streams {
			_ = stream.Close()
		}
	}
}
