package events

import (
	"slices"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/op"
)

// demandOf returns what it takes to read a topic's events. Any topic that is not named here is for management alone.
func demandOf(topic op.Topic) op.Demand {
	switch topic {
	case op.TopicJob, op.TopicEvaluation, op.TopicDeployment, op.TopicAllocation, op.TopicCSIPlugin:
		return op.Demand{Scope: op.ScopeNamespace, Needs: op.CapReadJob}
	case op.TopicService:
		return op.Demand{Scope: op.ScopeNamespace, Needs: op.CapReadServices}
	case op.TopicHostVolume:
		return op.Demand{Scope: op.ScopeNamespace, Needs: op.CapHostVolumeRead}
	case op.TopicCSIVolume:
		return op.Demand{Scope: op.ScopeNamespace, Needs: "csi-read-volume"}
	case op.TopicNode:
		return op.Demand{Scope: op.ScopeNode, Needs: op.CapRead}
	case op.TopicNodePool:
		return op.Demand{Scope: op.ScopeNodePool, Needs: op.CapRead}
	default:
		return op.Demand{Scope: op.ScopeManagement}
	}
}

// ReadableWith reports whether a caller with those rights may see the event.
func (e *Event) ReadableWith(rights *acl.Rights) bool {
	demand := demandOf(e.Topic)
	demand.Namespace, demand.Name = e.Namespace, e.Key
	return rights.Allow(demand)
}

// AllowedWith reports whether those rights could show something of each topic that the filter names.
// A caller that could only ever get heartbeats is better told so.
func (f Filter) AllowedWith(rights *acl.Rights) bool {
	showsSome := func(topic op.Topic) bool {
		demand := demandOf(topic)
		demand.Namespace = f.Namespace
		switch {
		case demand.Scope == op.ScopeNodePool:
			return rights.InSomeNodePool(demand.Needs)
		case demand.Scope == op.ScopeNamespace && f.Namespace == op.AllNamespaces:
			return rights.InSomeNamespace(demand.Needs)
		default:
			return rights.Allow(demand)
		}
	}
	someOfAll := slices.ContainsFunc([]op.Topic{op.TopicJob, op.TopicService, op.TopicHostVolume, op.TopicNode, op.TopicNodePool}, showsSome)
	for topic := range f.Topics {
		if topic == op.AllTopics && !someOfAll || topic != op.AllTopics && !showsSome(topic) {
			return false
		}
	}
	return len(f.Topics) > 0 || someOfAll
}
