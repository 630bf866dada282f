package runner

import (
	"context"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

// laggingCatalogue takes that long to deregister a service.
type laggingCatalogue time.Duration

func (laggingCatalogue) Register(context.Context, []services.Service) error { return nil }

func (lag laggingCatalogue) Deregister(ctx context.Context, _ services.Service) error {
	select {
	case <-time.After(time.Duration(lag)):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// signalledDriver says when its run is sent a signal.
type signalledDriver struct {
	minuteDriver
	at chan time.Time
}

func (d *signalledDriver) Signal(context.Context, driver.RunID, syscall.Signal) error {
	d.at <- time.Now()
	return nil
}

func TestAStopWaitsBrieflyForServicesToGo(t *testing.T) {
	for name, c := range map[string]struct{ lag, shutdownDelay, signalAfter time.Duration }{
		"the kill follows":           {time.Second, 0, time.Second},
		"the delay counts from then": {time.Second, 5 * time.Second, 6 * time.Second},
		"servers that hang":          {time.Hour, 0, withdrawPatience},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				task := &model.Task{
					Name: "t", Driver: "d", ShutdownDelay: c.shutdownDelay, KillTimeout: time.Hour,
					Services: []*model.Service{{Name: "s", Provider: model.ProviderNomad}},
				}
				alloc := &model.Allocation{ID: "a", DesiredStatus: model.DesiredRun, Job: &model.Job{TaskGroups: []*model.TaskGroup{{Tasks: []*model.Task{task}}}}}
				d, logger := &signalledDriver{at: make(chan time.Time, 1)}, hclog.NewNullLogger()
				host := &Host{
					AllocDir: t.TempDir(), Drivers: map[string]driver.Driver{"d": d}, MaxKillTimeout: time.Hour, Logger: logger,
					Env:        func() taskenv.Host { return taskenv.Host{Node: &model.Node{}} },
					Registrars: map[model.ServiceProvider]*services.Registrar{model.ProviderNomad: services.NewRegistrar(laggingCatalogue(c.lag), logger)},
					Report:     func(*model.Allocation) {}, Save: func(state.Record) error { return nil },
				}
				r := New(host, lifecycle.Wish{Alloc: alloc}, lifecycle.NewState(alloc, false, time.Now()))
				go host.Registrars[model.ProviderNomad].Run(t.Context())
				go r.Run(t.Context())
				synctest.Wait()

				asked := time.Now()
				r.Want(func(wish *lifecycle.Wish) { wish.Dropped = true })
				must.Eq(t, c.signalAfter, (<-d.at).Sub(asked))
				<-r.Ended()
			})
		})
	}
}
