package setup

import (
	"context"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
)

// Directories is the Step that creates whatever is missing of a task's directories.
func Directories(task *Task) Prepare {
	return func(_ context.Context, start *Start) error {
		if start.Resumed {
			return nil
		}
		return BuildTaskDir(task.Dir.Alloc, task.Spec)
	}
}

// BuildTaskDir does the work of Directories.
func BuildTaskDir(dir allocdir.Dir, task *model.Task) error {
	secretsMB := 0
	if task.Resources != nil {
		secretsMB = task.Resources.SecretsMB
	}
	if err := dir.Build(); err != nil {
		return err
	}
	return dir.Task(task.Name).Build(secretsMB)
}
