package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// Nomad's summaries go wrong in each test of this file but the last.

// tally drives one job, and reads its summary.
type tally struct {
	*harness.Agent
	t   *testing.T
	job *api.Job
}

func newTally(t *testing.T, a *harness.Agent, job *api.Job) tally {
	a.Register(job)
	return tally{Agent: a, t: t, job: job}
}

func (c tally) expect(want any, read func(*api.JobSummary) any) {
	c.t.Helper()
	harness.Eventually(c.t, fmt.Sprintf("the summary has %+v", want), func() error {
		summary, _, err := c.API.Jobs().Summary(*c.job.ID, nil)
		if err == nil && read(summary) != want {
			err = fmt.Errorf("it has %+v", read(summary))
		}
		return err
	})
}

func (c tally) children(pending, running, dead int64) {
	c.t.Helper()
	c.expect(api.JobChildrenSummary{Pending: pending, Running: running, Dead: dead}, func(s *api.JobSummary) any { return *s.Children })
}

func (c tally) group(name string, want api.TaskGroupSummary) {
	c.t.Helper()
	c.expect(want, func(s *api.JobSummary) any { return s.Summary[name] })
}

func (c tally) dispatch() string {
	child, _, err := c.API.Jobs().Dispatch(*c.job.ID, nil, nil, "", nil)
	must.NoError(c.t, err)
	return child.DispatchedJobID
}

func (c tally) stop(id string, purge bool) {
	_, _, err := c.API.Jobs().Deregister(id, purge, nil)
	must.NoError(c.t, err)
}

func (c tally) collectAllocs() {
	c.t.Helper()
	collectUntil(c.t, c.Agent, "the job has no allocations", func() bool {
		allocs, _, err := c.API.Jobs().Allocations(*c.job.ID, true, nil)
		return err == nil && len(allocs) == 0
	})
}

// collectUntil runs `system gc` until done says so.
func collectUntil(t *testing.T, a *harness.Agent, what string, done func() bool) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		if a.Command("system", "gc").Wait() != 0 || !done() {
			return errors.New("not yet")
		}
		return nil
	})
}

func parameterizedSleeper() *api.Job {
	job := harness.Batch("parent", "exec sleep 600")
	job.ParameterizedJob = &api.ParameterizedJobConfig{}
	return job
}

func yearly() *api.PeriodicConfig { return &api.PeriodicConfig{Specs: []string{"0 0 1 1 * 2099"}} }

func nowhere() []*api.Constraint {
	return []*api.Constraint{api.NewConstraint("${meta.absent}", "=", "yes")}
}

func TestANewParentCountsTheChildrenOfTheOldOne(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(tally){
		"purged": func(c tally) { c.stop("parent", true) },
		"stopped and collected": func(c tally) {
			c.stop("parent", false)
			collectUntil(c.t, c.Agent, "the parent is gone", func() bool {
				_, _, err := c.API.Jobs().Info("parent", nil)
				return err != nil && strings.Contains(err.Error(), "404")
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newTally(t, harness.Dev(t), parameterizedSleeper())
			running := c.dispatch()
			c.job.Constraints = nowhere()
			c.Register(c.job)
			blocked := c.dispatch()
			c.children(1, 1, 0)

			remove(c)
			c.Register(c.job)
			c.children(1, 1, 0)
			c.stop(running, false)
			c.children(1, 0, 1)
			c.stop(blocked, true)
			c.children(0, 0, 2)
		})
	}
}

func TestAStoppedPeriodicChildIsDead(t *testing.T) {
	t.Parallel()
	job := parameterizedSleeper()
	job.Periodic = yearly()
	c := newTally(t, harness.Dev(t), job)
	child := c.dispatch()
	c.children(0, 1, 0)
	c.stop(child, false)
	c.children(0, 0, 1)
	c.Run("system", "gc")
	c.children(0, 0, 1)
}

func TestAResubmittedChildKeepsItsParent(t *testing.T) {
	t.Parallel()
	job := harness.Batch("parent", "exec sleep 600")
	job.Periodic = yearly()
	c := newTally(t, harness.Dev(t), job)
	c.Run("job", "periodic", "force", "parent")
	children, err := childrenOf(c.Agent, "parent")
	must.NoError(t, err)
	child, _, err := c.API.Jobs().Info(children[0].ID, nil)
	must.NoError(t, err)

	child.Priority = new(60)
	c.Register(child)
	c.children(0, 1, 0)
	c.stop(*child.ID, false)
	c.children(0, 0, 1)
}

func TestACollectedAllocationIsNotStarting(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, 1, 1, `server { heartbeat_grace = "10m" }`)
	cluster.Clients[0].Pause()
	c := newTally(t, cluster.Servers[0], harness.Service("web", "exec sleep 600"))
	c.group("group", api.TaskGroupSummary{Starting: 1})
	c.job.TaskGroups[0].Count = new(0)
	c.Register(c.job)
	c.collectAllocs()
	c.group("group", api.TaskGroupSummary{})
}

func TestACollectedAllocationIsNotUnknown(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, 1, 1, `server { min_heartbeat_ttl = "1s" heartbeat_grace = "3s" }`)
	job := harness.Service("web", "exec sleep 600")
	job.TaskGroups[0].Disconnect = &api.DisconnectStrategy{LostAfter: new(time.Hour), Replace: new(false)}
	c := newTally(t, cluster.Servers[0], job)
	c.group("group", api.TaskGroupSummary{Running: 1})
	cluster.Clients[0].Pause()
	c.group("group", api.TaskGroupSummary{Unknown: 1})

	job.TaskGroups[0].Count = new(0)
	c.Register(job)
	c.collectAllocs()
	c.expect(0, func(s *api.JobSummary) any { return s.Summary["group"].Unknown })
}

func TestNothingStaysQueuedForAGroupThatWantsNothing(t *testing.T) {
	t.Parallel()
	job := harness.Service("web", "exec sleep 600")
	blocked := harness.Service("web", "exec sleep 600").TaskGroups[0]
	blocked.Name, blocked.Count, blocked.Constraints = new("blocked"), new(3), nowhere()
	job.TaskGroups = append(job.TaskGroups, blocked)
	c := newTally(t, harness.Dev(t), job)
	c.group("blocked", api.TaskGroupSummary{Queued: 3})

	blocked.Count, job.TaskGroups[0].Count = new(0), new(2)
	c.Register(job)
	c.group("blocked", api.TaskGroupSummary{})

	blocked.Count = new(3)
	c.Register(job)
	c.group("blocked", api.TaskGroupSummary{Queued: 3})
	job.TaskGroups = job.TaskGroups[:1]
	c.Register(job)
	c.group("blocked", api.TaskGroupSummary{})
}

func TestCountsOutliveCollectionAndDirectoriesDoNot(t *testing.T) {
	t.Parallel()
	c := newTally(t, harness.Single(t), harness.Service("web", "exec sleep 600"))
	dir := filepath.Join(c.DataDir(), "alloc", c.WaitForAllocs("web", "running", 1)[0].ID)
	must.DirExists(t, dir)
	c.job.TaskGroups[0].Count = new(0)
	c.Register(c.job)
	c.collectAllocs()
	harness.Eventually(t, "the client removes the directory", func() error {
		if _, err := os.Stat(dir); err == nil {
			return errors.New("it is there")
		}
		return nil
	})

	c.Kill()
	c.Start()
	c.group("group", api.TaskGroupSummary{Complete: 1})
	c.Run("system", "reconcile", "summaries")
	c.group("group", api.TaskGroupSummary{})
}
