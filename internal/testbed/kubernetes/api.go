package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// call makes a request as the administrator, and returns the answer. A PATCH is a merge patch.
func (c *Cluster) call(method, path, body string) ([]byte, error) {
	ctx := context.WithoutCancel(c.t.Context())
	request, err := http.NewRequestWithContext(ctx, method, apiServerURL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	contentType := "application/json"
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", "Bearer admin")

	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

// Do makes a request as the administrator, which must succeed, and returns the answer.
func (c *Cluster) Do(t *testing.T, method, path, body string) string {
	t.Helper()
	answer, err := c.call(method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func get[T any](c *Cluster, path string) (object T, err error) {
	answer, err := c.call(http.MethodGet, path, "")
	if err != nil {
		return object, err
	}
	err = json.Unmarshal(answer, &object)
	return object, err
}

const (
	namespaceFormat = `{"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`
	roleFormat      = `{"metadata": {"name": "user"}, "rules": %s}`
	roleBinding     = `{
		"metadata": {"name": "user"},
		"roleRef": {"kind": "Role", "name": "user"},
		"subjects": [{"kind": "User", "name": "user"}]
	}`
)

// Namespace makes a namespace that admits only restricted pods. It returns the path of a KUBECONFIG whose user has the
// given rules there, and no other rights.
func (c *Cluster) Namespace(t *testing.T, name, rules string) string {
	t.Helper()
	rbac := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + name
	c.Do(t, http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(namespaceFormat, name))
	c.Do(t, http.MethodPost, rbac+"/roles", fmt.Sprintf(roleFormat, rules))
	c.Do(t, http.MethodPost, rbac+"/rolebindings", roleBinding)
	return c.kubeconfig("user", name)
}

// Objects lists the Jobs, Secrets and pods of a namespace, each as in "jobs/NAME".
func (c *Cluster) Objects(t *testing.T, namespace string) (names []string) {
	t.Helper()
	type objectList struct {
		Items []struct{ Metadata metadata }
	}
	for kind, group := range map[string]string{"jobs": "/apis/batch/v1", "secrets": "/api/v1", "pods": "/api/v1"} {
		list, err := get[objectList](c, group+"/namespaces/"+namespace+"/"+kind)
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range list.Items {
			names = append(names, kind+"/"+item.Metadata.Name)
		}
	}
	return names
}

type metadata struct {
	Name, Namespace, DeletionTimestamp string
	Annotations                        map[string]string
}

// podObject has the fields of a pod that the kubelet needs.
type podObject struct {
	Metadata metadata
	Spec     struct {
		NodeName        string
		SecurityContext struct{ RunAsUser uint32 }
		Containers      []containerSpec
	}
}

type containerSpec struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name      string
		ValueFrom struct{ SecretKeyRef *struct{ Name, Key string } }
	}
}

func (p *podObject) path() string {
	return "/api/v1/namespaces/" + p.Metadata.Namespace + "/pods/" + p.Metadata.Name
}
