package setup

import (
	"context"
	"fmt"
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
	target, ok := dir.File(filepath.Join(dir.Local(), file))
	if !ok {
		return fmt.Errorf("%q is outside the allocation's directory", file)
	}
	return target.Replace(payload, 0o644, allocdir.Agent)
}
