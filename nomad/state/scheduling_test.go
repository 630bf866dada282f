package state_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// TestSchedulingProperties plays random histories of two jobs of two groups each
// on a few small nodes, and checks every entry (see scheduling_rules_test.go).
// They are the same on every run; -rapid.seed and -rapid.checks explore others.
func TestSchedulingProperties(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must.NoError(t, seed.Set("1"))
		t.Cleanup(func() { must.NoError(t, seed.Set("0")) })
	}
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster(t)
		for range 40 {
			c.act()
			if oneOf(t, false, false, false, true) {
				c.raceAPlan()
			}
			c.settle()
		}
	})
}

// cluster is a store with its users, clients and leader played by the test.
type cluster struct {
	*statetest.World
	t     *rapid.T
	asked map[string]bool // the failed allocations that a user has asked to replace
}

func oneOf[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "") }

func newCluster(t *rapid.T) *cluster {
	c := &cluster{World: statetest.New(t), t: t, asked: map[string]bool{}}
	c.Log = c
	config := *c.Read().SchedulerConfig()
	config.PreemptionConfig.ServiceSchedulerEnabled = true
	statetest.Do(c.World, state.SetSchedulerConfig{Config: config})
	for range 4 {
		c.AddNode()
	}
	for _, id := range []string{"app", "other"} {
		job := modeltest.Job(oneOf(t, model.JobTypeService, model.JobTypeService, model.JobTypeBatch, model.JobTypeSystem, model.JobTypeSysBatch))
		job.ID, job.Priority = id, oneOf(t, 20, 80)
		job.TaskGroups = append(job.TaskGroups, deep.Copy(job.TaskGroups[0]))
		job.TaskGroups[1].Name = "second"
		for range 8 {
			c.edit(job)
		}
		c.submit(job)
	}
	c.settle()
	return c
}

// edit changes one setting of one group.
func (c *cluster) edit(job *model.Job) {
	t, group := c.t, job.TaskGroups[oneOf(c.t, 0, 1)]
	switch setting := oneOf(t, "command", "count", "update", "reschedule", "memory", "port", "disconnect"); {
	case setting == "count" && !job.Type.PerNode():
		group.Count = oneOf(t, 3, 2, 1)
	case setting == "update" && group.Update != nil:
		group.Update.MaxParallel, group.Update.Canary, group.Update.AutoRevert = oneOf(t, 1, 2), oneOf(t, 0, 0, 1), oneOf(t, false, true)
	case setting == "reschedule" && !job.Type.PerNode():
		group.ReschedulePolicy = &model.ReschedulePolicy{Attempts: oneOf(t, 0, 1), Interval: 24 * time.Hour, Delay: time.Minute}
	case setting == "memory":
		group.Tasks[0].Resources.MemoryMB = modeltest.NodeMemoryMB / oneOf(t, 8, 3, 2)
	case setting == "port":
		group.Networks = oneOf(t,
			[]*model.NetworkResource{{DynamicPorts: []model.Port{{Label: "p", HostNetwork: model.DefaultHostNetwork}}}},
			[]*model.NetworkResource{{ReservedPorts: []model.Port{{Label: "p", Value: 20001, HostNetwork: model.DefaultHostNetwork}}}})
	case setting == "disconnect":
		group.Disconnect = &model.DisconnectStrategy{LostAfter: 5 * time.Minute, Replace: new(oneOf(t, true, false))}
	default:
		group.Tasks[0].Config["command"] = oneOf(t, "a", "b", "c")
	}
}

// attempt applies a command that may well be refused.
func attempt[R any](c *cluster, cmd state.Command[R]) {
	c.t.Logf("%T%+v", cmd, cmd)
	_, _ = statetest.Try(c.World, cmd)
}

func (c *cluster) allocs(matches func(*model.Allocation) bool) []*model.Allocation {
	return slices.DeleteFunc(allAllocs(c.Read()), func(a *model.Allocation) bool { return !matches(a) })
}

