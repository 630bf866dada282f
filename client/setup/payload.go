package setup

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/golang/snappy"

	"github.com/drover-sched/drover/client/allocdir"
)

// Payload is the Step that gives a task of a dispatched job its payload.
// A dispatch without one gives an empty file.
func Payload(task *Task) Prepare {
	wanted, payload := task.Spec.DispatchPayload, task.Alloc.Job.Payload
	if wanted == nil || wanted.File == "" || len(payload) == 0 && !task.Alloc.Job.Dispatched {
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
func writePayload(dir allocdir.TaskDir, file string, compressed []byte) (err error) {
	var payload []byte
	if len(compressed) > 0 {
		if payload, err = snappy.Decode(nil, compressed); err != nil {
			return err
		}
	}
	target, ok := dir.File(filepath.Join(dir.Local(), file))
	if !ok {
		return fmt.Errorf("%q is outside the allocation's directory", file)
	}
	return target.Replace(payload, 0o755, allocdir.Agent) // a payload may be a script
}
