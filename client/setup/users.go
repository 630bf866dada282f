package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

// UserRules keep the tasks of some drivers from naming some users. A list that is nil is Nomad's.
type UserRules struct{ Denied, Drivers []string }

// Step fails a task that breaks the rules. It must follow all steps that add variables.
func (r UserRules) Step(task *Task) Prepare {
	if r.Denied == nil {
		r.Denied = []string{"root", "Administrator"}
	}
	if r.Drivers == nil {
		r.Drivers = []string{"exec", "java", "qemu"}
	}
	if task.Spec.User == "" || !slices.Contains(r.Drivers, task.Spec.Driver) {
		return nil
	}
	return func(_ context.Context, start *Start) error {
		if start.Resumed {
			return nil
		}
		// A template's variables may name the user, and they are read only at the launch.
		start.AtLaunch(func() error {
			env := start.Env()
			if !r.deny(env.Expand(task.Spec.User)) {
				return nil
			}
			err := fmt.Errorf("running as user %q is disallowed", task.Spec.User)
			return lifecycle.Explain(err, &model.TaskEvent{
				Type: model.EventHookFailed, DisplayMessage: "validate: " + err.Error(), Details: map[string]string{},
			})
		})
		return nil
	}
}

// deny sees through a number, and through the group that a container's user may come with.
func (r UserRules) deny(user string) bool {
	name, _, _ := strings.Cut(user, ":")
	account, err := allocdir.Account(name)
	return slices.Contains(r.Denied, name) || err == nil && slices.Contains(r.Denied, account.Username)
}