func (c *cluster) ask(job *model.Job, matches func(*model.Allocation) bool) {
	for _, a := range c.allocs(matches) {
		c.asked[a.ID] = c.asked[a.ID] || a.JobID == job.ID
	}
}

func (c *cluster) submit(job *model.Job) {
	old, _ := c.Read().Job(job.Key())
	job.Stop = false
	c.ask(job, func(a *model.Allocation) bool { return a.Held(old) || a.Held(job) })
	attempt(c, state.RegisterJob{Job: job, Revive: true})
}

func (c *cluster) act() {
	c.Now = c.Now.Add(20 * time.Second * oneOf[time.Duration](c.t, 1, 1, 1, 6))
	jobs := slices.Collect(c.Read().Jobs())
	if len(jobs) == 0 { // both have been collected
		return
	}
	job := oneOf(c.t, jobs...)
	switch oneOf(c.t, "client", "client", "user", "node", "deployment", "collect") {
	case "client":
		c.actAsClient(job)
	case "user":
		c.actAsUser(job)
	case "node":
		c.actOnNode(oneOf(c.t, slices.Collect(c.Read().Nodes())...).ID)
	case "deployment":
		if d, ok := c.Read().LatestDeployment(job.Key()); ok {
			c.actOnDeployment(d.ID)
		}
	case "collect":
		all := state.Cutoffs{Job: c.Now, Eval: c.Now, BatchEval: c.Now, Deployment: c.Now}
		attempt(c, state.CollectJobs{Jobs: c.Read().JobKeys(), Cutoffs: all, MaxRows: 1000})
		for _, job := range jobs { // to show what has been forgotten
			attempt(c, state.EvaluateJob{Job: job.Key()})
		}
	}
}

func (c *cluster) actAsUser(job *model.Job) {
	switch oneOf(c.t, "change", "change", "resubmit", "force", "evaluate", "scale", "stop alloc", "stop") {
	case "change":
		c.submit(edited(job, c.edit))
	case "resubmit":
		c.submit(deep.Copy(job))
	case "force":
		c.ask(job, (*model.Allocation).AwaitsReplacement)
		attempt(c, state.EvaluateJob{Job: job.Key(), ForceReschedule: true})
	case "evaluate":
		attempt(c, state.EvaluateJob{Job: job.Key()})
	case "scale":
		if !job.Type.PerNode() {
			attempt(c, state.ScaleJob{Job: job.Key(), Group: "second", Count: new(oneOf[int64](c.t, 1, 2, 4))})
		}
	case "stop alloc":
		if wanted := c.allocs(func(a *model.Allocation) bool { return !a.ServerTerminal() }); len(wanted) > 0 {
			a := wanted[rapid.IntRange(0, len(wanted)-1).Draw(c.t, "")]
			c.asked[a.ID] = a.AwaitsReplacement()
			attempt(c, state.StopAlloc{ID: a.ID})
		}
	case "stop":
		attempt(c, state.DeregisterJob{Job: job.Key()})
	}
}

func (c *cluster) actOnNode(id string) {
	switch oneOf(c.t, "return", "return", "expire", "drain", "force drain") {
	case "return":
		attempt(c, state.ReviveNode{NodeID: id})
		attempt(c, state.SetDrain{NodeID: id, MarkEligible: true})
	case "expire":
		attempt(c, state.ExpireNodes{NodeIDs: []string{id}})
	case "drain":
		attempt(c, state.SetDrain{NodeID: id, Spec: &model.DrainSpec{Deadline: 5 * time.Minute}})
	case "force drain":
		attempt(c, state.SetDrain{NodeID: id, Spec: &model.DrainSpec{Deadline: -1}})
	}
}

func (c *cluster) actOnDeployment(id string) {
	switch action := oneOf(c.t, "promote", "resume", "pause", "expire", "fail"); action {
	case "promote":
		attempt(c, state.PromoteDeployment{ID: id})
	case "resume", "pause":
		attempt(c, state.PauseDeployment{ID: id, Pause: action == "pause"})
	case "expire":
		attempt(c, state.ExpireDeployment{ID: id})
	case "fail":
		attempt(c, state.FailDeployment{ID: id})
	}
}

