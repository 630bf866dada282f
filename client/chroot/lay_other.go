//go:build !linux

package chroot

import (
	"errors"

	"github.com/drover-sched/drover/client/allocdir"
)

// Lay needs Linux.
func (Env) Lay(allocdir.TaskDir) error { return errors.ErrUnsupported }

// Clear has nothing to undo.
func Clear(allocdir.TaskDir) error { return nil }
