package allocdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	openMode   = 0o777
	stickyMode = 0o1777
)

// Build creates the allocation's own and shared directories. It completes what
// an earlier call began, and keeps what is in them.
func (d Dir) Build() error {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	return d.build(sharedName, func(shared *os.File) error {
		return errors.Join(
			plainDir(shared, dataName, openMode),
			plainDir(shared, logsName, openMode),
			plainDir(shared, tmpName, openMode),
		)
	})
}

// Build creates the task's directories, after Dir.Build; it too can be
// repeated. secretsMB is the task's resources.secrets, 0 for the default.
func (t TaskDir) Build(secretsMB int) error {
	if t.Name == sharedName || t.Name == LayersName || t.Name == "." || !filepath.IsLocal(t.Name) || filepath.Base(t.Name) != t.Name {
		return fmt.Errorf("a task's directory cannot be named %q", t.Name)
	}
	return t.Alloc.build(t.Name, func(task *os.File) error {
		return errors.Join(
			plainDir(task, localName, openMode),
			plainDir(task, tmpName, stickyMode),
			secretDir(task, secretsName, max(secretsMB, 1)),
			secretDir(task, privateName, 1),
		)
	})
}

// build makes one directory at the top of d, and has fill make those in it.
func (d Dir) build(name string, fill func(*os.File) error) error {
	top, err := d.open()
	if err != nil {
		return err
	}
	defer top.Close()
	dir, err := makeDir(top, name, openMode)
	if err != nil {
		return err
	}
	defer dir.Close()
	return fill(dir)
}

// plainDir makes a directory, unless a task has put something else in its place.
func plainDir(parent *os.File, name string, mode uint32) error {
	dir, err := makeDir(parent, name, mode)
	if isNotDir(err) {
		return nil
	} else if err != nil {
		return err
	}
	return dir.Close()
}

// secretDir makes a directory that is kept in memory where that is possible.
// It replaces anything else of that name, which could lead secrets astray.
func secretDir(parent *os.File, name string, sizeMB int) error {
	dir, err := makeDir(parent, name, openMode)
	if isNotDir(err) {
		if err = removeAt(parent, name); err == nil {
			dir, err = makeDir(parent, name, openMode)
		}
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	return mountMemory(parent, dir, sizeMB)
}

// makeDir opens a directory, made if need be, and sets its owner and mode.
func makeDir(parent *os.File, name string, mode uint32) (*os.File, error) {
	if err := unix.Mkdirat(int(parent.Fd()), name, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, pathError("mkdir", parent, name, err)
	}
	dir, err := openDirAt(parent, name)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		// Where root may not give files away (NFS, a user namespace), the mode suffices.
		_ = dir.Chown(nobody())
	}
	if err := unix.Fchmod(int(dir.Fd()), mode); err != nil {
		return nil, errors.Join(pathError("chmod", parent, name, err), dir.Close())
	}
	return dir, nil
}

// nobody returns the user and group that own the directories under a root agent.
var nobody = sync.OnceValues(func() (uid, gid int) {
	const conventional = 65534
	account, err := user.Lookup("nobody")
	if err != nil {
		return conventional, conventional
	}
	uid, _ = strconv.Atoi(account.Uid)
	gid, _ = strconv.Atoi(account.Gid)
	return uid, gid
})

func (d Dir) open() (*os.File, error) {
	return os.OpenFile(string(d), os.O_RDONLY|unix.O_DIRECTORY, 0)
}

func openDirAt(parent *os.File, name string) (*os.File, error) {
	return OpenAt(parent, name, os.O_RDONLY|unix.O_DIRECTORY)
}

// OpenAt opens one entry of a directory. It fails if that is a symbolic link.
// Unless it asks for a directory, the caller adds O_NONBLOCK to be safe from FIFOs.
func OpenAt(dir *os.File, name string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Openat(int(dir.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NOCTTY, 0o644)
		if err == nil {
			return os.NewFile(uintptr(fd), filepath.Join(dir.Name(), name)), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, pathError("open", dir, name, err)
		}
	}
}

func isNotDir(err error) bool { return errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) }

func pathError(op string, dir *os.File, name string, err error) error {
	return &fs.PathError{Op: op, Path: filepath.Join(dir.Name(), name), Err: err}
}
