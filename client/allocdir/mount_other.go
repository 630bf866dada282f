//go:build !linux

package allocdir

import (
	"errors"
	"os"
)

// mountMemory leaves secrets on disk: only Linux has tmpfs.
func mountMemory(_, _ *os.File, _ int) error { return nil }

func detach(*os.File, string) error { return errors.ErrUnsupported }
