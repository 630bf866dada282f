package workload

import (
	"cmp"
	"context"
	"fmt"

	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Secrets is the step that reads each of a task's secret blocks once, for ${secret.<name>.<key>}.
// The task waits for one that is missing.
func (s Steps) Secrets(task *setup.Task) setup.Prepare {
	if len(task.Spec.Secrets) == 0 {
		return nil
	}
	read := map[string]map[string]string{}
	return func(ctx context.Context, start *setup.Start) (err error) {
		for _, secret := range task.Spec.Secrets {
			if read[secret.Name] == nil {
				if read[secret.Name], err = s.readSecret(ctx, task, start, secret); err != nil {
					return fmt.Errorf("secret %q: %w", secret.Name, err)
				}
			}
			for key, value := range read[secret.Name] {
				start.Extras.Values["secret."+secret.Name+"."+key] = value
			}
		}
		return nil
	}
}

// readSecret returns nil if the variable is missing and the task's process already runs.
func (s Steps) readSecret(ctx context.Context, task *setup.Task, start *setup.Start, secret *model.Secret) (map[string]string, error) {
	if secret.Provider == model.SecretsFromVault {
		return readVaultSecret(ctx, task, start, secret)
	}
	for key, value := range secret.Config {
		if _, isText := value.(string); key != "namespace" || !isText {
			return nil, fmt.Errorf("config has %q, but the nomad provider takes only a namespace, as text", key)
		}
	}
	token, err := start.Identity.Token(ctx)
	if err != nil {
		return nil, err
	}
	env := start.Env()
	namespace, _ := secret.Config["namespace"].(string)
	req := &op.VariableRequest{Path: env.Expand(secret.Path)}
	req.AuthToken, req.Namespace = token, cmp.Or(env.Expand(namespace), task.Alloc.Namespace)

	told := start.Resumed
	variable, err := s.Variable(ctx, req, func() bool {
		if !told {
			told = true
			text := fmt.Sprintf("Missing: variable %s in namespace %s, for secret %q", req.Path, req.Namespace, secret.Name)
			task.Note(ctx, &model.TaskEvent{Type: model.EventTemplate, DisplayMessage: text, Details: map[string]string{}})
		}
		return !start.Resumed
	})
	if variable == nil {
		return nil, err
	}
	return variable.Items, err
}
