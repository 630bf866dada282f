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
	// maxSearches bounds the requests that are found to fit on no node.
	maxSearches = 12
	// maxSearchesOfGroup is one group's share, if its allocations differ in their volumes.
	maxSearchesOfGroup = 3
	// maxRehearsed bounds the allocations that are placed where there is a choice of nodes.
	maxRehearsed = 200
)

// rehearsal is what a pass of the scheduler would do now.
type rehearsal struct {
	placer     *place.Placer
	allocs     []*model.Allocation // all of the job's
	evals      []*model.Evaluation // that have not ended
	deployment *model.Deployment   // of the current version, or nil
	groups     []*group
	followed   map[string]bool // IDs of the allocations that get a successor
	changes    int             // to allocations that exist
	rehearsed  int
}

// group is how one task group stands.
type group struct {
	*model.TaskGroup
	perNode bool
	members []*model.Allocation // that have a place in it, the newest first

	wanted  []*reconcile.Placement
	fitting int             // how many of those have room
	refused []place.Request // those that were tried, and have none
	untried int             // the rest. Unless refused is empty, they are taken to be like it
	nowhere bool            // it is a system job's, and no node qualifies
}

func (in *inquiry) newPlacer(fleet *place.Fleet, allocs []*model.Allocation) *place.Placer {
	return place.NewPlacer(place.Input{Cluster: in.State, Fleet: fleet, Job: in.Job, Allocs: allocs, Rand: rand.New(rand.NewPCG(0, 0))})
}

func (in *inquiry) rehearse() *rehearsal {
	job := in.Job
	r := &rehearsal{allocs: slices.Collect(in.State.JobAllocs(job.Key())), followed: map[string]bool{}}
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

	byName := map[string]*group{}
	for _, spec := range job.TaskGroups {
		g := &group{TaskGroup: spec, perNode: job.Type.PerNode(), nowhere: slices.Contains(result.Nowhere, spec)}
		byName[spec.Name], r.groups = g, append(r.groups, g)
	}
	leaving := map[string]bool{}
	for _, change := range result.Change {
		if change.DesiredStatus == model.DesiredStop || change.InPlace {
			leaving[change.ID] = leaving[change.ID] || !change.InPlace
			r.changes++
		}
	}
	for _, a := range slices.SortedFunc(slices.Values(r.allocs), newestFirst) {
		if g := byName[a.TaskGroup]; g != nil && !leaving[a.ID] && in.isMember(r, a) {
			g.members = append(g.members, a)
		}
	}
	for _, p := range result.Place {
		if p.Previous != nil {
			r.followed[p.Previous.ID] = true
		}
		in.try(r, byName[p.Group.Name], p)
	}
	return r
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
	alike := len(g.refused) > 0 && place.Interchangeable(p.Group) || len(g.refused) >= maxSearchesOfGroup
	if !g.perNode && (alike || *in.searches == 0) {
		g.wanted, g.untried = append(g.wanted, p), g.untried+1
		return
	}
	if !g.perNode && r.rehearsed >= maxRehearsed { // with so many that fit, the scheduler has yet to run
		g.wanted, g.fitting = append(g.wanted, p), g.fitting+1
		return
	}
	switch choice := r.placer.Place(req); {
	case choice.Node != nil:
		g.fitting++
		r.rehearsed++
	case g.perNode && choice.Metric.NodesExhausted == 0:
		return // the node does not qualify, so it wants none
	case g.perNode:
		g.refused = append(g.refused, req)
	default:
		g.refused = append(g.refused, req)
		*in.searches--
	}
	g.wanted = append(g.wanted, p)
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
