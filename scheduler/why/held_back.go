package why

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/place"
)

// heldBack is what a deployment keeps the reconciler from asking for in a group.
type heldBack struct {
	vacancies int  // places that nothing has, and nothing is wanted for
	index     int  // of the first of them
	fits      bool // a node was found for the next allocation
}

// halted reports whether the deployment is paused or has failed, which stops updates and growth.
func (r *rehearsal) halted() bool {
	d := r.deployment
	return d != nil && d.Status != model.DeploymentRunning && d.Status != model.DeploymentSuccessful
}

// canariesWanted returns how many canaries a group runs beside its count until they are promoted.
func (r *rehearsal) canariesWanted(g *group) int {
	if r.deployment == nil || g.perNode {
		return 0
	}
	if state := r.deployment.TaskGroups[g.Name]; state != nil && !state.Promoted {
		return state.DesiredCanaries
	}
	return 0
}

// tryHeldBack looks for room for one allocation that a halted deployment holds back,
// since a lack of room is often why it has failed.
func (in *inquiry) tryHeldBack(r *rehearsal, g *group) {
	if !r.halted() && r.canariesWanted(g) == 0 {
		return
	}
	canaries := g.findVacancies(r.canariesWanted(g) > 0)
	if !r.halted() {
		return
	}
	vacancies := g.heldBack.vacancies
	if req, ok := in.nextAfterHalt(r, g, canaries); ok && len(g.refused)+g.untried == 0 && in.left.trials > 0 {
		// It has a placer of its own, so that it takes no room from what is really wanted.
		choice := in.newPlacer(in.Fleet, r.allocs).Place(req)
		in.left.trials -= max(leastTrials, choice.Metric.NodesEvaluated)
		if g.heldBack.fits = choice.Node != nil; !g.heldBack.fits {
			g.refused, vacancies = append(g.refused, req), max(0, vacancies-1)
		}
	}
	if len(g.refused) > 0 {
		g.untried += vacancies
	}
}

// findVacancies counts the group's empty places. It returns how many canaries there are beside them.
func (g *group) findVacancies(unpromoted bool) (canaries int) {
	if g.perNode { // a deployment keeps no node empty
		return 0
	}
	taken := map[int]bool{}
	take := func(index int, canary bool) {
		if canary && unpromoted {
			canaries++
		} else {
			taken[index] = true
		}
	}
	for _, a := range g.members {
		take(a.Index(), a.DeploymentStatus.IsCanary())
	}
	for _, p := range g.wanted {
		take(p.Index, p.Canary)
	}
	g.heldBack.vacancies = max(0, g.Count-len(taken))
	for taken[g.heldBack.index] {
		g.heldBack.index++
	}
	return canaries
}

// nextAfterHalt returns what a group would ask for if its deployment went on: a canary, one more, or an update.
func (in *inquiry) nextAfterHalt(r *rehearsal, g *group, canaries int) (place.Request, bool) {
	req := place.Request{Job: in.Job, Group: g.TaskGroup, Index: g.heldBack.index}
	wanted := r.canariesWanted(g)
	if wanted == 0 && g.heldBack.vacancies > 0 {
		return req, true
	}
	i := slices.IndexFunc(g.members, func(a *model.Allocation) bool { return !a.Terminal() && a.Job.Version != in.Job.Version })
	if i < 0 {
		return req, canaries < wanted
	}
	old := g.members[i]
	if req.Index = old.Index(); wanted > 0 {
		return req, canaries < wanted
	}
	if req.Replaces, req.Follows = old, old.NodeID; !g.perNode {
		return req, true
	}
	req.Only = old.NodeID
	return req, slices.Contains(r.placer.Targets(g.TaskGroup), old.NodeID)
}

// keptShort explains a group that lacks allocations only because of its deployment.
func (in *inquiry) keptShort(r *rehearsal, g *group) []*model.Finding {
	if n := g.count(); g.heldBack.vacancies == 0 || len(g.refused) > 0 || n.Running+n.Complete >= n.Desired {
		return nil
	}
	lacks, id := "It lacks "+count(g.heldBack.vacancies, "allocation"), short(r.deployment.ID)
	var f finding
	switch {
	case !r.halted():
		f = waiting(model.CausePromotion, "%s, and gets none until the canaries of deployment %s are promoted.", lacks, id)
	case r.deployment.Status == model.DeploymentPaused:
		f = stuck(model.CauseDeploymentPaused, "%s, and gets none since deployment %s is paused.", lacks, id)
	default:
		f = stuck(model.CauseDeploymentFailed, "%s, and gets none since deployment %s has failed.", lacks, id)
	}
	if g.heldBack.fits {
		f.note("A node has room for one.")
	}
	return []*model.Finding{f.Finding}
}
