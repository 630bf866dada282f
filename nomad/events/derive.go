package events

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// Derive returns the events of a transaction: one for each object that it wrote.
// It is the only place where events are made.
func Derive(changes *state.Changes) []*Event {
	by := causeOf(changes)
	var all []*Event
	all = add(all, changes.ACLPolicies, policyEvent)
	all = add(all, changes.ACLRoles, roleEvent)
	all = add(all, changes.ACLTokens, tokenEvent)
	all = add(all, changes.AuthMethods, authMethodEvent)
	all = add(all, changes.BindingRules, bindingRuleEvent)
	all = add(all, changes.NodePools, nodePoolEvent)
	all = add(all, changes.Nodes, by.nodeEvent)
	all = add(all, changes.HostVolumes, by.volumeEvent)
	all = add(all, changes.Jobs, by.jobEvent)
	all = add(all, changes.Deployments, by.deploymentEvent)
	all = add(all, changes.Allocs, by.allocEvent)
	all = add(all, changes.Services, serviceEvent)
	beforeEvals := len(all)
	all = add(all, changes.Evals, by.evalEvent)

	index := changes.After.Index()
	for i, e := range all {
		e.Index = index
		// Nomad stores each evaluation of a plan in an entry of its own, and readers count on a line for each.
		e.startsLine = by.work == PlanResult && i > beforeEvals
	}
	return all
}

// add appends the events of one table. Of several writes to a row, the last counts.
func add[T any](all []*Event, changes []state.Change[T], eventOf func(row *T, deleted bool) *Event) []*Event {
	type name struct{ namespace, key string }
	start, seen := len(all), map[name]bool{}
	for _, c := range slices.Backward(changes) {
		if e := eventOf(c.Latest(), c.New == nil); e != nil && !seen[name{e.Namespace, e.Key}] {
			seen[name{e.Namespace, e.Key}] = true
			all = append(all, e)
		}
	}
	slices.Reverse(all[start:])
	return all
}

func either(deleted bool, ifDeleted, otherwise Type) Type {
	if deleted {
		return ifDeleted
	}
	return otherwise
}

func (by cause) jobEvent(job *model.Job, deleted bool) *Event {
	return &Event{
		Topic: op.TopicJob, Type: cmp.Or(by.work, either(deleted, JobDeregistered, JobRegistered)),
		Key: job.ID, Namespace: job.Namespace, Payload: Payload{Job: job, Deleted: deleted},
	}
}

// As in Nomad, the deletion of an evaluation, a deployment or an allocation makes no event.
func (by cause) evalEvent(eval *model.Evaluation, deleted bool) *Event {
	if deleted {
		return nil
	}
	e := &Event{
		Topic: op.TopicEvaluation, Type: by.work,
		Key: eval.ID, Namespace: eval.Namespace, FilterKeys: []string{eval.JobID, eval.DeploymentID}, Payload: Payload{Evaluation: eval},
	}
	if e.Type == "" || e.Type == PlanResult {
		e.Type = EvaluationUpdated
	}
	return e
}

func (by cause) deploymentEvent(d *model.Deployment, deleted bool) *Event {
	if deleted {
		return nil
	}
	return &Event{
		Topic: op.TopicDeployment, Type: cmp.Or(by.work, DeploymentStatusUpdate),
		Key: d.ID, Namespace: d.Namespace, FilterKeys: []string{d.JobID}, Payload: Payload{Deployment: d},
	}
}

func (by cause) allocEvent(alloc *model.Allocation, deleted bool) *Event {
	if deleted {
		return nil
	}
	return &Event{
		Topic: op.TopicAllocation, Type: cmp.Or(by.work, AllocationUpdated),
		Key: alloc.ID, Namespace: alloc.Namespace, FilterKeys: []string{alloc.JobID, alloc.DeploymentID},
		Payload: Payload{Allocation: (*allocation)(alloc)},
	}
}

func serviceEvent(service *model.ServiceRegistration, deleted bool) *Event {
	return &Event{
		Topic: op.TopicService, Type: either(deleted, ServiceDeregistration, ServiceRegistration),
		Key: service.ID, Namespace: service.Namespace, FilterKeys: []string{service.JobID, service.ServiceName},
		Payload: Payload{Service: service},
	}
}

func (by cause) nodeEvent(node *model.Node, deleted bool) *Event {
	return &Event{
		Topic: op.TopicNode, Type: either(deleted, NodeDeregistration, cmp.Or(by.node, NodeStreamEvent)),
		Key: node.ID, Payload: Payload{Node: node},
	}
}

func (by cause) volumeEvent(volume *model.HostVolume, deleted bool) *Event {
	return &Event{
		Topic: op.TopicHostVolume, Type: either(deleted, HostVolumeDeleted, cmp.Or(by.node, HostVolumeRegistered)),
		Key: volume.ID, Namespace: volume.Namespace, FilterKeys: []string{volume.ID, volume.Name, volume.PluginID},
		Payload: Payload{Volume: volume},
	}
}

func nodePoolEvent(pool *model.NodePool, deleted bool) *Event {
	return &Event{
		Topic: op.TopicNodePool, Type: either(deleted, NodePoolDeleted, NodePoolUpserted),
		Key: pool.Name, Payload: Payload{NodePool: pool},
	}
}
