package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/promise"
	"github.com/drover-sched/drover/nomad/state"
)

const (
	// reconnectBound is how soon a new allocation starts, once its node can reach a leader.
	reconnectBound = 15 * time.Second
	// restTime allows for the longest pause between a template's lookups, and for the work that waits behind that.
	restTime = 90 * time.Second
)

func (m *machine) runs(jobID string) bool {
	return slices.ContainsFunc(m.kernel.live(), func(p process) bool { return p.Owner.JobID == jobID })
}

// checkReconnection starts when the faults stop.
func (w *world) checkReconnection() {
	deadline := time.Now().Add(reconnectBound)
	must.NoError(w.t, w.submit(probeJob))
	for _, m := range w.machines {
		_ = w.undrain(m) // a node that the server does not know is not draining
	}
	pass(time.Until(deadline))
	for _, m := range w.machines {
		if !m.runs(probeJob) {
			w.breach(promise.Reconnects, "%s does not run the probe after %v", m.name, reconnectBound)
		}
	}
}

// checkRest compares the server's view with the machines, when nothing has happened for a while.
func (w *world) checkRest() {
	must.NoError(w.t, w.setConfig("last"))
	pass(restTime)
	now := w.server.read()
	for _, m := range w.machines {
		w.checkMachine(now, m)
	}
	for eval := range now.Evals() {
		if eval.Status == model.EvalPending {
			w.breach(promise.Converges, "evaluation %s of %s is pending", eval.ID, eval.JobID)
		}
	}
	for job := range now.Jobs() {
		w.checkJob(now, job)
	}

	if job, ok := now.Job(keyOf(heldJob)); ok && !job.Stop {
		force := &op.JobEvaluateRequest{JobID: heldJob, EvalOptions: op.EvalOptions{ForceReschedule: true}}
		must.NoError(w.t, order(w, "force", op.EvaluateJob, force))
		pass(reconnectBound)
		if n := running(w.server.read(), job); n != job.TaskGroups[0].Count {
			w.breach(promise.Revives, "%d of %s run after a forced reschedule", n, heldJob)
		}
	}
}

func (w *world) checkMachine(now *state.Reader, m *machine) {
	if node, ok := now.Node(m.id); !ok || node.Status != model.NodeReady {
		w.breach(promise.Converges, "%s is not ready", m.name)
	} else if own := m.agent.Node().Meta; !maps.Equal(node.Meta, own) {
		w.breach(promise.Converges, "%s has the metadata %v, and the server has %v", m.name, own, node.Meta)
	}
	live := m.kernel.live()
	for _, p := range live {
		alloc, ok := now.Alloc(p.Owner.AllocID)
		if !ok || alloc.DesiredStatus != model.DesiredRun || alloc.ClientStatus != model.ClientRunning {
			w.breach(promise.Converges, "%s runs %s of %s, and the server does not think so", m.name, p.Owner.AllocID, p.Owner.JobID)
		}
		if p.Owner.JobID == proxyJob && p.config != "last" {
			w.breach(promise.TemplateSeen, "%s has loaded %q", p.Owner.AllocID, p.config)
		}
	}
	for alloc := range now.NodeAllocs(m.id) {
		if !alloc.ClientStatus.Terminal() && !slices.ContainsFunc(live, func(p process) bool { return p.Owner.AllocID == alloc.ID }) {
			w.breach(promise.Converges, "%s %s is %s/%s, and has no process", alloc.Name, alloc.ID, alloc.DesiredStatus, alloc.ClientStatus)
		}
	}
}

func running(now *state.Reader, job *model.Job) (n int) {
	for alloc := range now.JobAllocs(job.Key()) {
		if alloc.ClientStatus == model.ClientRunning {
			n++
		}
	}
	return n
}

// checkJob accounts for each allocation that a job should have: it runs, is held, or waits for room.
func (w *world) checkJob(now *state.Reader, job *model.Job) {
	want := job.TaskGroups[0].Count
	switch {
	case job.Stop, job.Type == model.JobTypeBatch:
		want = 0
	case job.Type == model.JobTypeSystem:
		want = machineCount
	}
	summary, _ := now.JobSummary(job.Key())
	runs, queued, held := running(now, job), summary.Summary["g"].Queued, 0
	for alloc := range now.JobAllocs(job.Key()) {
		if isHeld(alloc) && !job.Stop && alloc.Job.CreateIndex == job.CreateIndex {
			held++
		}
	}
	if job.Type == model.JobTypeBatch && queued > 0 {
		want = 1
	}
	if d, ok := now.LatestDeployment(job.Key()); ok && d.Status == model.DeploymentFailed && runs <= want {
		return // which leaves the job as it is, for its owner to look at
	}
	if runs+queued+held != want {
		w.breach(promise.Converges, "%s has %d running, %d queued and %d held, and should have %d", job.ID, runs, queued, held, want)
	}
	if queued > 0 && hasRoom(now, job) {
		w.breach(promise.Converges, "%s has %d queued, and there is room", job.ID, queued)
	}
}

// hasRoom rests on this: a node fits two large allocations beside all the small ones, and one with web's port.
func hasRoom(now *state.Reader, job *model.Job) bool {
	isLarge := func(job *model.Job) bool { return job.TaskGroups[0].Tasks[0].Resources.MemoryMB > 1000 }
	for node := range now.Nodes() {
		large, port := 0, false
		for alloc := range now.NodeAllocs(node.ID) {
			if !alloc.ClientStatus.Terminal() && isLarge(alloc.Job) {
				large, port = large+1, port || alloc.JobID == webJob
			}
		}
		if !isLarge(job) || large < 2 && (job.ID != webJob || !port) {
			return true
		}
	}
	return false
}
