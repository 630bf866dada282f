package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/golang/snappy"

	"github.com/drover-sched/drover/client/allocdir"
)

// Payload is the Step that gives a task of a dispatched job its payload.
func Payload(task *Task) Prepare {
	wanted, payload := task.Spec.DispatchPayload, task.Alloc.Job.Payload
	if wanted == nil || wanted.File == "" || len(payload) == 0 {
		return nil
	}
	return func(_ context.Context, start *Start) error {
		if start.Resumed {
			return nil
		}
		if err := writePayload(task.Dir, wanted.File, payload); err != nil {
			return fmt.Errorf("writing the dispatch payload: %w", err)
		}
		return nil
	}
}

// writePayload puts a new file in place, whatever an earlier run left under its name.
func writePayload(dir allocdir.TaskDir, file string, compressed []byte) error {
	payload, err := snappy.Decode(nil, compressed)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir.Path())
	if err != nil {
		return err
	}
	defer root.Close()
	path := filepath.Join(filepath.Base(dir.Local()), file)
	if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o777), root.RemoveAll(path)); err != nil {
		return err
	}
	return root.WriteFile(path, payload, 0o666)
}
