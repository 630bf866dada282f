package why_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

var placementCauses = []model.Cause{
	model.CauseNoNodes, model.CauseIneligible, model.CauseDraining, model.CauseNodesDown,
	model.CauseConstraint, model.CauseDistinct, model.CauseResources, model.CausePort,
}

func randomJob(t *rapid.T, w *world, jobType model.JobType) *model.Job {
	edits := []func(spec){memory(rapid.SampledFrom([]int{300, 3000, 5000, 9000}).Draw(t, "memory"))}
	optional := []func(spec){port(80), constrained("${meta.rack}", "=", "r1"), changed}
	if !jobType.PerNode() {
		edits = append(edits, times(rapid.IntRange(0, 4).Draw(t, "count")))
		optional = append(optional, neverRescheduled, constrained("", "distinct_hosts", "true"),
			func(s spec) { s.group.Disconnect = &api.DisconnectStrategy{LostAfter: new(time.Hour)} })
	}
	if jobType == model.JobTypeService {
		optional = append(optional, withCanary)
	}
	for _, edit := range optional {
		if rapid.IntRange(0, 3).Draw(t, "edit") == 0 {
			edits = append(edits, edit)
		}
	}
	return w.job(jobType, append(edits, copies(rapid.IntRange(1, 2).Draw(t, "groups")))...)
}

// Whatever happens, a group that is short is explained, and nodes are blamed exactly when the scheduler finds none.
func TestExplanationsAgreeWithTheScheduler(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		jobType := rapid.SampledFrom([]model.JobType{model.JobTypeService, model.JobTypeBatch, model.JobTypeSystem, model.JobTypeSysBatch}).Draw(t, "type")
		w.Run(randomJob(t, w, jobType))
		onNode := func(act func(*model.Node)) func(*rapid.T) {
			return func(t *rapid.T) {
				if nodes := slices.Collect(w.Read().Nodes()); len(nodes) > 0 {
					act(nodes[rapid.IntRange(0, len(nodes)-1).Draw(t, "node")])
				}
			}
		}
		onAlloc := func(act func([]*model.Allocation)) func(*rapid.T) {
			return func(t *rapid.T) {
				live := slices.DeleteFunc(w.live(), func(a *model.Allocation) bool {
					node, _ := w.Read().Node(a.NodeID)
					return node.Status != model.NodeReady
				})
				if len(live) > 0 {
					act(live[rapid.IntRange(0, len(live)-1).Draw(t, "alloc"):][:1])
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add a node": func(t *rapid.T) { w.node(meta("rack", rapid.SampledFrom([]string{"r1", "r2"}).Draw(t, "rack"))) },
			"disable":    onNode(w.ineligible),
			"expire":     onNode(func(n *model.Node) { w.expire(n.ID) }),
			"submit":     func(t *rapid.T) { do(w, state.RegisterJob{Job: randomJob(t, w, jobType)}) },
			"schedule":   func(*rapid.T) { w.Schedule() },
			"wait":       func(*rapid.T) { w.pass(40 * time.Second) },
			"run":        onAlloc(w.healthy),
			"fail":       onAlloc(func(a []*model.Allocation) { w.fail(a, started, exited(1)) }),
			"complete":   onAlloc(func(a []*model.Allocation) { w.tell(a, model.ClientComplete, nil, started, exited(0)) }),
			"stop":       onAlloc(func(a []*model.Allocation) { do(w, state.StopAlloc{ID: a[0].ID}) }),
			"give up": func(*rapid.T) {
				if d, ok := w.Read().LatestDeployment(w.key); ok {
					_, _ = statetest.Try(w.World, state.FailDeployment{ID: d.ID}) // it may have ended
				}
			},
			"pause or resume": func(*rapid.T) {
				if d, ok := w.Read().LatestDeployment(w.key); ok {
					_, _ = statetest.Try(w.World, state.PauseDeployment{ID: d.ID, Pause: d.Status != model.DeploymentPaused})
				}
			},
			"": func(t *rapid.T) { expectAgreement(t, w) },
		})
	})
}

func expectAgreement(t *rapid.T, w *world) {
	e := w.explain()
	text := must.Sprint(textOf(e))
	must.Eq(t, e, w.explain())
	job, _ := w.Read().Job(w.key)
	plan := w.PlanFor(model.NewEvaluation(w.NewID(), job, model.TriggerQueuedAllocs, w.Now))
	for _, g := range e.Groups {
		if g.Running+g.Complete >= g.Desired {
			continue
		}
		must.SliceContains(t, []model.Standing{model.StandingStuck, model.StandingWaiting}, e.State, text)
		// That the scheduler has yet to act is said once, of the whole job.
		due := slices.ContainsFunc(plan.Place, func(a *model.Allocation) bool { return a.TaskGroup == g.Name })
		told := slices.ContainsFunc(e.Findings, func(f *model.Finding) bool { return f.Cause == model.CauseQueued || f.Cause == model.CauseNotEvaluated })
		must.True(t, len(g.Findings) > 0 || due && told, must.Sprintf("the group %q is short, and has no finding", g.Name), text)
	}
	blamed := slices.ContainsFunc(findingsOf(e), func(f *model.Finding) bool { return slices.Contains(placementCauses, f.Cause) })
	// Without any node to try, the scheduler records nothing of a system job.
	untried := job.Type.PerNode() && !slices.ContainsFunc(slices.Collect(w.Read().Nodes()), (*model.Node).Schedulable)
	// Nor does it try what a halted deployment holds back.
	d, ok := w.Read().LatestDeployment(w.key)
	halted := ok && d.JobVersion == job.Version && (d.Status == model.DeploymentPaused || d.Status == model.DeploymentFailed)
	if failed := len(plan.Eval.FailedTGAllocs) > 0; failed || !untried && !halted {
		must.Eq(t, failed, blamed, text)
	}
}
