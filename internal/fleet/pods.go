package fleet

import (
	"errors"
	"fmt"
)

// The types of this file hold the parts of Kubernetes' objects that are read.

type metadata struct {
	Name, Namespace, UID, DeletionTimestamp string
	Annotations                             map[string]string
}

// cause is the pair of fields with which Kubernetes explains anything.
type cause struct{ Reason, Message string }

func (c cause) String() string { return joinNonEmpty(": ", c.Reason, oneLine(c.Message)) }

type pod struct {
	Metadata metadata
	Spec     struct{ NodeName string }
	Status   podStatus
	deleted  bool
}

type podStatus struct {
	cause
	Phase             string
	Conditions        []podCondition
	ContainerStatuses []containerStatus
}

type podCondition struct {
	cause
	Type, Status string
}

type containerStatus struct {
	Name  string
	State containerState
}

type containerState struct {
	Waiting    *cause
	Running    *struct{}
	Terminated *struct {
		cause
		ExitCode int
	}
}

// state returns whether a pod's agent runs, or the reason why it does not yet, or an error if it never will.
// The pod is nil if none has been seen.
func (p *pod) state() (running bool, reason string, err error) {
	if p == nil {
		return false, "the Job has made no pod for it", nil
	}
	container := p.agentContainer()
	if err := p.failure(container); err != nil {
		return false, "", err
	}

	waiting := container.Waiting
	switch {
	case container.Running != nil:
		return true, "", nil
	case waiting == nil:
		return false, joinNonEmpty(", ", "its pod is "+p.Status.Phase, p.condition("PodScheduled", "False")), nil
	case waiting.Reason == "InvalidImageName" || waiting.Reason == "ErrImageNeverPull":
		return false, "", errors.New(waiting.String())
	default:
		return false, waiting.String(), nil
	}
}

func (p *pod) agentContainer() containerState {
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == containerName {
			return status.State
		}
	}
	return containerState{}
}

// failure returns how the pod or the agent's container ended, or nil if neither has.
func (p *pod) failure(container containerState) error {
	beingDeleted := p.Metadata.DeletionTimestamp != ""
	end := container.Terminated
	switch {
	case p.deleted || (beingDeleted && container.Running == nil):
		return externalError("its pod was deleted")
	case end != nil:
		ending := fmt.Sprintf("its container ended with exit code %d, %s", end.ExitCode, end.cause)
		return errors.New(joinNonEmpty("; ", ending, p.disruption()))
	case p.Status.Phase == "Failed":
		return errors.New(joinNonEmpty(": ", "its pod failed", p.disruption()))
	default:
		return nil
	}
}

// condition returns the explanation of a condition, if the pod has it with the given status.
func (p *pod) condition(conditionType, status string) string {
	for _, condition := range p.Status.Conditions {
		if condition.Type == conditionType && condition.Status == status {
			return condition.String()
		}
	}
	return ""
}

// disruption returns what Kubernetes has done to the pod, such as evicting it. The pod may be nil.
func (p *pod) disruption() string {
	if p == nil {
		return ""
	}
	return joinNonEmpty("; ", p.Status.String(), p.condition("DisruptionTarget", "True"))
}
