package network

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
)

// Step is the setup.Step that puts a task in its allocation's network.
func (m *Manager) Step(task *setup.Task) setup.Prepare {
	group, _ := task.Alloc.Group()
	asked := group.Network()
	if !asked.Separate() && asked.DNS == nil && asked.Hostname == "" {
		return nil
	}
	return func(ctx context.Context, start *setup.Start) error {
		req, err := m.request(start, group)
		if err == nil {
			err = m.join(ctx, task, start, req)
		}
		if err != nil {
			return fmt.Errorf("setting up the %s network: %w", req.mode, err)
		}
		return nil
	}
}

func (m *Manager) request(start *setup.Start, group *model.TaskGroup) (request, error) {
	req, err := resolve(group.Network(), start.Owner(), start.GroupEnv().Expand)
	if given := start.Alloc.AllocatedResources; given != nil {
		req.ports = mappings(given.Shared.Ports, m.config.BindWildcard)
	}
	if i := slices.IndexFunc(group.Tasks, func(t *model.Task) bool { return t.Driver != "" && m.makers[t.Driver] != nil }); i >= 0 {
		req.maker = group.Tasks[i].Driver
	}
	if req.hostname != "" && req.mode == model.NetworkModeHost {
		err = errors.Join(err, errors.New("hostname needs another mode, such as bridge"))
	}
	return req, err
}

func (m *Manager) join(ctx context.Context, task *setup.Task, start *setup.Start, req request) (err error) {
	r := &record{Status: &model.AllocNetworkStatus{DNS: req.dns}}
	if req.mode != model.NetworkModeHost {
		if r, err = m.ensure(ctx, req, start.Resumed); err != nil {
			return err
		}
	}
	start.Network.Namespace, start.Network.Hostname, start.Extras.Network = r.Namespace, req.hostname, r.Status
	if task.Root != driver.HostRoot {
		if err := m.mountFiles(task, start, req, r); err != nil {
			return err
		}
	}
	return task.Connected(ctx, lifecycle.Network{ID: r.ID, Status: *r.Status})
}
