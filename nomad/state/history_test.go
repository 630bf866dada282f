package state_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// TestRandomHistories applies random operations to a store. After every
// transaction, each summary and job status must equal an independent recount. A
// second store follows the same log through snapshots and restores, and must
// end up the same. What was once read must never change.
func TestRandomHistories(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t)
		t.Repeat(h.actions())
		must.Eq(t, statetest.Dump(t, h.Read()), statetest.Dump(t, h.follower.Read()))
		must.Eq(t, h.dumped, statetest.Dump(t, h.earlier))
	})
}

type history struct {
	*statetest.World
	t        *rapid.T
	follower *state.Store
	audit    *audit

	earlier *state.Reader // a past state, and how it looked then
	dumped  []any
}

func newHistory(t *rapid.T) *history {
	h := &history{World: statetest.New(t), t: t, follower: state.New(), audit: newAudit()}
	h.Log = h
	h.AddNode()
	h.earlier, h.dumped = h.Read(), statetest.Dump(t, h.Read())
	return h
}

// Append applies an entry to both stores, and audits the result.
func (h *history) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	before := h.Read()
	outcome, err := h.Unreplicated.Append(ctx, entry)
	must.NoError(h.t, err)
	_, err = h.follower.Apply(outcome.Index, entry)
	must.NoError(h.t, err)
	if bug, isBug := errors.AsType[*op.BugError](outcome.Err); isBug {
		h.t.Fatal(bug.Cause, bug.Stack)
	}
	h.audit.follow(before, h.Read())
	h.audit.check(h.t, h.Read())
	h.audit.check(h.t, h.follower.Read())
	return outcome, nil
}

func (h *history) actions() map[string]func(*rapid.T) {
	actions := map[string]func(){
		"register": h.register, "register parent": func() { h.registerAs("parent") },
		"resubmit": func() { try(h, state.RegisterJob{Job: edited(h.job(), reprioritise), Revive: true}) },
		"stop":     func() { try(h, state.DeregisterJob{Job: h.job().Key()}) },
		"purge":    func() { try(h, state.DeregisterJob{Job: h.job().Key(), Purge: true}) },
		"dispatch": func() { try(h, state.DispatchJob{Job: h.parent()}) },
		"scale":    h.scale,
		"launch":   h.launch,
		"schedule": h.schedule, "schedule all": h.scheduleAll, "report": h.report, "report again": h.report,
		"stop alloc":   func() { try(h, state.StopAlloc{ID: pick(h, allAllocs(h.Read())).ID}) },
		"add node":     func() { h.AddNode() },
		"lose node":    func() { try(h, state.ExpireNodes{NodeIDs: []string{h.node()}}) },
		"node returns": func() { try(h, state.ReviveNode{NodeID: h.node()}) },
		"collect":      h.collect,
		"reconcile":    func() { h.audit.resetting = true; try(h, state.ResetTallies{}) },
		"restore":      h.restore,
	}
	wrapped := map[string]func(*rapid.T){}
	for name, act := range actions {
		wrapped[name] = func(*rapid.T) {
			h.Now = h.Now.Add(time.Minute)
			act()
		}
	}
	return wrapped
}

// try applies a command that may well be refused.
func try[R any](h *history, cmd state.Command[R]) { _, _ = statetest.Try(h.World, cmd) }

func pick[T any](h *history, among []T) T {
	if len(among) == 0 {
		h.t.Skip("nothing to act on")
	}
	return among[rapid.IntRange(0, len(among)-1).Draw(h.t, "pick")]
}

func (h *history) job() *model.Job { return pick(h, slices.Collect(h.Read().Jobs())) }
func (h *history) node() string    { return pick(h, slices.Collect(h.Read().Nodes())).ID }

func (h *history) parent() model.NamespacedID {
	return pick(h, slices.DeleteFunc(slices.Collect(h.Read().Jobs()), func(j *model.Job) bool { return !j.IsParent() })).Key()
}

