package sim

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/internal/promise"
	"github.com/drover-sched/drover/internal/uuid"
)

const (
	// launchTime bounds each half of a start, so that crashes fall before and after the process appears.
	launchTime = 400 * time.Millisecond
	// handlerAge is how old a process must be for SIGHUP not to kill it.
	handlerAge = 300 * time.Millisecond
)

// kernel has a machine's processes, which outlive its agents.
type kernel struct {
	w    *world
	name string

	mu        sync.Mutex // guards the processes too
	processes []*process
}

// process reads local/config when it starts, and again at each SIGHUP.
type process struct {
	driver.Spec
	started  time.Time
	config   string
	exit     *driver.Exit
	ended    chan struct{}
	released bool
}

func (p *process) load() {
	content, _ := os.ReadFile(filepath.Join(p.Dir.Local(), "config")) // most have none
	p.config = string(content)
}

// end needs mu.
func (k *kernel) end(p *process, code int) {
	if p.exit == nil {
		k.w.tell("%s: %s of %s %s exits with %d", k.name, p.Owner.Task, p.Owner.JobID, uuid.Short(p.Owner.AllocID), code)
		p.exit = &driver.Exit{Code: code, At: time.Now()}
		if code > 128 {
			p.exit.Signal = code - 128
		}
		close(p.ended)
	}
}

func (k *kernel) endAfter(d time.Duration, p *process, code int) {
	time.AfterFunc(d, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.end(p, code)
	})
}

func (k *kernel) spawn(spec driver.Spec) {
	k.mu.Lock()
	defer k.mu.Unlock()
	owner := spec.Owner
	k.w.tell("%s: %s of %s %s starts", k.name, owner.Task, owner.JobID, uuid.Short(owner.AllocID))
	for _, other := range k.processes {
		if other.Owner.AllocID == owner.AllocID && other.Owner.Task == owner.Task && other.exit == nil {
			k.w.breach(promise.OneCopy, "%s of %s started beside itself", owner.Task, owner.AllocID)
		}
	}
	p := &process{Spec: spec, started: time.Now(), ended: make(chan struct{})}
	p.load()
	k.processes = append(k.processes, p)
	if spec.Config["command"] == "work" {
		k.endAfter(upTo(k.w.dice(k.name, "work"), 10*time.Second), p, 0)
	}
}

// live returns copies.
func (k *kernel) live() (found []process) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.processes {
		if p.exit == nil {
			found = append(found, *p)
		}
	}
	return found
}

// fail has the oldest live process of a job exit with an error.
func (k *kernel) fail(jobID string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if i := slices.IndexFunc(k.processes, func(p *process) bool { return p.exit == nil && p.Owner.JobID == jobID }); i >= 0 {
		k.end(k.processes[i], 1)
	}
}

func (k *kernel) reset() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.processes {
		k.end(p, 128+int(syscall.SIGKILL))
	}
	k.processes = nil
}

var errAgentDead = errors.New("the agent is dead")

// fakeDriver is one agent's hold on the kernel.
type fakeDriver struct {
	driver.Driver
	*kernel
	agent context.Context
}

func (*fakeDriver) Traits() driver.Traits {
	return driver.Traits{Name: "raw_exec", KillSignal: syscall.SIGINT}
}

func (*fakeDriver) Fingerprint(context.Context) driver.Fingerprint {
	return driver.Fingerprint{Detected: true, Healthy: true}
}

func (d *fakeDriver) with(id driver.RunID, f func(*process)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.processes, func(p *process) bool { return p.ID == id && !p.released })
	switch {
	case d.agent.Err() != nil:
		return errAgentDead
	case i < 0:
		return driver.ErrNoRun
	}
	f(d.processes[i])
	return nil
}

func (d *fakeDriver) Start(ctx context.Context, spec driver.Spec) (driver.Run, error) {
	dice := d.w.dice(d.name, spec.Owner.AllocID, spec.Owner.Task)
	pause.For(d.agent, upTo(dice, launchTime))
	if _, err := d.Recover(ctx, spec.ID); errors.Is(err, driver.ErrNoRun) {
		d.spawn(spec)
	}
	pause.For(d.agent, upTo(dice, launchTime))
	return d.Recover(ctx, spec.ID)
}

func (d *fakeDriver) Recover(_ context.Context, id driver.RunID) (run driver.Run, err error) {
	err = d.with(id, func(p *process) { run = driver.Run{StartedAt: p.started, Exit: p.exit} })
	return run, err
}

func (d *fakeDriver) Wait(ctx context.Context, id driver.RunID) (driver.Exit, error) {
	var found *process
	if err := d.with(id, func(p *process) { found = p }); err != nil {
		return driver.Exit{}, err
	}
	select {
	case <-found.ended:
		return *found.exit, nil
	case <-ctx.Done():
		return driver.Exit{}, ctx.Err()
	}
}

// Signal takes a while to stop a process, which is at times longer than its kill_timeout.
func (d *fakeDriver) Signal(_ context.Context, id driver.RunID, sig syscall.Signal) error {
	return d.with(id, func(p *process) {
		switch {
		case p.exit != nil:
		case sig == syscall.SIGINT:
			d.endAfter(upTo(d.w.dice(p.Owner.AllocID, p.Owner.Task), 1500*time.Millisecond), p, 128+int(sig))
		case sig == syscall.SIGHUP && time.Since(p.started) >= handlerAge:
			p.load()
		default:
			d.end(p, 128+int(sig))
		}
	})
}

func (d *fakeDriver) Kill(ctx context.Context, id driver.RunID) error {
	return d.Signal(ctx, id, syscall.SIGKILL)
}

func (d *fakeDriver) Release(_ context.Context, id driver.RunID) error {
	err := d.with(id, func(p *process) {
		d.end(p, 128+int(syscall.SIGKILL))
		p.released = true
	})
	if errors.Is(err, driver.ErrNoRun) {
		return nil
	}
	return err
}
