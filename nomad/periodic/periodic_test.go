package periodic

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
)

// cluster is a store on synctest's clock, which starts at midnight.
type cluster struct {
	state.Unreplicated
	t        *testing.T
	midnight time.Time
	job      *model.Job
}

func newCluster(t *testing.T, job *model.Job) *cluster {
	c := &cluster{Unreplicated: state.Unreplicated{Store: state.New()}, t: t, midnight: time.Now(), job: job}
	c.register()
	return c
}

func (c *cluster) register() {
	_, _, err := state.Commit(c.t.Context(), c, state.RegisterJob{Job: c.job})
	must.NoError(c.t, err)
}

// lead runs that many leaders at once, for that long.
func (c *cluster) lead(leaders int, d time.Duration) {
	ctx, cancel := context.WithTimeout(c.t.Context(), d)
	defer cancel()
	for range leaders {
		go Run(ctx, c.Store, c, hclog.NewNullLogger())
	}
	<-ctx.Done()
	synctest.Wait()
}

// expect checks the minutes after midnight that the children are named for.
func (c *cluster) expect(minutes ...int) {
	c.t.Helper()
	var want, got []string
	for _, m := range minutes {
		want = append(want, c.job.ID+"/periodic-"+strconv.FormatInt(c.midnight.Unix()+int64(60*m), 10))
	}
	for child := range c.Read().Children(c.job.Key()) {
		got = append(got, child.ID)
	}
	must.Eq(c.t, want, got)
}

func TestLaunchesAreNeitherDoubledNorDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, modeltest.PeriodicJob("0 * * * *", "45 1 * * *"))
		c.lead(2, 130*time.Minute)
		c.expect(60, 105, 120)

		c.lead(0, 200*time.Minute)
		c.lead(1, 40*time.Minute)
		c.expect(60, 105, 120, 330, 360)
	})
}

func TestOverlappingLaunchIsSkippedNotQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := modeltest.PeriodicJob("0 * * * *")
		job.Periodic.ProhibitOverlap = true
		c := newCluster(t, job)
		c.lead(1, 150*time.Minute)
		c.expect(60)

		child := job.PeriodicChild(c.midnight.Add(time.Hour))
		_, _, err := state.Commit(t.Context(), c, state.DeregisterJob{Job: child.Key(), Purge: true})
		must.NoError(t, err)
		c.lead(1, 40*time.Minute)
		c.expect(180)
	})
}

func TestTimeSpentDisabledIsNotMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, modeltest.PeriodicJob("0 * * * *"))
		c.job.Periodic.Enabled = false
		c.register()
		c.lead(1, 150*time.Minute)
		c.job.Periodic.Enabled = true
		c.register()
		c.lead(1, 40*time.Minute)
		c.expect(180)
	})
}

func TestAScheduleThatIsOverSetsNoAlarm(t *testing.T) {
	over := &state.Schedule{Periodic: modeltest.PeriodicJob("0 0 0 1 1 * 1999").Periodic, Since: modeltest.Epoch}
	must.True(t, next(over).IsZero())
}
