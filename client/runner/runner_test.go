package runner

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

// minuteDriver's runs succeed after a minute.
type minuteDriver struct {
	driver.Driver
	starts, releases atomic.Int32
	startTakes       time.Duration
	frozen           atomic.Bool
}

func (*minuteDriver) Traits() driver.Traits { return driver.Traits{} }

func (d *minuteDriver) Start(context.Context, driver.Spec) (driver.Run, error) {
	d.starts.Add(1)
	time.Sleep(d.startTakes)
	return driver.Run{StartedAt: time.Now()}, nil
}

func (*minuteDriver) Wait(context.Context, driver.RunID) (driver.Exit, error) {
	time.Sleep(time.Minute)
	return driver.Exit{}, nil
}

func (d *minuteDriver) Release(context.Context, driver.RunID) error {
	if d.frozen.Load() {
		return context.DeadlineExceeded
	}
	d.releases.Add(1)
	return nil
}

func run(t *testing.T, task *model.Task, d driver.Driver, full *atomic.Bool, changes ...func(*Host)) *Runner {
	return runUntil(t.Context(), t, task, d, full, changes...)
}

func runUntil(ctx context.Context, t *testing.T, task *model.Task, d driver.Driver, full *atomic.Bool, changes ...func(*Host)) *Runner {
	job := &model.Job{Type: model.JobTypeBatch, TaskGroups: []*model.TaskGroup{{Tasks: []*model.Task{task}}}}
	alloc := &model.Allocation{ID: "a", Job: job, DesiredStatus: model.DesiredRun}
	host := &Host{
		AllocDir: t.TempDir(), Drivers: map[string]driver.Driver{"minute": d},
		Report: func(*model.Allocation) {}, Logger: hclog.NewNullLogger(),
		Save: func(state.Record) error {
			if full.Load() {
				return syscall.ENOSPC
			}
			return nil
		},
	}
	host.Env = func() taskenv.Host { return taskenv.Host{Node: &model.Node{}} }
	for _, change := range changes {
		change(host)
	}
	r := New(host, lifecycle.Wish{Alloc: alloc}, lifecycle.NewState(alloc, false, time.Now()))
	go r.Run(ctx)
	t.Cleanup(func() { <-r.Stopped(); must.NoError(t, r.dir.Remove()) })
	return r
}

func TestAFullDiskDelaysStartsAndLosesNoExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d minuteDriver
		var full atomic.Bool
		full.Store(true)
		r := run(t, &model.Task{Name: "t", Driver: "minute"}, &d, &full)
		time.Sleep(time.Hour)
		must.Zero(t, d.starts.Load())

		full.Store(false)
		time.Sleep(2 * retryPause)
		full.Store(true)
		<-r.Ended()
		must.Eq(t, model.ClientComplete, r.Status().ClientStatus)
		must.Zero(t, d.releases.Load())

		full.Store(false)
		time.Sleep(2 * retryPause)
		must.Eq(t, 1, d.starts.Load())
		must.Eq(t, 1, d.releases.Load())
	})
}

func TestARunThatCouldNotBeReleasedGoesWithItsAllocation(t *testing.T) {
	for _, fault := range []string{"full disk", "frozen driver"} {
		synctest.Test(t, func(t *testing.T) {
			var d minuteDriver
			var full atomic.Bool
			ctx, detach := context.WithCancel(t.Context())
			r := runUntil(ctx, t, &model.Task{Name: "t", Driver: "minute"}, &d, &full)
			synctest.Wait()
			full.Store(fault == "full disk")
			d.frozen.Store(fault == "frozen driver")
			<-r.Ended()
			detach()
			<-r.Stopped()
			must.Zero(t, d.releases.Load(), must.Sprint(fault))

			d.frozen.Store(false)
			r.LetGo(t.Context())
			r.LetGo(t.Context())
			must.Eq(t, 1, d.releases.Load(), must.Sprint(fault))
		})
	}
}

func TestASetUpThatFindsTheDiskFullIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := []error{&os.PathError{Op: "write", Path: "payload", Err: syscall.ENOSPC}, syscall.EDQUOT, nil}
		step := func(*setup.Task) setup.Prepare {
			return func(context.Context, *setup.Start) (err error) {
				err, failures = failures[0], failures[1:]
				return err
			}
		}
		policy := &model.RestartPolicy{Attempts: 2, Interval: time.Hour, Delay: time.Second}
		r := run(t, &model.Task{Name: "t", Driver: "minute", RestartPolicy: policy}, &minuteDriver{}, new(atomic.Bool), func(h *Host) {
			h.Steps = []setup.Step{step}
		})
		<-r.Ended()
		must.Eq(t, model.ClientComplete, r.Status().ClientStatus)
	})
}

func TestOnlyASlowStartIsReportedAsPending(t *testing.T) {
	for takes, want := range map[time.Duration][]model.ClientStatus{
		quickStart / 2: {model.ClientRunning, model.ClientComplete},
		quickStart * 2: {model.ClientPending, model.ClientRunning, model.ClientComplete},
	} {
		synctest.Test(t, func(t *testing.T) {
			var reported []model.ClientStatus
			r := run(t, &model.Task{Name: "t", Driver: "minute"}, &minuteDriver{startTakes: takes}, new(atomic.Bool), func(h *Host) {
				h.Report = func(status *model.Allocation) { reported = append(reported, status.ClientStatus) }
			})
			must.NoError(t, r.Ask(t.Context(), lifecycle.Tick{}))
			<-r.Ended()
			must.Eq(t, want, reported)
		})
	}
}

func TestWhatIsLackingFailsByName(t *testing.T) {
	r := run(t, &model.Task{Name: "t", Driver: "teleport", Schedule: &model.TaskSchedule{}}, &minuteDriver{}, new(atomic.Bool))
	<-r.Ended()
	must.Eq(t, model.ClientFailed, r.Status().ClientStatus)
	text := r.Status().TaskStates["t"].Events[1].DisplayMessage
	must.StrContains(t, text, `driver "teleport"`)
	must.StrContains(t, text, "schedule")
}
