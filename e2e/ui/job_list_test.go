package ui

import (
	"fmt"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const (
	idle     = "exec sleep 600"
	jobNames = ".job-name > a"
)

// parameterized returns a job that launches others, and so costs nothing by itself.
func parameterized(id string) *api.Job {
	job := harness.Batch(id, "true")
	job.ParameterizedJob = &api.ParameterizedJobConfig{}
	return job
}

func dispatch(t *testing.T, a *harness.Agent, parent string) (childID string) {
	reply, _, err := a.API.Jobs().Dispatch(parent, nil, nil, "", nil)
	must.NoError(t, err)
	return reply.DispatchedJobID
}

func TestTheJobListFiltersAndFollows(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		b.Visit("/")
		b.See("main", "There are no jobs here yet.")

		a.Run("namespace", "apply", "team-data")
		huge := harness.Service("huge", idle)
		huge.Namespace, huge.TaskGroups[0].Tasks[0].Resources.MemoryMB = new("team-data"), new(1<<24)
		_, _, err := a.API.Jobs().Register(huge, &api.WriteOptions{Namespace: *huge.Namespace})
		must.NoError(t, err)
		for _, job := range []*api.Job{harness.Service("web", idle), harness.Batch("crash", "exit 1"), parameterized("report")} {
			a.Register(job)
		}
		b.See("tr", "web running "+b.Namespace+" service 1 running")
		b.See("tr", "crash failed "+b.Namespace+" batch 1 failed")
		b.See("tr", "huge unplaced team-data service 1 unplaced")

		child := dispatch(t, a, "report")
		launch := child[len("report/"):]
		b.See("tr", "report 1 idle "+b.Namespace+" parameterized 1 ended")
		b.List(jobNames, "web", "crash", "report", "huge")
		b.Click("Launches of report")
		b.See("tr", launch+" complete")
		b.Click("Launches of report")
		b.Gone("tr", launch)

		b.Choose("Status", "attention")
		b.List(jobNames, "crash", "huge")
		b.Visit("/ui/jobs" + b.Text("location.search"))
		b.Choose("Namespace", "team-data")
		b.List(jobNames, "huge")
		b.Choose("Namespace", "*")
		b.Choose("Type", "batch")
		b.List(jobNames, "crash")

		b.Visit("/ui/jobs")
		b.Fill("Search jobs", "WE")
		b.List(jobNames, "web")
		b.Fill("Search jobs", "`\"(.*\\")
		b.See("main", "No job matches.")
		b.Fill("Search jobs", "report/")
		b.List(jobNames, child)

		b.Visit("/ui/jobs")
		a.Run("job", "stop", "-namespace", b.Namespace, "-purge", "-detach", "-yes", "report")
		b.List(jobNames, "web", "crash", "huge", child)
	})
}

func TestTheJobListPagesAndKeepsItsPlace(t *testing.T) {
	a, b := open(t)
	for i := range 53 {
		a.Register(parameterized(fmt.Sprintf("job-%02d", i)))
	}
	b.Visit("/ui/jobs")
	b.Click("Next")
	b.List(jobNames, "job-00", "job-01", "job-02")
	b.Fill("Search jobs", "job")
	b.See(".pager", "Page 1")
	b.See(jobNames, "job-52")

	b.Until("(scrollTo(0, 300), scrollY == 300)")
	a.Run("job", "stop", "-detach", "job-52")
	b.See("tr", "job-52 stopped")
	b.Until("scrollY == 300 && rig.focused() == 'Search jobs'")
	b.Holds("Search jobs", "job")
}
