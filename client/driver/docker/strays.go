package docker

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/pause"
)

// collectStrays sweeps at the start, and then once a period: nothing tells of a stray.
func (d *Driver) collectStrays(ctx context.Context) {
	for {
		if err := d.sweep(ctx); err != nil && ctx.Err() == nil {
			d.logger.Debug("could not collect stray containers", "error", err)
		}
		if !pause.For(ctx, d.config.GC.StrayPeriod) {
			return
		}
	}
}

// sweep ends the containers that this driver made and has no record of. Those of other clients and of users stay.
func (d *Driver) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, launchTimeout)
	defer cancel()
	gc := d.config.GC
	ours := client.Filters{}.Add("label", clientLabel+"="+d.records.client)
	list, err := d.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	for _, c := range list.Items {
		_, recordErr := d.records.read(driver.RunID(c.Labels[runLabel]))
		switch {
		case !errors.Is(recordErr, driver.ErrNoRun), time.Since(time.Unix(c.Created, 0)) < gc.StrayGrace:
		case !gc.Containers && c.State != container.StateRunning:
		case gc.StraysDryRun:
			d.logger.Info("found a stray container", "container", c.ID)
		case gc.Containers:
			d.logger.Info("removing a stray container", "container", c.ID)
			err = errors.Join(err, d.remove(ctx, c.ID))
		default:
			d.logger.Info("killing a stray container", "container", c.ID)
			err = errors.Join(err, d.signal(ctx, c.ID, syscall.SIGKILL))
		}
	}
	return err
}
