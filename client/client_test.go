package client

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang/snappy"
	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/model"
)

// fakeDriver's runs go on until they get a signal.
type fakeDriver struct {
	driver.Driver
	mu    sync.Mutex
	runs  map[driver.RunID]chan struct{}
	specs []driver.Spec
}

func (*fakeDriver) Traits() driver.Traits                          { return driver.Traits{Name: "fake"} }
func (*fakeDriver) Fingerprint(context.Context) driver.Fingerprint { return driver.Fingerprint{} }
func (*fakeDriver) Release(context.Context, driver.RunID) error    { return nil }

func (d *fakeDriver) Start(_ context.Context, spec driver.Spec) (driver.Run, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs[spec.ID], d.specs = make(chan struct{}, 1), append(d.specs, spec)
	return driver.Run{StartedAt: time.Now()}, nil
}

func (*fakeDriver) Recover(context.Context, driver.RunID) (driver.Run, error) {
	return driver.Run{}, nil
}

func (d *fakeDriver) run(id driver.RunID) chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.runs[id]
}

func (d *fakeDriver) Signal(_ context.Context, id driver.RunID, _ syscall.Signal) error {
	d.run(id) <- struct{}{}
	return nil
}

func (d *fakeDriver) Wait(ctx context.Context, id driver.RunID) (driver.Exit, error) {
	select {
	case <-d.run(id):
		return driver.Exit{Code: 130}, nil
	case <-ctx.Done():
		return driver.Exit{}, ctx.Err()
	}
}

func TestAllocationsAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeDriver{runs: map[driver.RunID]chan struct{}{}}
		config := Config{
			StateDir: t.TempDir(), AllocDir: t.TempDir(), Node: &model.Node{Datacenter: "dc1"},
			Drivers: []driver.Driver{fake}, MaxKillTimeout: time.Minute, Logger: hclog.NewNullLogger(),
		}
		c, err := New(config)
		must.NoError(t, err)
		defer func() { must.NoError(t, c.Shutdown()) }()
		restart := func() {
			id := c.Node().ID
			must.NoError(t, c.Shutdown())
			c, err = New(config)
			must.NoError(t, err)
			must.Eq(t, id, c.Node().ID)
		}
		assign := func(allocs ...*model.Allocation) {
			c.allocs.Assign(session.Assignment{Changed: allocs})
			synctest.Wait()
		}
		job := &model.Job{Payload: snappy.Encode(nil, []byte("hello")), TaskGroups: []*model.TaskGroup{{
			EphemeralDisk: &model.EphemeralDisk{Sticky: true},
			Disconnect:    &model.DisconnectStrategy{StopOnClientAfter: new(time.Minute)},
			Tasks: []*model.Task{{
				Name: "t", Driver: "fake", KillTimeout: time.Second, Config: model.FreeForm{"args": []any{"${A} $${B}"}},
				Meta: map[string]string{"a-b": "${node.datacenter}"}, Env: map[string]string{"A": "${NOMAD_META_A_B} ${nope}"},
				DispatchPayload: &model.DispatchPayloadConfig{File: "in/put"},
			}},
		}}}
		first := &model.Allocation{ID: "first", Job: job, DesiredStatus: model.DesiredRun}
		assign(first)
		must.Eq(t, model.FreeForm{"args": []any{"dc1 ${nope} ${B}"}}, fake.specs[0].Config)
		must.FileContains(t, filepath.Join(config.AllocDir, "first/t/local/in/put"), "hello")
		must.NoError(t, os.WriteFile(filepath.Join(config.AllocDir, "first/alloc/data/kept"), nil, 0o600))

		restart()
		assign(&model.Allocation{ID: "second", Job: job, DesiredStatus: model.DesiredRun, PreviousAllocation: "first"})
		must.Len(t, 1, fake.specs, must.Sprint("the first is found again, and the second waits for it"))
		assign(&model.Allocation{ID: "first", Job: job, DesiredStatus: model.DesiredStop})
		must.Len(t, 2, fake.specs)
		must.FileExists(t, filepath.Join(config.AllocDir, "second/alloc/data/kept"))

		must.Error(t, c.allocs.collectOne("second"))
		must.NoError(t, c.allocs.collectOne("first"))
		must.DirNotExists(t, filepath.Join(config.AllocDir, "first"))
		restart()
		assign(first)
		must.Len(t, 2, fake.specs, must.Sprint("what has ended does not run again"))

		c.allocs.CutOff(time.Now())
		time.Sleep(time.Minute + time.Second)
		must.Eq(t, model.ClientComplete, c.allocs.runners()[0].Status().ClientStatus)

		c.allocs.Assign(session.Assignment{Dropped: []string{"first", "second"}})
		synctest.Wait()
		must.DirNotExists(t, filepath.Join(config.AllocDir, "second"))
		records, err := c.store.Records()
		must.NoError(t, err)
		must.SliceEmpty(t, records)
	})
}
