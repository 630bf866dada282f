package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The descriptors that Main inherits after the standard three. The last two come only with Order.Beside.
const (
	orderFD = 3 + iota
	binaryFD
	rootFD
	mountsFD
)

// patience bounds the making of a sandbox, which a dead file server can hold up.
const patience = time.Minute

// Supported says why this process cannot make sandboxes, if it cannot.
func Supported() error {
	if os.Geteuid() != 0 {
		return errors.New("the agent is not root")
	}
	// The call checks the privilege, and then finds nothing to do.
	switch err := unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{}); {
	case errors.Is(err, unix.ENOSYS):
		return errors.New("the kernel is older than Linux 5.12")
	case err != nil:
		return fmt.Errorf("the agent may not mount file systems: %w", err)
	}
	return nil
}

// Launch is the starting side of one Order: Prepare, Fork, Finish, Close.
type Launch struct {
	order        Order
	ours, theirs *os.File
	// Of Order.Beside: its root and mount namespace, then its other namespaces.
	handed, joined []*os.File
}

// Prepare opens what Fork needs. With Order.Beside, the caller checks afterwards that the pid is still that process's.
func Prepare(order Order) (*Launch, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(pair[0], true)
	l := &Launch{order: order, ours: os.NewFile(uintptr(pair[0]), "order"), theirs: os.NewFile(uintptr(pair[1]), "order")}
	if err == nil && order.Beside != 0 {
		if l.handed, err = openOfProcess(order.Beside, "root", "ns/mnt"); err == nil {
			l.joined, err = openOfProcess(order.Beside, "ns/pid", "ns/ipc", "ns/uts", "ns/net")
		}
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// openOfProcess returns the files, or those opened before an error.
func openOfProcess(pid int, names ...string) (files []*os.File, err error) {
	for _, name := range names {
		file, err := os.Open(fmt.Sprintf("/proc/%d/%s", pid, name))
		if err != nil {
			return files, err
		}
		files = append(files, file)
	}
	return files, nil
}

// Fork starts the process, with attr's three files. It changes the calling thread, which must not be used again.
func (l *Launch) Fork(attr *syscall.ProcAttr) (pid int, err error) {
	defer l.theirs.Close()
	binary, err := sealedBinary()
	if err != nil {
		return 0, fmt.Errorf("opening this binary: %w", err)
	}
	attr.Dir, attr.Env = "/", []string{"GOMAXPROCS=1"}
	attr.Files = append(attr.Files, l.theirs.Fd(), uintptr(binary))
	for _, file := range l.handed {
		attr.Files = append(attr.Files, file.Fd())
	}
	for _, namespace := range l.joined {
		if err := unix.Setns(int(namespace.Fd()), 0); err != nil {
			return 0, fmt.Errorf("joining %s: %w", namespace.Name(), err)
		}
	}
	if l.order.Beside == 0 {
		attr.Sys.Cloneflags = l.order.Spec.namespaces()
	}
	return syscall.ForkExec(descriptorPath(binaryFD), []string{os.Args[0], Command}, attr)
}

func (s Spec) namespaces() uintptr {
	flags := uintptr(unix.CLONE_NEWNS)
	if !s.HostPIDs {
		flags |= unix.CLONE_NEWPID
	}
	if !s.HostIPC {
		flags |= unix.CLONE_NEWIPC
	}
	return flags
}

// sealedBinary is this binary on a read-only mount. A task can have itself run
// as /proc/self/exe, and must not get a way to write to the host's file by that.
var sealedBinary = sync.OnceValues(func() (int, error) {
	const self = "/proc/self/exe"
	fd, err := unix.OpenTree(unix.AT_FDCWD, self, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINVAL) { // an upgrade has removed the file
		return unix.Open(self, unix.O_PATH|unix.O_CLOEXEC, 0)
	} else if err != nil {
		return 0, err
	}
	return fd, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
})

// Finish hands over the order, and returns once the process has become the program. After an error, kill it.
func (l *Launch) Finish() error {
	_ = l.ours.SetDeadline(time.Now().Add(patience))
	var report failure
	err := gob.NewEncoder(l.ours).Encode(l.order)
	if err == nil {
		if err = gob.NewDecoder(l.ours).Decode(&report); errors.Is(err, io.EOF) { // exec has closed its end
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("no answer from the process that isolates the task: %w", err)
	}
	return report
}

// Close frees the Launch, and leaves the process alone.
func (l *Launch) Close() {
	for _, files := range [][]*os.File{{l.ours, l.theirs}, l.handed, l.joined} {
		for _, file := range files {
			file.Close()
		}
	}
}

func descriptorPath(fd int) string { return fmt.Sprintf("/proc/self/fd/%d", fd) }
