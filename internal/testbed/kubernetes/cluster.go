// Package kubernetes gives a test a real control plane: etcd, the API server, the scheduler, and the controllers of
// Jobs and of garbage. Only the kubelet is a stand-in, which runs a pod's command as a plain process.
package kubernetes

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/testbed"
)

// programsVariable names the directory of Kubernetes' programs, if they are not on the PATH.
const programsVariable = "DBDYNO_TEST_KUBERNETES"

const (
	apiServerURL = "https://127.0.0.1:6443"
	etcdURL      = "http://127.0.0.1:2379"
)

// Nodes is the number of the cluster's nodes. Each has 64 CPUs.
const Nodes = 3

// Cluster is a control plane that lasts as long as its test.
type Cluster struct {
	t         *testing.T
	directory string
	client    *http.Client
	kubelet
}

// Program returns the path of one of Kubernetes' programs.
func Program(t *testing.T, name string) string {
	t.Helper()
	return testbed.Program(t, filepath.Join(os.Getenv(programsVariable), name))
}

// Start starts a cluster whose nodes can pull the given images. It takes the usual ports, so the test must run in its
// own network.
func Start(t *testing.T, images map[string]Image) *Cluster {
	t.Helper()
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	c := &Cluster{t: t, directory: testbed.PublicTempDir(t), client: &http.Client{Transport: transport}}

	c.startProgram("etcd", "--data-dir=/run/etcd", "--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL)
	c.startAPIServer()

	asAdmin := []string{"--secure-port=0", "--leader-elect=false", "--kubeconfig=" + c.kubeconfig("admin", "default")}
	const controllers = "--controllers=job,garbagecollector,ttl-after-finished"
	c.startProgram("kube-controller-manager", append(asAdmin, controllers)...)
	c.startProgram("kube-scheduler", asAdmin...)
	c.startKubelet(images)
	return c
}

func (c *Cluster) startAPIServer() {
	_, key, err := testbed.NewCertificate()
	if err != nil {
		c.t.Fatal(err)
	}
	c.writeFile("accounts.key", string(key))
	c.writeFile("tokens", "admin,admin,1,system:masters\nuser,user,2\n")
	c.startProgram("kube-apiserver",
		"--etcd-servers="+etcdURL,
		"--cert-dir=certificates",
		"--bind-address=127.0.0.1",
		"--advertise-address="+testbed.HubAddress,
		"--service-cluster-ip-range=10.78.0.0/24",
		"--endpoint-reconciler-type=none",
		"--token-auth-file=tokens",
		"--authorization-mode=RBAC",
		"--service-account-key-file=accounts.key",
		"--service-account-signing-key-file=accounts.key",
		"--service-account-issuer=test",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
	)

	deadline := time.Now().Add(3 * time.Minute)
	for time.Now().Before(deadline) {
		if _, err := c.call(http.MethodGet, "/readyz", ""); err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	log, _ := os.ReadFile(filepath.Join(c.directory, "kube-apiserver.log"))
	c.t.Fatalf("the API server did not start:\n%s", log)
}

func (c *Cluster) writeFile(name, text string) (path string) {
	path = filepath.Join(c.directory, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		c.t.Error(err)
	}
	return path
}

// startProgram starts a part of the control plane, which logs to NAME.log and ends with the test.
func (c *Cluster) startProgram(name string, args ...string) {
	log, err := os.Create(filepath.Join(c.directory, name+".log"))
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = log.Close() }()

	command := exec.CommandContext(c.t.Context(), Program(c.t, name), args...)
	command.Dir = c.directory
	command.Env = []string{}
	command.Stdout = log
	command.Stderr = log
	if err := command.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = command.Wait() })
}

const kubeconfigFormat = `{
	"apiVersion": "v1", "kind": "Config", "current-context": "test",
	"clusters": [{"name": "test", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}],
	"users": [{"name": "test", "user": {"token": %q}}],
	"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": %q}}]
}`

// kubeconfig writes a file for kubectl, and returns its path. A user's token is the user's name.
func (c *Cluster) kubeconfig(user, namespace string) string {
	return c.writeFile(user+"-"+namespace+".config", fmt.Sprintf(kubeconfigFormat, apiServerURL, user, namespace))
}
