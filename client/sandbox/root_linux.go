package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
)

// inert are the flags of the kernel's own file systems.
const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// build fills this process's new mount namespace. A task may make device files,
// so no mount that it can write to lets them be opened.
//
// Paths that a job or an earlier run chose are used only after the root has
// changed, and before there is a /proc: no link can lead them out.
func (o Order) build() error {
	trees := make([]int, len(o.Spec.Mounts))
	for i, mount := range o.Spec.Mounts { // while the host's mounts are in reach, and still shared
		var err error
		if trees[i], err = cloneTree(mount); err != nil {
			return fmt.Errorf("mounting %s: %w", mount.Source, err)
		}
		defer unix.Close(trees[i])
	}
	if err := inOrder("isolating the task", o.Spec.changeRoot, makeDev, makeSys); err != nil {
		return err
	}
	for i, mount := range o.Spec.Mounts {
		if strings.HasPrefix(filepath.Join("/", mount.Target)+"/", "/proc/") {
			return fmt.Errorf("mounting %s at %s: /proc would hide it", mount.Source, mount.Target)
		}
		if err := attach(trees[i], mount.Target); err != nil {
			return fmt.Errorf("mounting %s at %s: %w", mount.Source, mount.Target, err)
		}
	}
	if err := os.MkdirAll(o.WorkDir, 0o755); err != nil {
		return fmt.Errorf("work_dir %q: %w", o.WorkDir, err)
	}
	return inOrder("isolating the task", makeProc)
}

// cloneTree returns a copy of the mounts at a path that is attached nowhere.
func cloneTree(mount driver.Mount) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, mount.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if mount.ReadOnly {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	switch mount.Propagation {
	case driver.HostToTask:
		attr.Propagation = unix.MS_SLAVE
	case driver.Bidirectional:
		attr.Propagation = unix.MS_SHARED
	case driver.Private:
	}
	return fd, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr)
}

// attach mounts a cloned tree, on a file or directory that it makes if need be.
func attach(tree int, target string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(tree, &stat); err != nil {
		return err
	}
	target = filepath.Join("/", target)
	if _, err := os.Stat(target); err != nil {
		_ = unix.Unlink(target) // a link that dangles, as /etc/resolv.conf may
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.MkdirAll(target, 0o755)
		} else if err = os.MkdirAll(filepath.Dir(target), 0o755); err == nil {
			err = os.WriteFile(target, nil, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

func (s Spec) changeRoot() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("parting from the host's mounts: %w", err)
	}
	root, err := cloneTree(driver.Mount{Source: s.Root})
	if err != nil {
		return fmt.Errorf("opening %s: %w", s.Root, err)
	}
	defer unix.Close(root)
	enter := func() error { return errors.Join(attach(root, s.Root), unix.Fchdir(root)) }
	if s.NoPivot {
		return inOrder("chroot", enter,
			func() error { return unix.Mount(".", "/", "", unix.MS_MOVE, "") },
			func() error { return unix.Chroot(".") },
		)
	}
	return inOrder("pivot_root", enter,
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) }, // the old root, which now lies on top
		func() error { return unix.Chdir("/") },
	)
}

// mountNew mounts a new file system on a directory, never on a link to one.
func mountNew(kind, dir string, flags uintptr, options string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		_ = unix.Unlink(dir)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	if err := unix.Mount(kind, dir, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", kind, dir, err)
	}
	return nil
}

func makeDev() error {
	err := mountNew("tmpfs", "/dev", unix.MS_NOSUID, "mode=755,size=64m")
	if err != nil {
		return err
	}
	for path, number := range map[string]uint64{
		"/dev/null": unix.Mkdev(1, 3), "/dev/zero": unix.Mkdev(1, 5), "/dev/full": unix.Mkdev(1, 7),
		"/dev/random": unix.Mkdev(1, 8), "/dev/urandom": unix.Mkdev(1, 9), "/dev/tty": unix.Mkdev(5, 0),
	} {
		// As a mount of its own, it stays usable when the rest of /dev no longer is.
		err = errors.Join(err, unix.Mknod(path, unix.S_IFCHR, int(number)), unix.Chmod(path, 0o666), unix.Mount(path, path, "", unix.MS_BIND, ""))
	}
	for path, target := range map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/ptmx": "pts/ptmx",
		"/dev/stdin": descriptorPath(0), "/dev/stdout": descriptorPath(1), "/dev/stderr": descriptorPath(2),
	} {
		err = errors.Join(err, os.Symlink(target, path))
	}
	if err := mountNew("mqueue", "/dev/mqueue", inert, ""); err != nil && !errors.Is(err, unix.ENODEV) { // not every kernel has it
		return err
	}
	return errors.Join(err,
		unix.MountSetattr(unix.AT_FDCWD, "/dev", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV}),
		mountNew("devpts", "/dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,gid=5,mode=620,ptmxmode=666"),
		mountNew("tmpfs", "/dev/shm", inert, "mode=1777,size=64m"),
	)
}

func makeSys() error {
	if err := mountNew("sysfs", "/sys", inert|unix.MS_RDONLY, ""); err != nil {
		return err
	}
	return each(hideDir, "/sys/firmware")
}

func makeProc() error {
	if err := mountNew("proc", "/proc", inert, ""); err != nil {
		return err
	}
	return errors.Join(
		each(makeReadOnly, "/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs"),
		each(hideFile, "/proc/kcore", "/proc/keys", "/proc/timer_list"),
		each(hideDir, "/proc/acpi", "/proc/scsi"),
	)
}

// each guards those of the paths that this kernel has.
func each(guard func(path string) error, paths ...string) error {
	for _, path := range paths {
		if err := guard(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("guarding %s: %w", path, err)
		}
	}
	return nil
}

func hideDir(path string) error  { return unix.Mount("tmpfs", path, "tmpfs", inert|unix.MS_RDONLY, "") }
func hideFile(path string) error { return unix.Mount(os.DevNull, path, "", unix.MS_BIND, "") }

func makeReadOnly(path string) error {
	if err := unix.Mount(path, path, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
