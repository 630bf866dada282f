package upstream

import (
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// crashed has a service, with no restart or reschedule attempts, whose task was killed.
func (l lab) crashed() *harness.Agent {
	a := l.single()
	alloc := a.RunJob(idle("app"))
	must.NoError(l.t, a.API.Allocations().Signal(alloc, nil, "", "SIGKILL"))
	a.WaitForAllocs("app", api.AllocClientStatusFailed, 1)
	l.scheduled(a, "app")
	return a
}

// scheduled waits until the scheduler has done all that it was asked to for a job.
func (l lab) scheduled(a *harness.Agent, jobID string) {
	harness.Eventually(l.t, "no evaluation is pending", func() error {
		evals, _, err := a.API.Jobs().Evaluations(jobID, nil)
		if slices.ContainsFunc(evals, func(e *api.Evaluation) bool { return e.Status == api.EvalStatusPending }) {
			return fmt.Errorf("one of %d is", len(evals))
		}
		return err
	})
}

func (l lab) running(a *harness.Agent) func() string {
	l.scheduled(a, "app")
	return func() string {
		count := map[string]int{}
		for _, alloc := range allocsOf(a, "app") {
			count[alloc.ClientStatus]++
		}
		if count[api.AllocClientStatusPending] > 0 {
			return "starting"
		}
		return fmt.Sprint(count[api.AllocClientStatusRunning], " running")
	}
}

func resubmit(l lab) func() string {
	a := l.crashed()
	a.Register(idle("app"))
	return l.running(a)
}

func force(l lab) func() string {
	a := l.crashed()
	_, _, err := a.API.Jobs().EvaluateWithOpts("app", api.EvalOptions{ForceReschedule: true}, nil)
	must.NoError(l.t, err)
	return l.running(a)
}

func collect(l lab) func() string {
	a := l.crashed()
	must.NoError(l.t, a.API.System().GarbageCollect())
	if l.binary != "" { // Nomad sweeps in the background, and Drover before it answers
		l.await(func() string { return fmt.Sprint(len(allocsOf(a, "app")), " allocations") }, "0 allocations")
	}
	_, _, err := a.API.Jobs().ForceEvaluate("app", nil) // as an event on any of the job's nodes would
	must.NoError(l.t, err)
	return l.running(a)
}
