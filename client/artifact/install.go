package artifact

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-sched/drover/client/allocdir"
)

// Paths here are relative to root, the allocation's directory, so that no link which a task planted leads out of it.

// inspect refuses a download that holds a link to anything outside it.
func inspect(root *os.Root, result string) error {
	if info, err := root.Lstat(result); err != nil || info.Mode().IsRegular() {
		return err
	}
	tree, err := root.OpenRoot(result)
	if err != nil {
		return err
	}
	defer tree.Close()
	return fs.WalkDir(tree.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := tree.Readlink(name)
		if err != nil {
			return err
		}
		// A link that dangles cannot be followed, and one that passes through others cannot be judged by its text.
		_, followErr := tree.Stat(name)
		if filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) ||
			followErr != nil && !errors.Is(followErr, fs.ErrNotExist) {
			return refusal(fmt.Sprintf("artifact includes symlink that resolves outside of sandbox: %s", name))
		}
		return nil
	})
}

// chown gives a download to the task's user. Without one, the task runs as the agent, which owns it already.
func chown(root *os.Root, result, owner string) error {
	if owner == "" {
		return nil
	}
	ids, err := allocdir.OwnerNamed(owner)
	if err != nil {
		return refusal(err.Error())
	}
	return fs.WalkDir(root.FS(), result, func(name string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, root.Lchown(name, ids.UID, ids.GID))
	})
}

// install moves a download to its destination. Directories merge with those that are there; files replace others.
func install(root *os.Root, result, destination string) error {
	if err := root.MkdirAll(filepath.Dir(destination), 0o755); err != nil {
		return err
	}
	return fs.WalkDir(root.FS(), result, func(from string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(destination, strings.TrimPrefix(from, result))
		if existing, err := root.Stat(to); err == nil && existing.IsDir() {
			if entry.IsDir() {
				return nil
			}
			return fmt.Errorf("%s is a directory", to)
		}
		switch err := root.Rename(from, to); {
		case errors.Is(err, syscall.EXDEV): // secrets is a file system of its own
			return copyEntry(root, from, to)
		case err == nil && entry.IsDir():
			return fs.SkipDir
		default:
			return err
		}
	})
}

// copyEntry makes a file, a link or an empty directory like another, with its owner.
func copyEntry(root *os.Root, from, to string) error {
	info, err := root.Lstat(from)
	if err := cmp.Or(err, root.RemoveAll(to)); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		err = root.Mkdir(to, info.Mode().Perm())
	case info.Mode().IsRegular():
		err = copyFile(root, from, to, info.Mode().Perm())
	default:
		var target string
		if target, err = root.Readlink(from); err == nil {
			err = root.Symlink(target, to)
		}
	}
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return root.Lchown(to, int(owner.Uid), int(owner.Gid))
}

func copyFile(root *os.Root, from, to string, mode fs.FileMode) error {
	source, err := root.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
