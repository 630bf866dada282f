package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
)

// Main is the process that carries out an Order. It returns only if that fails.
func Main() int {
	runtime.LockOSThread() // capabilities and namespaces are a thread's
	var order Order
	conn := os.NewFile(orderFD, "order")
	if _, err := unix.Getsockname(orderFD); err != nil || gob.NewDecoder(conn).Decode(&order) != nil {
		fmt.Fprintf(os.Stderr, "%s is started by the agent, not by hand\n", Command)
		return 1
	}
	unix.CloseOnExec(orderFD)
	unix.Close(binaryFD)

	err := order.carryOut()
	errno, _ := errors.AsType[syscall.Errno](err)
	_ = gob.NewEncoder(conn).Encode(failure{Text: err.Error(), Errno: errno}) // or else nobody is listening
	return 1
}

func (o Order) carryOut() error {
	// This keeps the task's processes from looking into this one.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	enter := o.build
	if o.Beside != 0 {
		enter = join
	}
	if err := enter(); err != nil {
		return err
	}
	program, err := o.findProgram()
	if err != nil {
		return err
	}
	if err := o.dropPrivileges(); err != nil {
		return fmt.Errorf("dropping privileges: %w", err)
	}
	if err := unix.Chdir(o.WorkDir); err != nil {
		return fmt.Errorf("work_dir %q: %w", o.WorkDir, err)
	}
	err = syscall.Exec(program, append([]string{program}, o.Args[1:]...), o.Env)
	if errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("failed to start %q: its interpreter or loader is not in the task's root", program)
	}
	return fmt.Errorf("failed to start %q: %w", program, err)
}

// join enters an existing sandbox. All threads change their root first, since
// /proc/self would lead the one that goes on back to where the others are.
func join() error {
	defer unix.Close(rootFD)
	defer unix.Close(mountsFD)
	return inOrder("joining the task's root",
		func() error { return unix.Fchdir(rootFD) },
		func() error { return unix.Chroot(".") },
		func() error { return unix.Unshare(unix.CLONE_FS) },
		func() error { return unix.Setns(mountsFD, unix.CLONE_NEWNS) },
	)
}

// inOrder stops at the first step that fails.
func inOrder(what string, steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
	return nil
}

// findProgram looks in the task's local directory, at its root, and then on its PATH.
func (o Order) findProgram() (string, error) {
	name := o.Args[0]
	dirs := []string{driver.LocalPath, "/"}
	if filepath.IsAbs(name) {
		slices.Reverse(dirs)
	} else if !strings.Contains(name, "/") {
		for _, variable := range o.Env {
			if path, ok := strings.CutPrefix(variable, "PATH="); ok {
				dirs = append(dirs, filepath.SplitList(path)...)
			}
		}
		dirs = append(dirs, "/usr/local/bin", "/usr/bin", "/bin")
	}
	for _, dir := range dirs {
		if path := filepath.Join("/", dir, name); claimProgram(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("binary %q could not be found in the task's root", name)
}

// claimProgram reports whether path is a file. One that nobody may execute, as a download or a template, is made executable.
func claimProgram(path string) bool {
	const executable = 0o111
	// The links in /proc can lead out of the root.
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	if stat.Mode&executable == 0 {
		_ = unix.Chmod(descriptorPath(fd), stat.Mode&0o777|executable) // if it fails, exec says so
	}
	return true
}

// dropPrivileges leaves the order's user with the order's capabilities, as far as the host has them, across exec.
func (o Order) dropPrivileges() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := o.Spec.Capabilities & (Capabilities(sets[1].Permitted)<<32 | Capabilities(sets[0].Permitted))
	for i := range sets {
		half := uint32(kept >> (32 * i))
		sets[i] = unix.CapUserData{Effective: half, Permitted: half, Inheritable: half}
	}
	var groups []int
	for _, gid := range o.Groups {
		groups = append(groups, int(gid))
	}
	return inOrder(fmt.Sprint("user ", o.UID),
		func() error { return eachCapability(^kept, dropBound) },
		func() error { return unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0) },
		func() error { return syscall.Setgroups(groups) },
		func() error { return syscall.Setgid(int(o.GID)) },
		func() error { return syscall.Setuid(int(o.UID)) },
		func() error { return unix.Capset(&header, &sets[0]) },
		func() error { return eachCapability(kept, raiseAmbient) },
	)
}

func eachCapability(set Capabilities, do func(number uintptr) error) error {
	for number := range 64 {
		if set.has(number) {
			if err := do(uintptr(number)); err != nil {
				return err
			}
		}
	}
	return nil
}

func dropBound(number uintptr) error {
	if err := unix.Prctl(unix.PR_CAPBSET_DROP, number, 0, 0, 0); !errors.Is(err, unix.EINVAL) { // which means that there is no such one
		return err
	}
	return nil
}

func raiseAmbient(number uintptr) error {
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, number, 0, 0)
}
