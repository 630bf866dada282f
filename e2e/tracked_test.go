package e2e

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// sleeper is a script that runs until it is killed.
const sleeper = "exec sleep 600"

// tracked is a job that a test follows through its versions.
type tracked struct {
	*harness.Agent
	t    *testing.T
	spec *api.Job
}

// track registers a job.
func track(t *testing.T, a *harness.Agent, job *api.Job) tracked {
	t.Helper()
	a.Register(job)
	return tracked{a, t, job}
}

// retryAfter grants one reschedule.
func retryAfter(delay time.Duration) *api.ReschedulePolicy {
	return &api.ReschedulePolicy{
		Attempts: new(1), Interval: new(24 * time.Hour), Unlimited: new(false), Delay: &delay, DelayFunction: new("constant"),
	}
}

// onEveryNode returns a system or sysbatch job.
func onEveryNode(id, jobType string) *api.Job {
	job := harness.Batch(id, sleeper)
	job.Type, job.TaskGroups[0].ReschedulePolicy = &jobType, nil
	return job
}

// change registers a version whose first group runs another script.
func (j tracked) change(script string) {
	j.t.Helper()
	j.spec.TaskGroups[0].Tasks[0].Config = harness.Service("", script).TaskGroups[0].Tasks[0].Config
	j.Register(j.spec)
}

func (j tracked) stored() *api.Job {
	j.t.Helper()
	job, _, err := j.API.Jobs().Info(*j.spec.ID, nil)
	must.NoError(j.t, err)
	return job
}

func (j tracked) alloc(id string) *api.Allocation {
	j.t.Helper()
	alloc, _, err := j.API.Allocations().Info(id, nil)
	must.NoError(j.t, err)
	return alloc
}

func (j tracked) allocs() []*api.AllocationListStub {
	j.t.Helper()
	allocs, _, err := j.API.Jobs().Allocations(*j.spec.ID, false, nil)
	must.NoError(j.t, err)
	return allocs
}

// wantedVersions returns, in order, the job version of each allocation that is meant to run.
func (j tracked) wantedVersions() (versions []uint64) {
	j.t.Helper()
	for _, alloc := range j.allocs() {
		if alloc.DesiredStatus == api.AllocDesiredStatusRun {
			versions = append(versions, alloc.JobVersion)
		}
	}
	slices.Sort(versions)
	return versions
}

// firstRunning waits for a running allocation with index 0 in the first group.
func (j tracked) firstRunning() (alloc *api.Allocation) {
	j.t.Helper()
	name := *j.spec.ID + "." + *j.spec.TaskGroups[0].Name + "[0]"
	harness.Eventually(j.t, name+" runs", func() error {
		for _, stub := range j.allocs() {
			if stub.Name == name && stub.ClientStatus == api.AllocClientStatusRunning && stub.DesiredStatus == api.AllocDesiredStatusRun {
				alloc = j.alloc(stub.ID)
				return nil
			}
		}
		return errors.New("it does not")
	})
	return alloc
}

// crash kills the process of firstRunning, and returns that allocation once it has failed.
func (j tracked) crash() *api.Allocation {
	j.t.Helper()
	alloc := j.firstRunning()
	must.NoError(j.t, syscall.Kill(j.PID(alloc), syscall.SIGKILL))
	harness.Eventually(j.t, alloc.Name+" fails", func() error {
		if alloc = j.alloc(alloc.ID); alloc.ClientStatus != api.AllocClientStatusFailed {
			return fmt.Errorf("it is %s", alloc.ClientStatus)
		}
		return nil
	})
	return alloc
}

// settle waits until no evaluation of the job is due, so that what has not been placed by then will not be.
func (j tracked) settle() {
	j.t.Helper()
	harness.Eventually(j.t, "the scheduler is done with "+*j.spec.ID, func() error {
		evals, _, err := j.API.Jobs().Evaluations(*j.spec.ID, nil)
		for _, eval := range evals {
			if eval.Status == api.EvalStatusPending && time.Until(eval.WaitUntil) < time.Minute {
				return fmt.Errorf("an evaluation for %s is pending", eval.TriggeredBy)
			}
		}
		return err
	})
}

// deployment waits until the deployment of a version has that status.
func (j tracked) deployment(version uint64, status string) *api.Deployment {
	j.t.Helper()
	return j.deploymentThat("is "+status, version, func(d *api.Deployment) bool { return d.Status == status })
}

// healthy waits until the deployment of a version has that many healthy allocations in the first group.
func (j tracked) healthy(version uint64, count int) *api.Deployment {
	j.t.Helper()
	return j.deploymentThat(fmt.Sprint("has ", count, " healthy"), version, func(d *api.Deployment) bool {
		return d.TaskGroups[*j.spec.TaskGroups[0].Name].HealthyAllocs == count
	})
}

func (j tracked) deploymentThat(what string, version uint64, ready func(*api.Deployment) bool) (found *api.Deployment) {
	j.t.Helper()
	harness.Eventually(j.t, fmt.Sprintf("the deployment of %s version %d %s", *j.spec.ID, version, what), func() error {
		all, _, err := j.API.Jobs().Deployments(*j.spec.ID, false, nil)
		i := slices.IndexFunc(all, func(d *api.Deployment) bool { return d.JobVersion == version })
		if i < 0 {
			return errors.Join(errors.New("there is none"), err)
		}
		if found = all[i]; !ready(found) {
			return errors.New(found.StatusDescription)
		}
		return nil
	})
	return found
}
