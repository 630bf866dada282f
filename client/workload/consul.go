package workload

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Consul is the step that gives a task a token for Consul, if it has the identity for one.
func (s Steps) Consul(task *setup.Task) setup.Prepare {
	if !task.Spec.HasConsulIdentity() {
		return nil
	}
	identity := op.TaskIdentity{AllocID: task.Alloc.ID, WorkloadIdentifier: task.Spec.Name, IdentityName: model.ConsulIdentityName}
	var current atomic.Pointer[model.Credential] // the task's templates outlast its restarts
	return func(ctx context.Context, start *setup.Start) error {
		token, err := s.ConsulToken(ctx, identity, !start.Resumed)
		if err == nil {
			file, _ := task.Dir.File(filepath.Join(task.Dir.Secrets(), "consul_token")) // it is inside
			err = writeFor(start.Env().Expand(task.Spec.User), file, token)
		}
		if err != nil {
			return driver.Recoverable(fmt.Errorf("failed to derive Consul token for task %s: %w", task.Spec.Name, err))
		}
		current.Store(&token)
		start.ConsulToken = func() model.Credential { return *current.Load() }
		start.Extras.Vars["CONSUL_TOKEN"], start.Extras.Vars["CONSUL_HTTP_TOKEN"] = string(token), string(token)
		return nil
	}
}
