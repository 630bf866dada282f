package network

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
)

// namespaceDir is where `ip netns` looks.
const namespaceDir = "/var/run/netns"

// namespaces is the driver.NetworkMaker of a group without one. A mount keeps each namespace alive, and no process.
type namespaces struct{}

func possible() bool { return os.Geteuid() == 0 }

func (n namespaces) MakeNetwork(ctx context.Context, owner driver.Owner, _ string) (string, error) {
	if !possible() {
		return "", errors.New("that needs an agent that runs as root")
	}
	path := filepath.Join(namespaceDir, owner.AllocID)
	if err := errors.Join(shareNamespaceDir(), n.DestroyNetwork(ctx, owner.AllocID)); err != nil {
		return "", err
	}
	if err := os.WriteFile(path, nil, 0o444); err != nil {
		return "", err
	}
	outcome := make(chan error)
	go func() { outcome <- unshareTo(path) }()
	return path, <-outcome
}

var sharing sync.Mutex

// shareNamespaceDir makes the directory a shared mount. `ip netns add` would otherwise do that later, and cover our mounts.
func shareNamespaceDir() error {
	sharing.Lock()
	defer sharing.Unlock()
	if err := os.MkdirAll(namespaceDir, 0o755); err != nil {
		return err
	}
	share := func() error { return unix.Mount("", namespaceDir, "", unix.MS_SHARED|unix.MS_REC, "") }
	err := share()
	if errors.Is(err, unix.EINVAL) { // it is no mount yet
		if err = unix.Mount(namespaceDir, namespaceDir, "", unix.MS_BIND|unix.MS_REC, ""); err == nil {
			err = share()
		}
	}
	return os.NewSyscallError("mount "+namespaceDir, err)
}

// unshareTo mounts a new namespace on path. It needs a goroutine of its own.
func unshareTo(path string) error {
	const own = "/proc/thread-self/ns/net"
	runtime.LockOSThread()
	home, err := os.Open(own)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	// The thread goes home rather than end: the main one cannot end, and would stand for the agent in /proc/self.
	defer func() {
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
	}()
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("bringing up its loopback interface: %w", err)
	}
	return os.NewSyscallError("mount", unix.Mount(own, path, "", unix.MS_BIND, ""))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func (namespaces) FindNetwork(_ context.Context, allocID string) (string, error) {
	path := filepath.Join(namespaceDir, allocID)
	var found unix.Statfs_t
	switch err := unix.Statfs(path, &found); {
	case errors.Is(err, fs.ErrNotExist), err == nil && found.Type != unix.NSFS_MAGIC:
		return "", driver.ErrNoNetwork
	case err != nil:
		return "", &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return path, nil
}

func (namespaces) DestroyNetwork(_ context.Context, allocID string) error {
	path := filepath.Join(namespaceDir, allocID)
	_ = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // if a mount stays, so does the file
	return os.RemoveAll(path)
}
