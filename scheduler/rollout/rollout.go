// Package rollout decides what becomes of a running deployment: whether it has
// succeeded, has failed, can be promoted, or lets the scheduler go on.
package rollout

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Step is what a deployment should do next.
type Step uint8

const (
	Wait     Step = iota
	Evaluate      // there are allocations left to replace
	Promote
	Succeed
	Fail
)

// Allocs are the allocations of a deployment's job.
type Allocs struct {
	Live            iter.Seq[*model.Allocation] // not terminal
	OfOtherVersions iter.Seq[*model.Allocation] // live, and not of the version that is rolled out
	FailedBehind    iter.Seq[*model.Allocation] // of other versions too, but failed and not replaced
	Unhealthy       []*model.Allocation         // of the deployment, and just found so
}

// Next decides the step after a change to a deployment. It runs for every
// verdict, so it goes through Live only when a promotion or success may be due.
func Next(d *model.Deployment, allocs Allocs) Step {
	switch {
	case !d.Active():
		return Wait
	case slices.ContainsFunc(allocs.Unhealthy, func(a *model.Allocation) bool { return beyondRepair(d, a) }):
		return Fail
	case d.Status == model.DeploymentPaused:
		return Wait
	case promotesItself(d) && !awaitsCanaries(d) && CheckPromotion(d, allocs.Live, nil) == nil:
		return Promote
	}
	outdated, perNode := false, false
	for alloc := range allocs.OfOtherVersions {
		if d.TaskGroups[alloc.TaskGroup] != nil && alloc.ClientStatus != model.ClientUnknown {
			outdated, perNode = true, alloc.Job.Type.PerNode()
			break
		}
	}
	switch {
	// A system job's allocation on an ineligible node is never updated, and is not waited for.
	// Its healthy count, though, includes allocations whose nodes have left since.
	case allHealthy(d) && (!outdated || perNode && !short(d, allocs.Live)):
		return Succeed
	case outdated || len(allocs.Unhealthy) > 0 || anyOf(allocs.FailedBehind):
		return Evaluate
	}
	return Wait
}

func anyOf(allocs iter.Seq[*model.Allocation]) bool {
	for range allocs {
		return true
	}
	return false
}

// short reports whether a group has fewer live allocations in the deployment than it wants.
func short(d *model.Deployment, live iter.Seq[*model.Allocation]) bool {
	joined := map[string]int{}
	for alloc := range live {
		if alloc.DeploymentID == d.ID {
			joined[alloc.TaskGroup]++
		}
	}
	for name, state := range d.TaskGroups {
		if joined[name] < state.DesiredTotal {
			return true
		}
	}
	return false
}

// beyondRepair reports whether waiting for the progress deadline is pointless once alloc is unhealthy.
func beyondRepair(d *model.Deployment, alloc *model.Allocation) bool {
	state := d.TaskGroups[alloc.TaskGroup]
	group, ok := alloc.Group()
	if state == nil || !ok {
		return false
	}
	_, reschedulable := alloc.RescheduleAfter(group.ReschedulePolicy, alloc.DeploymentStatus.Timestamp)
	return state.ProgressDeadline == 0 || !reschedulable
}

func allHealthy(d *model.Deployment) bool {
	for _, state := range d.TaskGroups {
		if awaitsPromotion(state) || state.HealthyAllocs < state.DesiredTotal {
			return false
		}
	}
	return true
}

func awaitsPromotion(state *model.DeploymentState) bool {
	return state.DesiredCanaries > 0 && !state.Promoted
}

// Unpromoted returns, in order, the groups whose canaries await promotion.
// If only is not empty, it looks at those groups alone.
func Unpromoted(d *model.Deployment, only []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.TaskGroups)), func(name string) bool {
		return !awaitsPromotion(d.TaskGroups[name]) || len(only) > 0 && !slices.Contains(only, name)
	})
}

func promotesItself(d *model.Deployment) bool {
	groups := Unpromoted(d, nil)
	return len(groups) > 0 && !slices.ContainsFunc(groups, func(name string) bool { return !d.TaskGroups[name].AutoPromote })
}

func awaitsCanaries(d *model.Deployment) bool {
	return slices.ContainsFunc(Unpromoted(d, nil), func(name string) bool { return OwesProgress(d.TaskGroups[name]) })
}

// RunningDescription describes a deployment that is running.
func RunningDescription(d *model.Deployment) string {
	switch {
	case promotesItself(d):
		return "Deployment is running pending automatic promotion"
	case len(Unpromoted(d, nil)) > 0:
		return "Deployment is running but requires manual promotion"
	}
	return "Deployment is running"
}

// CheckPromotion says why the groups, or all if there are none, cannot be promoted now.
func CheckPromotion(d *model.Deployment, live iter.Seq[*model.Allocation], only []string) error {
	for _, name := range only {
		if d.TaskGroups[name] == nil {
			return fmt.Errorf("the deployment has no task group %q", name)
		}
	}
	groups := Unpromoted(d, only)
	healthy := map[string]int{}
	for alloc := range live {
		if alloc.DeploymentID == d.ID && alloc.DeploymentStatus.IsCanary() && alloc.DeploymentStatus.IsHealthy() {
			healthy[alloc.TaskGroup]++
		}
	}
	var problems model.Problems
	for _, name := range groups {
		if want := d.TaskGroups[name].DesiredCanaries; healthy[name] < want {
			problems = append(problems, fmt.Sprintf("Task group %q has %d/%d healthy allocations", name, healthy[name], want))
		}
	}
	return problems.Err()
}

// Deadline returns when a deployment, which may be nil, fails unless it makes progress. It is zero for never.
func Deadline(d *model.Deployment) time.Time {
	var first time.Time
	if d == nil || d.Status != model.DeploymentRunning {
		return first
	}
	for _, state := range d.TaskGroups {
		if by := state.RequireProgressBy; OwesProgress(state) && !by.IsZero() && (first.IsZero() || by.Before(first)) {
			first = by
		}
	}
	return first
}

// OwesProgress reports whether a group's deadline counts. Healthy canaries can wait for promotion for ever.
func OwesProgress(state *model.DeploymentState) bool {
	if awaitsPromotion(state) {
		return state.HealthyAllocs < state.DesiredCanaries
	}
	return state.HealthyAllocs < state.DesiredTotal
}
