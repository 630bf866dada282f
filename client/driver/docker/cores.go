package docker

import (
	"context"
	"maps"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
)

// KeepOff implements driver.CoreSharer.
func (d *Driver) KeepOff(_ context.Context, reserved []uint16) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reserved = reserved
	d.reshare()
}

func (d *Driver) reshare() {
	select {
	case d.coresChanged <- struct{}{}:
	default:
	}
}

// shareCores keeps the containers that have no cores of their own on the free ones. It owns the runs' cpusets.
func (d *Driver) shareCores(ctx context.Context) {
	for {
		select {
		case <-d.coresChanged:
		case <-ctx.Done():
			return
		}
		d.mu.Lock()
		runs, reserved := slices.Collect(maps.Values(d.watched)), d.reserved
		d.mu.Unlock()
		free := driver.WithoutCores(d.config.CorePool, func(core uint16) bool { return slices.Contains(reserved, core) })
		cpuset := driver.Cpuset(free)
		for _, r := range runs {
			// A container that may have every core needs no cpuset, and an engine on another machine gets none.
			if !r.shares || r.cpuset == cpuset || r.cpuset == "" && len(free) >= d.config.Cores {
				continue
			}
			_, err := d.engine.ContainerUpdate(ctx, r.container, client.ContainerUpdateOptions{Resources: &container.Resources{CpusetCpus: cpuset}})
			if err == nil {
				r.cpuset = cpuset
			} else { // it may be ending; the next change tries again
				d.logger.Debug("cannot change a container's cores", "container", r.container, "error", err)
			}
		}
	}
}
