package hostvolume

import (
	"context"
	"fmt"
	"os"
	"path"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
)

// Step is the setup.Step that gives a task its volume mounts.
func (k *Keeper) Step(task *setup.Task) setup.Prepare {
	if len(task.Spec.VolumeMounts) == 0 {
		return nil
	}
	return func(_ context.Context, start *setup.Start) error {
		mounts, err := mountsOf(task, k.Offer(), start.Env().Expand)
		if err != nil && !start.Resumed { // a process that lived on has its mounts
			err = fmt.Errorf("volumes: %w", err)
			return lifecycle.Explain(err, lifecycle.HookFailed(err.Error()))
		}
		start.Mounts = append(start.Mounts, mounts...)
		return nil
	}
}

func mountsOf(task *setup.Task, offer Offer, expand func(string) string) (mounts []driver.Mount, err error) {
	if task.Root == driver.HostRoot {
		return nil, fmt.Errorf("task driver %q for %q does not support host volumes", task.Spec.Driver, task.Spec.Name)
	}
	group, _ := task.Alloc.Group()
	for _, mount := range task.Spec.VolumeMounts {
		request := group.Volumes[mount.Volume]
		if request == nil {
			return nil, fmt.Errorf("the group has no volume %q", mount.Volume)
		}
		name := request.SourceFor(task.Alloc.Index())
		volume := offer[name]
		if volume == nil {
			return nil, fmt.Errorf("this node has no host volume %q", name)
		}
		if _, err := os.Stat(volume.Path); err != nil {
			return nil, fmt.Errorf("host volume %q: %w", name, err)
		}
		target := path.Join("/", expand(mount.Destination))
		if target == "/" {
			return nil, fmt.Errorf("host volume %q: the destination %q is the task's root", name, mount.Destination)
		}
		mounts = append(mounts, driver.Mount{
			Source: volume.Path, Target: target, ReadOnly: volume.ReadOnly || request.ReadOnly || mount.ReadOnly,
			Propagation: driver.Propagation(mount.PropagationMode), SELinuxLabel: mount.SELinuxLabel,
		})
	}
	return mounts, nil
}