func (h *history) scale() { try(h, scaleTo(h.job(), pick(h, []int64{0, 1, 3}))) }

func reprioritise(j *model.Job) { j.Priority, j.Stop = j.Priority%90+1, false }

func (h *history) register() { h.registerAs(pick(h, []string{"service", "batch", "system", "both"})) }

// registerAs registers the job of that name with groups drawn anew, some of which fit no node.
func (h *history) registerAs(id string) {
	job := map[string]func() *model.Job{
		"service": modeltest.ServiceJob, "batch": modeltest.BatchJob, "system": modeltest.SystemJob,
		"parent": modeltest.ParameterizedJob, "both": modeltest.ParameterizedJob,
	}[id]()
	if id == "both" {
		job.Periodic = modeltest.PeriodicJob("* * * * *").Periodic
	}
	base := *job.TaskGroups[0]
	job.ID, job.TaskGroups = id, nil
	for _, name := range pick(h, [][]string{{"a"}, {"b"}, {"a", "b"}}) {
		group := base
		group.Name, group.Count = name, pick(h, []int{1, 2, 0})
		group.Disconnect = &model.DisconnectStrategy{LostAfter: pick(h, []time.Duration{0, time.Hour})}
		group.EphemeralDisk = &model.EphemeralDisk{SizeMB: pick(h, []int{1, 1, 1 << 30})}
		job.TaskGroups = append(job.TaskGroups, &group)
	}
	try(h, state.RegisterJob{Job: job})
}

func (h *history) launch() {
	schedule := pick(h, slices.Collect(h.Read().Schedules()))
	try(h, state.LaunchPeriodic{Job: schedule.Job, Since: schedule.Since, At: h.Now})
}

func (h *history) unfinished() []*model.Evaluation {
	return slices.DeleteFunc(slices.Collect(h.Read().Evals()), (*model.Evaluation).Terminal)
}

func (h *history) schedule() { h.pass(pick(h, h.unfinished())) }

func (h *history) scheduleAll() {
	for _, eval := range h.unfinished() {
		if stored, _ := h.Read().Eval(eval.ID); !stored.Terminal() && !stored.WaitUntil.After(h.Now) {
			h.pass(stored)
		}
	}
}

func (h *history) pass(eval *model.Evaluation) {
	plan := h.Plan(eval.ID)
	maps.DeleteFunc(plan.Eval.QueuedAllocations, func(_ string, queued int) bool { return queued == 0 }) // absent means 0
	h.audit.passed = plan.Eval
	must.True(h.t, statetest.Do(h.World, state.NewApplyPlan(plan)).Whole)
}

func (h *history) report() {
	alloc := pick(h, allAllocs(h.Read()))
	status := pick(h, []model.ClientStatus{model.ClientRunning, model.ClientComplete, model.ClientFailed})
	try(h, state.ReportAllocs{NodeID: alloc.NodeID, Reports: []*model.Allocation{{ID: alloc.ID, ClientStatus: status}}})
}

func (h *history) collect() {
	all := state.Cutoffs{Job: h.Now, Eval: h.Now, BatchEval: h.Now, Deployment: h.Now, Node: h.Now}
	try(h, state.CollectJobs{Jobs: h.Read().JobKeys(), Cutoffs: all, MaxRows: pick(h, []int{100, 2})})
	try(h, state.CollectNodes{NodeIDs: []string{h.node()}, Cutoff: h.Now})
}

func (h *history) restore() {
	must.NoError(h.t, h.follower.Restore(bytes.NewReader(statetest.Snapshot(h.t, h.follower.Read()))))
	h.audit.check(h.t, h.follower.Read())
	must.Eq(h.t, h.dumped, statetest.Dump(h.t, h.earlier))
	h.earlier, h.dumped = h.Read(), statetest.Dump(h.t, h.Read())
}
