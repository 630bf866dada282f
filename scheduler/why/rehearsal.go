package why

import (
	"math/rand/v2"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/place"
	"github.com/drover-sched/drover/scheduler/reconcile"
)

// These keep an answer quick, however large the job and the cluster.
const (
	// maxTrials bounds how often a node is tried for an allocation that has a choice of nodes.
	maxTrials = 40_000
	// maxLooks bounds how often a node is looked at to tell why no node fits.
	maxLooks = 40_000
	// leastTrials is what a search counts as, however soon it ends.
	leastTrials = 20
	// maxRefusals is how many of a group's allocations are explained, if they differ in their volumes.
	maxRefusals = 3
)

// budget is what is left of maxTrials and maxLooks. What has begun is finished, so either can fall below zero.
type budget struct{ trials, looks int }

// rehearsal is what a pass of the scheduler would do now.
type rehearsal struct {
	placer     *place.Placer
	allocs     []*model.Allocation // all of the job's
	evals      []*model.Evaluation // that have not ended
	deployment *model.Deployment   // of the current version, or nil
	groups     []*group
	byName     map[string]*group
	followed   map[string]bool // IDs of the allocations that get a successor
	changes    int             // to allocations that exist
	placements []*reconcile.Placement
}

// group is how one task group stands.
type group struct {
	*model.TaskGroup
	perNode  bool
	scalable bool                // its count can be changed now
	members  []*model.Allocation // that have a place in it, the newest first

	wanted  []*reconcile.Placement
	fitting int             // how many of those have room
	refused []place.Request // those that were tried, and have none
	untried int             // the rest. Unless refused is empty, they are taken to be like it
	nowhere bool            // it is a system job's, and no node qualifies

	heldBack heldBack
}

func (in *inquiry) newPlacer(fleet *place.Fleet, allocs []*model.Allocation) *place.Placer {
	return place.NewPlacer(place.Input{Cluster: in.State, Fleet: fleet, Job: in.Job, Allocs: allocs, Rand: rand.New(rand.NewPCG(0, 0))})
}

// reconcile finds what is wanted, and which allocations stand for it.
func (in *inquiry) reconcile() *rehearsal {
	job := in.Job
	r := &rehearsal{allocs: slices.Collect(in.State.JobAllocs(job.Key())), followed: map[string]bool{}, byName: map[string]*group{}}
	r.placer = in.newPlacer(in.Fleet, r.allocs)
	r.evals = slices.DeleteFunc(slices.Collect(in.State.JobEvals(job.Key())), (*model.Evaluation).Terminal)
	latest, ok := in.State.LatestDeployment(job.Key())
	if ok && latest.JobCreateIndex == job.CreateIndex && latest.JobVersion == job.Version {
		r.deployment = latest
	}
	// The trigger is that of a pass which nobody has asked for, and so revives nothing.
	const id = "rehearsal"
	result := reconcile.Reconcile(reconcile.Input{
		Eval: model.NewEvaluation(id, job, model.TriggerQueuedAllocs, in.now), Job: job, Allocs: r.allocs,
		Deployment: latest, Nodes: r.placer, Now: in.now, NewID: func() string { return id },
	})

	scalable := !job.Type.PerNode() && job.ParentID == "" && (r.deployment == nil || !r.deployment.Active())
	for _, spec := range job.TaskGroups {
		g := &group{TaskGroup: spec, perNode: job.Type.PerNode(), scalable: scalable, nowhere: slices.Contains(result.Nowhere, spec)}
		r.byName[spec.Name], r.groups = g, append(r.groups, g)
	}
	leaving := map[string]bool{}
	for _, change := range result.Change {
		if change.DesiredStatus == model.DesiredStop || change.InPlace {
			leaving[change.ID] = leaving[change.ID] || !change.InPlace
			r.changes++
		}
	}
	for _, a := range slices.SortedFunc(slices.Values(r.allocs), newestFirst) {
		if g := r.byName[a.TaskGroup]; g != nil && !leaving[a.ID] && in.isMember(r, a) {
			g.members = append(g.members, a)
		}
	}
	for _, p := range result.Place {
		if p.Previous != nil {
			r.followed[p.Previous.ID] = true
		}
	}
	r.placements = result.Place
	return r
}