func (c *cluster) reachable(a *model.Allocation) bool {
	node, _ := c.Read().Node(a.NodeID)
	return node.Status == model.NodeReady || node.Status == model.NodeInitializing
}

// actAsClient has all of a job's allocations become healthy, or some of them end.
func (c *cluster) actAsClient(job *model.Job) {
	status := oneOf(c.t, model.ClientRunning, model.ClientRunning, model.ClientFailed, model.ClientComplete)
	for _, a := range c.allocs(func(a *model.Allocation) bool { return a.JobID == job.ID && !a.Terminal() && c.reachable(a) }) {
		if status == model.ClientRunning || oneOf(c.t, true, false) && (status == model.ClientFailed || job.Type.RunsToCompletion()) {
			c.report(a, status, !a.DeploymentStatus.HasVerdict())
		}
	}
}

func (c *cluster) report(a *model.Allocation, status model.ClientStatus, judge bool) {
	c.t.Log("report", describe(a), status, judge)
	report := &model.Allocation{ID: a.ID, ClientStatus: status}
	if status.Terminal() {
		report.TaskStates = map[string]*model.TaskState{modeltest.TaskName: {FinishedAt: c.Now}}
	}
	if judge && !a.Job.Type.RunsToCompletion() {
		report.DeploymentStatus = &model.AllocDeploymentStatus{Healthy: new(status == model.ClientRunning), Timestamp: c.Now}
	}
	statetest.Do(c.World, state.ReportAllocs{NodeID: a.NodeID, Reports: []*model.Allocation{report}})
}

func describe(a *model.Allocation) string {
	return fmt.Sprintf("%.4s %s v%d on %.4s %s/%s", a.ID, a.Name, a.Job.Version, a.NodeID, a.DesiredStatus, a.ClientStatus)
}

// due returns the evaluations that the leader would run now.
func (c *cluster) due() []*model.Evaluation {
	return slices.DeleteFunc(slices.Collect(c.Read().Evals()), func(e *model.Evaluation) bool { return e.Terminal() || e.WaitUntil.After(c.Now) })
}

// raceAPlan applies plans that were all made before another action, so that some are refused.
func (c *cluster) raceAPlan() {
	plans := map[string]*model.Plan{}
	for _, eval := range c.due() {
		if plans[eval.JobID] == nil { // a job has one pass at a time
			plans[eval.JobID] = c.Plan(eval.ID)
		}
	}
	c.act()
	for _, id := range []string{"app", "other"} {
		if plans[id] != nil {
			statetest.Do(c.World, state.NewApplyPlan(plans[id]))
		}
	}
}

// settle lets the leader and the clients work until nothing is left to do.
func (c *cluster) settle() {
	for range 20 {
		statetest.Do(c.World, state.StepDrains{})
		busy := false
		for _, a := range c.allocs(func(a *model.Allocation) bool { return !a.ClientStatus.Terminal() && c.reachable(a) }) {
			if a.ServerTerminal() {
				c.report(a, model.ClientComplete, false)
			} else if a.ClientStatus != model.ClientRunning {
				c.report(a, model.ClientRunning, false)
			}
		}
		for _, eval := range c.due() {
			if eval, _ = c.Read().Eval(eval.ID); !eval.Terminal() {
				busy = c.pass(eval) || busy
			}
		}
		if !busy {
			c.checkAtRest()
			return
		}
	}
	c.t.Fatal("the cluster does not come to rest")
}

// pass schedules an evaluation, and reports whether that may have left something to do.
func (c *cluster) pass(eval *model.Evaluation) bool {
	plan := c.Plan(eval.ID)
	c.checkPace(plan)
	must.True(c.t, statetest.Do(c.World, state.NewApplyPlan(plan)).Whole)
	return eval.Status != model.EvalBlocked || len(plan.Place)+len(plan.Change) > 0
}
