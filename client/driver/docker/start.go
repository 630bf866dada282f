package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/moby/moby/api/types/mount"

	"github.com/drover-sched/drover/client/driver"
)

var errDisabled = errors.New("the docker driver is disabled")

// Fetch implements driver.Fetcher. A task that will be refused downloads nothing.
func (d *Driver) Fetch(ctx context.Context, spec driver.Spec, progress driver.Progress) error {
	p, err := d.plan(spec)
	if err != nil {
		return err
	}
	return d.fetch(ctx, p, progress)
}

func (d *Driver) plan(spec driver.Spec) (*planner, error) {
	if !d.config.Enabled {
		return nil, errDisabled
	}
	return planTask(d.config, spec)
}

// fetch gets a task's image, and records the run.
func (d *Driver) fetch(ctx context.Context, p *planner, progress driver.Progress) (err error) {
	spec := p.spec
	rec := record{Container: p.name, Task: spec.Dir, Logs: spec.Logs, Ports: p.task.PortMap, AdvertiseIPv6: p.task.AdvertiseIPv6}
	rec.SharesCores = p.host.CpusetCpus == ""
	rec.Logs.Disabled = rec.Logs.Disabled || d.config.DisableLogCollection
	if p.task.Load != "" {
		rec.Image, err = d.images.load(ctx, spec.ID, p.image, spec.Dir, p.task.Load)
	} else {
		rec.Image, err = d.images.get(ctx, spec.ID, p.image, progress)
	}
	if err != nil {
		return err
	}
	return d.records.write(spec.ID, rec)
}

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, spec driver.Spec) (driver.Run, error) {
	if run, err := d.Recover(ctx, spec.ID); !errors.Is(err, driver.ErrNoRun) {
		return run, err
	}
	p, err := d.plan(spec)
	if err != nil {
		return driver.Run{}, err
	}
	if rec, err := d.records.read(spec.ID); err != nil || rec.Boot != d.records.boot {
		if err := d.fetch(ctx, p, func(string, string) {}); err != nil {
			return driver.Run{}, err
		}
	}
	if err := d.extendHosts(p); err != nil {
		return driver.Run{}, fmt.Errorf("extra_hosts: %w", err)
	}
	if err := d.launch(ctx, spec.ID, p.plan); err != nil {
		return driver.Run{}, err
	}
	return d.Recover(ctx, spec.ID)
}

// extendHosts gives a task in its group's namespace a hosts file of its own, since the engine takes no extra_hosts there.
func (d *Driver) extendHosts(p *planner) error {
	if !p.joinsGroup() || len(p.task.ExtraHosts) == 0 {
		return nil
	}
	text := []byte("127.0.0.1 localhost\n::1 localhost")
	if i := slices.IndexFunc(p.spec.Mounts, func(m driver.Mount) bool { return m.Target == hostsPath }); i >= 0 {
		var err error
		if text, err = readSmallFile(p.spec.Mounts[i].Source); err != nil {
			return err
		}
		p.host.Mounts = slices.DeleteFunc(p.host.Mounts, func(m mount.Mount) bool { return m.Source == p.spec.Mounts[i].Source })
	}
	if p.mounts(hostsPath) {
		return errors.New("the task mounts a hosts file of its own")
	}
	lines, _ := hostsLines(p.task.ExtraHosts) // checked with the plan
	path := d.records.file(p.spec.ID, "hosts")
	p.addBind(driver.Mount{Source: path, Target: hostsPath, SELinuxLabel: d.config.SELinuxLabel})
	if err := os.WriteFile(path, append(text, "\n"+lines...), 0o600); err != nil {
		return err
	}
	return os.Chmod(path, 0o644) // for any user of the container, whatever the agent's umask
}
