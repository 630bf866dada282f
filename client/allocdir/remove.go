package allocdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Remove deletes the directory, whatever its tasks left in it. Mounts are
// detached, never entered. A directory that is already gone is not an error.
func (d Dir) Remove() error {
	parent, err := os.Open(filepath.Dir(string(d)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	return removeAt(parent, filepath.Base(string(d)))
}

// removeAt deletes one entry. It tries to unlink a directory before it looks
// inside, because only that reveals every kind of mount point, by EBUSY.
func removeAt(parent *os.File, name string) error {
	err := unlinkAt(parent, name)
	for errors.Is(err, unix.EBUSY) && detach(parent, name) == nil {
		err = unlinkAt(parent, name)
	}
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		if err := emptyAt(parent, name); err != nil {
			return err
		}
		err = unlinkAt(parent, name)
	}
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return pathError("remove", parent, name, err)
	}
	return nil
}

func unlinkAt(parent *os.File, name string) error {
	err := unix.Unlinkat(int(parent.Fd()), name, 0)
	if errors.Is(err, unix.EISDIR) || errors.Is(err, unix.EPERM) {
		return unix.Unlinkat(int(parent.Fd()), name, unix.AT_REMOVEDIR)
	}
	return err
}

func emptyAt(parent *os.File, name string) error {
	if os.Geteuid() != 0 {
		// Modes bind an ordinary user. Its tasks run as that user too, so a link
		// swapped in here gains them nothing. A failure shows in the next steps.
		_ = unix.Fchmodat(int(parent.Fd()), name, 0o700, 0)
	}
	dir, err := openDirAt(parent, name)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, firstErr := dir.Readdirnames(-1)
	for _, name := range names {
		if err := removeAt(dir, name); firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}
