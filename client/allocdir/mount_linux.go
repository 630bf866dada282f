package allocdir

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mountMemory puts a tmpfs on dir, unless it has one or the agent may not mount.
func mountMemory(parent, dir *os.File, sizeMB int) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var outer, inner unix.Stat_t
	if err := errors.Join(unix.Fstat(int(parent.Fd()), &outer), unix.Fstat(int(dir.Fd()), &inner)); err != nil {
		return err
	}
	if outer.Dev != inner.Dev {
		return nil
	}
	options := fmt.Sprintf("size=%dm,mode=%o,uid=%d,gid=%d", sizeMB, openMode, inner.Uid, inner.Gid)
	err := unix.Mount("tmpfs", descriptorPath(dir), "tmpfs", unix.MS_NOEXEC, options+",noswap")
	if errors.Is(err, unix.EINVAL) { // noswap needs Linux 6.4
		err = unix.Mount("tmpfs", descriptorPath(dir), "tmpfs", unix.MS_NOEXEC, options)
	}
	if err == nil || errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) { // root in a container
		return nil
	}
	return &os.PathError{Op: "mount tmpfs on", Path: dir.Name(), Err: err}
}

func detach(parent *os.File, name string) error {
	return unix.Unmount(descriptorPath(parent)+"/"+name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}

// descriptorPath names an open directory in a way that no task can redirect.
func descriptorPath(dir *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", dir.Fd()) }
