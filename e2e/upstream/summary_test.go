package upstream

import (
	"fmt"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func periodic() *api.Job {
	job := harness.Batch("job", "exec sleep 600")
	job.Periodic = &api.PeriodicConfig{Specs: []string{"0 0 1 1 * 2099"}}
	return job
}

func summary(a *harness.Agent, read func(*api.JobSummary) string) func() string {
	return func() string {
		s, _, err := a.API.Jobs().Summary("job", nil)
		if err != nil {
			return err.Error()
		}
		return read(s)
	}
}

func children(s *api.JobSummary) string {
	return fmt.Sprintf("Running %d, Dead %d", s.Children.Running, s.Children.Dead)
}

// stopChild waits until the child itself shows as dead.
func (l lab) stopChild(a *harness.Agent, id string) {
	_, _, err := a.API.Jobs().Deregister(id, false, nil)
	must.NoError(l.t, err)
	l.await(func() string {
		job, _, err := a.API.Jobs().Info(id, nil)
		must.NoError(l.t, err)
		return *job.Status
	}, "dead")
}

func newParent(l lab) func() string {
	a := l.single()
	a.Register(periodic())
	evalID, _, err := a.API.Jobs().PeriodicForce("job", nil)
	must.NoError(l.t, err)
	launch, _, err := a.API.Evaluations().Info(evalID, nil)
	must.NoError(l.t, err)
	a.WaitForAllocs(launch.JobID, api.AllocClientStatusRunning, 1)
	_, _, err = a.API.Jobs().Deregister("job", true, nil)
	must.NoError(l.t, err)
	a.Register(periodic())
	l.stopChild(a, launch.JobID)
	return summary(a, children)
}

func stoppedChild(l lab) func() string {
	a, job := l.single(), periodic()
	job.ParameterizedJob = &api.ParameterizedJobConfig{}
	a.Register(job)
	child, _, err := a.API.Jobs().Dispatch("job", nil, nil, "", nil)
	must.NoError(l.t, err)
	l.stopChild(a, child.DispatchedJobID)
	return summary(a, children)
}

func removedGroup(l lab) func() string {
	a, job, blocked := l.single(), idle("job"), idle("job").TaskGroups[0]
	blocked.Name, blocked.Count = new("blocked"), new(3)
	blocked.Constrain(api.NewConstraint("${meta.absent}", "=", "yes"))
	a.Register(job.AddTaskGroup(blocked))
	queued := summary(a, func(s *api.JobSummary) string { return fmt.Sprint("Queued ", s.Summary["blocked"].Queued) })
	l.await(queued, "Queued 3")
	a.Register(idle("job"))
	l.scheduled(a, "job")
	return queued
}
