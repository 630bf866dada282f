package reconcile

import (
	"maps"
	"math"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// findDeployment adopts the latest deployment if it is of the job's version, and cancels it if not.
func (r *reconciler) findDeployment() {
	d := r.Deployment
	switch {
	case d == nil:
	case r.wanted() && r.ofThisVersion(d):
		if d.Status != model.DeploymentSuccessful {
			r.current = d
		}
	case d.Active():
		description := "Cancelled due to newer version of job"
		if !r.wanted() {
			description = "Cancelled because job is stopped"
		}
		r.out.DeploymentUpdates = append(r.out.DeploymentUpdates, &model.DeploymentStatusUpdate{
			DeploymentID: d.ID, Status: model.DeploymentCancelled, StatusDescription: description,
		})
	}
}

func (r *reconciler) ofThisVersion(d *model.Deployment) bool {
	return d != nil && d.JobCreateIndex == r.Job.CreateIndex && d.JobVersion == r.Job.Version
}

// halted reports whether the deployment is paused or has failed, which stops updates and growth.
func (r *reconciler) halted() bool {
	return r.current != nil && r.current.Status != model.DeploymentRunning
}

// editDeployment returns the deployment that the plan stores: a copy of the current one, or a new one.
func (r *reconciler) editDeployment() *model.Deployment {
	switch {
	case r.out.Deployment != nil:
	case r.current != nil:
		r.current = new(*r.current)
		r.current.TaskGroups = maps.Clone(r.current.TaskGroups)
	default:
		r.current = &model.Deployment{
			ID: r.NewID(), Namespace: r.Job.Namespace, JobID: r.Job.ID, JobVersion: r.Job.Version,
			JobModifyIndex: r.Job.ModifyIndex, JobSpecModifyIndex: r.Job.JobModifyIndex, JobCreateIndex: r.Job.CreateIndex,
			TaskGroups: map[string]*model.DeploymentState{}, Status: model.DeploymentRunning, EvalPriority: r.Eval.Priority,
			CreateTime: r.Now.UnixNano(), ModifyTime: r.Now.UnixNano(),
		}
	}
	r.out.Deployment = r.current
	return r.current
}

// describeDeployment completes the result once every group has had its say.
func (r *reconciler) describeDeployment() {
	d := r.current
	if d == nil || !d.Active() {
		// The CLI takes its exit code from the deployment that an evaluation names. An
		// ended one still speaks for its version, but not for work started since it failed.
		if r.wanted() && r.ofThisVersion(r.Deployment) && (d == nil || len(r.out.Place) == 0) {
			r.out.DeploymentID = r.Deployment.ID
		}
		return
	}
	r.out.DeploymentID = d.ID
	if r.Deployment != nil && r.Deployment.ID == d.ID {
		return
	}
	canaries, automatic := false, true
	for _, state := range d.TaskGroups {
		if state.DesiredCanaries > 0 {
			canaries, automatic = true, automatic && state.AutoPromote
		}
	}
	switch {
	case !canaries:
		d.StatusDescription = "Deployment is running"
	case automatic:
		d.StatusDescription = "Deployment is running pending automatic promotion"
	default:
		d.StatusDescription = "Deployment is running but requires manual promotion"
	}
}

// state returns the group's part of the current deployment, or nil.
func (g *group) state() *model.DeploymentState {
	if g.current == nil {
		return nil
	}
	return g.current.TaskGroups[g.name]
}

// canarying reports whether the group's canaries have yet to be promoted.
func (g *group) canarying() bool {
	state := g.state()
	return state != nil && state.DesiredCanaries > 0 && !state.Promoted
}

// isCanary reports whether a is a canary of the current deployment, which must exist.
func (g *group) isCanary(a *model.Allocation) bool {
	return a.DeploymentID == g.current.ID && a.DeploymentStatus.IsCanary()
}

// canariesOwed returns how many more of a system job's nodes should get a canary.
func (g *group) canariesOwed() int {
	if !g.Job.Type.PerNode() || !g.canarying() {
		return 0
	}
	owed := g.state().DesiredCanaries
	for _, s := range g.slots {
		refilled := !s.taken() && s.previous != nil && g.targets[s.nodeID]
		if refilled && g.isCanary(s.previous) || s.occupant != nil && g.isCanary(s.occupant.Allocation) {
			owed--
		}
	}
	return owed
}

// deploymentID returns the deployment that the group's new and updated allocations join, if any.
func (g *group) deploymentID() string {
	if g.state() == nil || !g.current.Active() {
		return ""
	}
	return g.current.ID
}

func (g *group) rolling() bool { return g.spec.Update.Rolling() && !g.Job.Type.RunsToCompletion() }

// planDeployment gives the group a part in a deployment, if it starts on a version.
func (g *group) planDeployment(todo work, allocs []*model.Allocation) {
	if !g.rolling() || g.current != nil && !g.current.Active() {
		return
	}
	updates := len(todo[inPlace]) + len(todo[destructive])
	total := updates + len(todo[reschedule]) + len(todo[refill]) + len(todo[growth])
	if g.state() != nil {
		g.followNodes(total, todo[nothing])
		return
	}
	begun := g.ofThisVersion(g.Deployment) || slices.ContainsFunc(allocs, func(a *model.Allocation) bool {
		return a.Job.CreateIndex == g.Job.CreateIndex && a.Job.Version == g.Job.Version
	})
	// A system job gets its deployment even if no node qualifies.
	if total == 0 && (!g.Job.Type.PerNode() || g.spec.Count == 0) || begun && updates == 0 {
		return
	}
	update := g.spec.Update
	state := &model.DeploymentState{
		AutoRevert: update.AutoRevert, AutoPromote: update.AutoPromote,
		ProgressDeadline: update.ProgressDeadline, DesiredTotal: total,
	}
	if replaced := len(todo[destructive]); g.Job.Type.PerNode() {
		state.DesiredCanaries = min(replaced, (replaced*update.Canary+99)/100)
	} else if replaced > 0 {
		state.DesiredCanaries = update.Canary
	}
	g.editDeployment().TaskGroups[g.name] = state
}

// followNodes keeps a system job's wanted total in step as nodes come and go.
func (g *group) followNodes(total int, settled []*slot) {
	if !g.Job.Type.PerNode() {
		return
	}
	for _, s := range settled {
		if s.occupant != nil && s.occupant.DeploymentID == g.current.ID {
			total++
		}
	}
	if state := *g.state(); state.DesiredTotal != total {
		state.DesiredTotal, state.DesiredCanaries = total, min(total, state.DesiredCanaries)
		g.editDeployment().TaskGroups[g.name] = &state
	}
}

// allowance returns how many destructive updates may start, beside what this pass places anyway.
func (g *group) allowance(todo work) int {
	perNode := g.Job.Type.PerNode()
	switch {
	case g.halted(), g.canarying() && !perNode:
		return 0
	case !g.rolling() || g.state() == nil:
		return math.MaxInt
	}
	allowance := g.spec.Update.MaxParallel - len(todo[reschedule])
	if !perNode { // or one full node would hold up all the others
		allowance -= len(todo[refill]) + len(todo[growth])
	}
	for _, s := range todo[nothing] {
		m := s.occupant
		if m == nil || m.DeploymentID != g.current.ID || g.stopped[m.ID] {
			continue
		}
		if m.DeploymentStatus.IsUnhealthy() {
			return 0
		}
		if !m.DeploymentStatus.IsHealthy() {
			allowance--
		}
	}
	if g.canarying() {
		allowance = min(allowance, g.owed)
	}
	return max(0, allowance)
}
