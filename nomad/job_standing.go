package nomad

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// standingOf sums a job up for a list. It reads no node, and leaves the causes to the job's explanation.
func standingOf(now *state.Reader, job *model.Job, deploying bool) *op.JobStanding {
	standing := &op.JobStanding{Periodic: job.IsPeriodic(), Parameterized: job.IsParameterized(), Groups: map[string]*op.Tally{}}
	if job.IsParent() {
		standing.Launches = map[model.JobStatus]int{}
		for child := range now.Children(job.Key()) {
			standing.Launches[child.Status]++
		}
		// A parent has no places of its own, so only its launches say whether it is at work.
		standing.State = stateOf(job, op.Tally{Running: standing.Launches[model.JobRunning], Pending: standing.Launches[model.JobPending]}, false)
		return standing
	}
	for _, group := range job.TaskGroups {
		standing.Groups[group.Name] = new(op.Tally)
	}
	for _, alloc := range placeHolders(now, job) {
		standing.Groups[alloc.TaskGroup].Count(alloc.ClientStatus)
	}
	for _, group := range job.TaskGroups {
		tally := standing.Groups[group.Name]
		tally.Unplaced = unplaced(now, job, group, tally.Sum())
		standing.Total.Add(*tally)
	}
	standing.State = stateOf(job, standing.Total, deploying)
	return standing
}

// placeHolders returns the allocations that should run now, and those that ended and have no successor.
func placeHolders(now *state.Reader, job *model.Job) (holders []*model.Allocation) {
	type place struct{ name, node string }
	last := map[place]*model.Allocation{}
	for alloc := range now.JobAllocs(job.Key()) {
		group, ok := job.Group(alloc.TaskGroup)
		if !ok || alloc.Job.CreateIndex != job.CreateIndex {
			continue
		}
		if !alloc.Terminal() {
			holders = append(holders, alloc) // a canary shares its place with the one that it may replace
		}
		at := place{name: alloc.Name}
		if job.Type.PerNode() {
			at.node = alloc.NodeID
		} else if alloc.Index() >= group.Count {
			continue
		}
		if other := last[at]; other == nil || other.Terminal() && (!alloc.Terminal() || alloc.CreateIndex > other.CreateIndex) {
			last[at] = alloc
		}
	}
	for _, alloc := range last {
		if !job.Stop && alloc.ClientStatus.Terminal() && !alloc.ServerTerminal() && alloc.ClientStatus != model.ClientLost {
			holders = append(holders, alloc)
		}
	}
	return holders
}

func unplaced(now *state.Reader, job *model.Job, group *model.TaskGroup, placed int) int {
	if job.Stop {
		return 0
	}
	if !job.Type.PerNode() && !job.Type.RunsToCompletion() {
		return max(group.Count-placed, 0)
	}
	// The count does not say how many nodes suit, or how much finished work has been collected. The scheduler does.
	if summary, ok := now.JobSummary(job.Key()); ok {
		return summary.Summary[group.Name].Queued
	}
	return 0
}

func stateOf(job *model.Job, t op.Tally, deploying bool) op.JobState {
	short := t.Failed+t.Unknown+t.Unplaced > 0
	switch {
	case job.Stop:
		return op.JobStopped
	case short && t.Running+t.Pending+t.Unknown > 0:
		return op.JobDegraded
	case t.Failed > 0:
		return op.JobFailed
	case t.Unplaced > 0:
		return op.JobUnplaced
	case deploying && t.Running > 0:
		return op.JobDeploying
	case t.Pending > 0, t.Running == 0 && job.Status == model.JobPending:
		return op.JobStarting
	case t.Running > 0:
		return op.JobRunning
	case t.Complete > 0, job.Type.RunsToCompletion() && job.Status == model.JobDead:
		return op.JobComplete
	}
	return op.JobIdle
}
