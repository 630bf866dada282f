package state

import (
	"maps"
	"reflect"
	"unique"

	"github.com/drover-sched/drover/internal/model"
)

// Decoding gives every allocation its own copy of what thousands have in common. This file
// replaces those with one, which halves the heap and the collector's work, and changes no value.

// sharer is a command that is worth that. It is asked right after decoding, which holds up no write.
type sharer interface{ share() }

func (c ApplyPlan) share() {
	if c.Plan == nil {
		return
	}
	var previous *model.Allocation
	for _, alloc := range c.Plan.Place {
		shareAlloc(alloc, previous)
		previous = alloc
	}
}

func (c ReportAllocs) share() {
	for _, report := range c.Reports {
		shareAlloc(report, nil)
	}
}

func shareText[S ~string](texts ...*S) {
	for _, text := range texts {
		if *text != "" {
			*text = S(unique.Make(string(*text)).Value())
		}
	}
}

// shareAlloc takes what it can from a sibling. Either may be nil, and so may any part: nothing has been checked yet.
func shareAlloc(a, sibling *model.Allocation) {
	if a == nil {
		return
	}
	shareText(&a.Namespace, &a.EvalID, &a.NodeID, &a.NodeName, &a.JobID, &a.TaskGroup, &a.DeploymentID, &a.SigningKeyID, &a.ClientDescription)
	shareText(&a.DesiredStatus)
	shareText(&a.ClientStatus)
	for _, task := range a.TaskStates {
		shareTask(task)
	}
	if sibling == nil {
		sibling = &model.Allocation{}
	}
	shareMetrics(a.Metrics, sibling.Metrics)
	a.AllocatedResources = sharedResources(a.AllocatedResources, sibling.AllocatedResources)
}

func shareTask(task *model.TaskState) {
	if task == nil {
		return
	}
	shareText(&task.State)
	for _, event := range task.Events {
		if event != nil {
			shareText(&event.Type)
			shareText(&event.Message, &event.DisplayMessage)
		}
	}
}

// noScore stands for the terms that are 0, as most are.
var noScore = new(0.0)

func shareMetrics(m, sibling *model.AllocMetric) {
	if m == nil {
		return
	}
	shareText(&m.NodePool)
	if sibling != nil && maps.Equal(m.NodesAvailable, sibling.NodesAvailable) {
		m.NodesAvailable = sibling.NodesAvailable
	}
	for _, node := range m.ScoreMetaData {
		if node == nil {
			continue
		}
		shareText(&node.NodeID)
		for _, term := range [...]**float64{&node.Scores.AntiAffinity, &node.Scores.Affinity, &node.Scores.Penalty} {
			if *term != nil && **term == 0 {
				*term = noScore
			}
		}
	}
}

func sharedResources(r, sibling *model.AllocatedResources) *model.AllocatedResources {
	if r == nil || sibling == nil || !reflect.DeepEqual(r.TaskLifecycles, sibling.TaskLifecycles) {
		return r
	}
	if r.TaskLifecycles = sibling.TaskLifecycles; !reflect.DeepEqual(r.Tasks, sibling.Tasks) {
		return r
	}
	if r.Tasks = sibling.Tasks; len(r.Shared.Ports) > 0 || !reflect.DeepEqual(&r.Shared, &sibling.Shared) {
		return r
	}
	return sibling
}
