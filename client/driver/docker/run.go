package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/pause"
)

// retryPause spaces attempts at an engine that does not answer.
const retryPause = time.Second

// run is a container that this process watches.
type run struct {
	container string // its ID
	abandon   context.CancelFunc
	done      chan struct{}
	exit      *driver.Exit // set before done is closed, unless the watch was abandoned

	shares bool // it has no cores of its own
	cpuset string
}

// inspect returns a run's record and its container, in whatever state. Without either the error is driver.ErrNoRun.
func (d *Driver) inspect(ctx context.Context, id driver.RunID) (record, container.InspectResponse, error) {
	rec, err := d.records.read(id)
	if err != nil {
		return rec, container.InspectResponse{}, err
	}
	name := rec.Container
	if r := d.watching(id); r != nil {
		name = r.container // which a user cannot rename
	}
	found, err := d.engine.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	switch {
	case errdefs.IsNotFound(err), err == nil && found.Container.Config.Labels[runLabel] != string(id):
		err = driver.ErrNoRun
	case err != nil:
		err = driver.Recoverable(err)
	}
	return rec, found.Container, err
}

func (d *Driver) watching(id driver.RunID) *run {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.watched[id]
}

// Recover implements driver.Driver.
func (d *Driver) Recover(ctx context.Context, id driver.RunID) (driver.Run, error) {
	rec, c, err := d.inspect(ctx, id)
	if err != nil {
		return driver.Run{}, err
	}
	if c.State.Status == container.StateCreated || !c.State.Running && rec.Boot != d.records.boot {
		return driver.Run{}, driver.ErrNoRun
	}
	d.adopt(id, c)
	found := driver.Run{StartedAt: parseTime(c.State.StartedAt)}
	if c.State.Running {
		found.PID, found.Address = localPID(c.State.Pid, c.ID), addressOf(rec, c)
	} else {
		found.Exit = exitOf(c.State)
	}
	return found, nil
}

// adopt begins to watch a run, unless that has been done, or the run has been released meanwhile.
func (d *Driver) adopt(id driver.RunID, c container.InspectResponse) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watched[id] != nil || d.life.Err() != nil {
		return
	}
	rec, err := d.records.read(id)
	if err != nil {
		return
	}
	ctx, abandon := context.WithCancel(d.life)
	r, logs := &run{container: c.ID, abandon: abandon, done: make(chan struct{})}, d.newCollector(id, rec, c)
	r.shares, r.cpuset = rec.SharesCores, c.HostConfig.CpusetCpus
	d.watched[id] = r
	d.reshare()
	d.working.Go(func() { d.watch(ctx, r, logs) })
}

func parseTime(text string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, text)
	return at
}

func exitOf(state *container.State) *driver.Exit {
	// The engine also flags a container that outlived the death of a child.
	return &driver.Exit{Code: state.ExitCode, OutOfMemory: state.OOMKilled && state.ExitCode != 0, At: parseTime(state.FinishedAt)}
}

// localPID returns pid if it names a process of the container here too, and else 0: the engine may run elsewhere.
func localPID(pid int, container string) int {
	cgroups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	if !strings.Contains(string(cgroups), container) {
		return 0
	}
	return pid
}

func addressOf(rec record, c container.InspectResponse) *driver.Address {
	if c.NetworkSettings == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		switch endpoint := c.NetworkSettings.Networks[name]; {
		case rec.AdvertiseIPv6 && endpoint.GlobalIPv6Address.IsValid():
			return &driver.Address{IP: endpoint.GlobalIPv6Address.String(), Ports: rec.Ports, Advertise: true}
		case endpoint.IPAddress.IsValid(): // other hosts may reach a user's network, but not the default one
			return &driver.Address{IP: endpoint.IPAddress.String(), Ports: rec.Ports, Advertise: name != "bridge"}
		}
	}
	return nil
}