// findRoom tries what is wanted, in the scheduler's order.
func (in *inquiry) findRoom(r *rehearsal) {
	for _, p := range r.placements {
		in.try(r, r.byName[p.Group.Name], p)
	}
	for _, g := range r.groups {
		g.nowhere = g.nowhere && len(g.members)+len(g.wanted) == 0
		in.tryHeldBack(r, g)
	}
}

// isMember reports whether an allocation, which the rehearsal does not stop, stands for one that is wanted.
func (in *inquiry) isMember(r *rehearsal, a *model.Allocation) bool {
	switch {
	case a.Job.CreateIndex != in.Job.CreateIndex || a.Replaced():
		return false
	case a.ServerTerminal():
		return a.ClientStatus == model.ClientLost && r.followUp(a) != nil
	case a.ClientStatus == model.ClientComplete && a.Job.Version != in.Job.Version:
		return in.Job.Type == model.JobTypeSysBatch && !model.NeedsReplacement(a.Job, in.Job, a.TaskGroup)
	}
	return true
}

// followUp returns the evaluation that is to deal with an allocation later, or nil.
func (r *rehearsal) followUp(a *model.Allocation) *model.Evaluation {
	if i := slices.IndexFunc(r.evals, func(e *model.Evaluation) bool { return e.ID == a.FollowupEvalID }); i >= 0 {
		return r.evals[i]
	}
	return nil
}

// try looks for room as the scheduler does, as far as the bounds allow.
func (in *inquiry) try(r *rehearsal, g *group, p *reconcile.Placement) {
	req := scheduler.RequestFor(p)
	switch {
	case g.perNode:
		if choice := r.placer.Place(req); choice.Node != nil {
			g.fitting++
		} else if choice.Metric.NodesExhausted > 0 {
			g.refused = append(g.refused, req)
		} else {
			g.nowhere = true // unless another node qualifies
			return
		}
	case len(g.refused) > 0 && (place.Interchangeable(p.Group) || len(g.refused) == maxRefusals || in.left.trials <= 0):
		g.untried++
	case in.left.trials <= 0 && r.recordedFailure(g) != nil:
		g.untried++
	case in.left.trials <= 0: // the scheduler has yet to try, so it is the one to wait for
		g.fitting++
	default:
		choice := r.placer.Place(req)
		if in.left.trials -= max(leastTrials, choice.Metric.NodesEvaluated); choice.Node != nil {
			g.fitting++
		} else {
			g.refused = append(g.refused, req)
		}
	}
	g.wanted = append(g.wanted, p)
}

// recordedFailure returns the scheduler's own record of why a group waits for room, or nil.
func (r *rehearsal) recordedFailure(g *group) *model.AllocMetric {
	for _, eval := range r.evals {
		if metric := eval.FailedTGAllocs[g.Name]; metric != nil {
			return metric
		}
	}
	return nil
}

// count returns the group's numbers. Canaries and stand-ins do not count beside the allocations that they double.
func (g *group) count() *model.GroupExplanation {
	shown := &model.GroupExplanation{Name: g.Name, Desired: g.Count}
	nodes := map[string]bool{}
	for _, a := range g.members {
		nodes[a.NodeID] = true
		switch {
		case a.ClientStatus == model.ClientComplete:
			shown.Complete++
		case a.ClientStatus == model.ClientRunning && len(pendingTasks(a)) == 0:
			shown.Running++
		}
	}
	if g.perNode {
		for _, p := range g.wanted {
			nodes[p.NodeID] = true
		}
		shown.Desired = len(nodes)
	}
	shown.Running = min(shown.Running, shown.Desired)
	return shown
}

// upToDate reports whether the group has all that it wants, of the current version.
func (g *group) upToDate(job *model.Job) bool {
	n := g.count()
	return n.Running+n.Complete >= n.Desired &&
		!slices.ContainsFunc(g.members, func(a *model.Allocation) bool { return a.Job.Version != job.Version })
}
