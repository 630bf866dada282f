package supervisor

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/drover-sched/drover/client/driver"
)

// exec runs a command beside the run's main process, until it exits, ctx ends
// or the run does. It closes stdio. A command has a cgroup inside the run's:
// that finds all its children, and the run's end clears up what it leaves.
func (r *run) exec(ctx context.Context, p *Process, stdio []*os.File, parent *children) (driver.Exit, error) {
	defer closeAll(stdio)
	if p == nil || len(stdio) != 3 {
		return driver.Exit{}, errors.New("invalid request to run a command")
	}
	r.commands.RLock()
	defer r.commands.RUnlock()
	if r.life.Err() != nil {
		return driver.Exit{}, driver.ErrNoRun
	}
	if u := p.User; u != nil {
		for _, file := range stdio {
			_ = file.Chown(int(u.UID), int(u.GID)) // needed only to open /dev/stdout anew
		}
	}
	group := hierarchy(r.rec.Cgroup).name("command")
	defer group.removeIfEmpty()
	if err := group.create(); err != nil {
		return driver.Exit{}, err
	}
	c, err := parent.spawn(p, stdio, place{holder: group, limiters: r.rec.Limiters, beside: r.rec.Main})
	if err != nil && !r.rec.Main.alive() {
		return driver.Exit{}, driver.ErrNoRun
	} else if err != nil {
		return driver.Exit{}, err
	}
	closeAll(stdio)

	select {
	case exit := <-c.exit:
		return exit, nil
	case <-ctx.Done():
	case <-r.life.Done():
	}
	if err := errors.Join(c.signal(syscall.SIGKILL), group.destroy()); err != nil {
		return driver.Exit{}, err
	}
	return c.wait(), nil
}

// endCommands returns once the run has no command, and can get none.
func (r *run) endCommands() {
	r.endLife()
	r.commands.Lock()
	defer r.commands.Unlock()
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