// watch collects a container's output until it has ended, through any absence of the engine.
func (d *Driver) watch(ctx context.Context, r *run, logs *collector) {
	defer close(r.done)
	defer logs.close()
	following, stopFollowing := context.WithCancel(ctx)
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		logs.follow(following)
	}()
	exit, err := d.awaitExit(ctx, r.container)
	for err != nil && pause.For(ctx, retryPause) {
		exit, err = d.awaitExit(ctx, r.container)
	}
	stopFollowing()
	<-followed
	if logs.drain(ctx); ctx.Err() == nil {
		r.exit = exit
	}
}

func (d *Driver) awaitExit(ctx context.Context, id string) (*driver.Exit, error) {
	exit := &driver.Exit{Code: -1, Unknown: true}
	waiting := d.engine.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case result := <-waiting.Result:
		exit = &driver.Exit{Code: int(result.StatusCode)}
	case err := <-waiting.Error:
		if !errdefs.IsNotFound(err) {
			return nil, err
		}
	}
	found, err := d.engine.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	switch {
	case errdefs.IsNotFound(err): // someone removed it
		exit.At = time.Now()
		return exit, nil
	case err != nil:
		return nil, err
	case found.Container.State.Running:
		return nil, errors.New("someone has started the container again")
	}
	return exitOf(found.Container.State), nil
}

// find returns a run, which is watched from then on.
func (d *Driver) find(ctx context.Context, id driver.RunID) (*run, error) {
	if r := d.watching(id); r != nil {
		return r, nil
	}
	if _, err := d.Recover(ctx, id); err != nil {
		return nil, err
	}
	if r := d.watching(id); r != nil {
		return r, nil
	}
	return nil, errAbandoned
}

var errAbandoned = errors.New("the run has been released, or the driver closed")

// findLive is find for the calls that need a live run. They must still be ready for its end.
func (d *Driver) findLive(ctx context.Context, id driver.RunID) (*run, error) {
	r, err := d.find(ctx, id)
	if errors.Is(err, driver.ErrNoRun) {
		return nil, driver.ErrNotRunning
	}
	return r, err
}

// Wait implements driver.Driver.
func (d *Driver) Wait(ctx context.Context, id driver.RunID) (driver.Exit, error) {
	r, err := d.find(ctx, id)
	if err != nil {
		return driver.Exit{}, err
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		return driver.Exit{}, ctx.Err()
	}
	if r.exit == nil {
		return driver.Exit{}, errAbandoned
	}
	return *r.exit, nil
}

// Signal implements driver.Driver.
func (d *Driver) Signal(ctx context.Context, id driver.RunID, sig syscall.Signal) error {
	r, err := d.find(ctx, id)
	if err != nil || sig == 0 { // the engine refuses the signal that does nothing
		return err
	}
	return d.signal(ctx, r.container, sig)
}

// signal goes by name where it can, since the engine's system may number signals otherwise.
func (d *Driver) signal(ctx context.Context, container string, sig syscall.Signal) error {
	_, err := d.engine.ContainerKill(ctx, container, client.ContainerKillOptions{Signal: cmp.Or(unix.SignalName(sig), strconv.Itoa(int(sig)))})
	if errdefs.IsConflict(err) || errdefs.IsNotFound(err) { // it has ended
		return nil
	}
	return err
}

// Kill implements driver.Driver.
func (d *Driver) Kill(ctx context.Context, id driver.RunID) error {
	return d.Signal(ctx, id, syscall.SIGKILL)
}

// Release implements driver.Driver. If the engine does not answer, the container is left as a stray.
func (d *Driver) Release(ctx context.Context, id driver.RunID) error {
	return d.release(ctx, id, d.config.GC.Containers)
}

func (d *Driver) release(ctx context.Context, id driver.RunID, remove bool) error {
	_, c, err := d.inspect(ctx, id)
	switch {
	case errors.Is(err, driver.ErrNoRun):
		err = nil
	case err == nil && remove:
		err = d.remove(ctx, c.ID)
	case err == nil:
		err = d.signal(ctx, c.ID, syscall.SIGKILL)
	}
	d.images.letGo(id)
	d.mu.Lock()
	r := d.watched[id]
	delete(d.watched, id)
	err = errors.Join(err, d.records.remove(id))
	d.mu.Unlock()
	if r != nil {
		r.abandon()
		<-r.done
	}
	return err
}
