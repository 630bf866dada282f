package supervisor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/drover-sched/drover/internal/self"
)

// The descriptors that a new supervisor inherits after the standard three.
const (
	lockFD     = 3
	listenerFD = 4
)

// connect reaches the supervisor in dir. If there is none, it starts one and
// returns that process too. The agent takes the lock and binds the socket on
// the child's behalf, so there is nothing to poll for and no race to lose.
func connect(dir string) (*net.UnixConn, *os.Process, error) {
	if err := os.MkdirAll(filepath.Join(dir, runsName), 0o700); err != nil {
		return nil, nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		conn, err := dial(dir)
		return conn, nil, err
	} else if err != nil {
		return nil, nil, fmt.Errorf("locking %s: %w", lock.Name(), err)
	}

	listener, err := listen(dir)
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	// Queued before the supervisor exists, this connection keeps it from finding itself idle.
	conn, err := dial(dir)
	if err != nil {
		return nil, nil, err
	}
	child, err := launch(dir, lock, listener)
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, child, nil
}

func launch(dir string, lock, listener *os.File) (*os.Process, error) {
	binary, err := self.Path()
	if err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	log, err := openLog(dir)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	return os.StartProcess(binary, []string{os.Args[0], Command, dir}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{},
		Files: []*os.File{null, log, log, lockFD: lock, listenerFD: listener},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}

// openLog keeps a predecessor's last words, unless they have piled up.
func openLog(dir string) (*os.File, error) {
	const maxBytes = 1 << 20
	path, flags := filepath.Join(dir, logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(path, flags, 0o600)
}

func listen(dir string) (*os.File, error) {
	if err := os.Remove(filepath.Join(dir, socketName)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	listener, err := atSocket(dir, net.ListenUnix)
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return listener.File()
}

func dial(dir string) (*net.UnixConn, error) {
	return atSocket(dir, func(network string, addr *net.UnixAddr) (*net.UnixConn, error) {
		return net.DialUnix(network, nil, addr)
	})
}

// atSocket calls use with an address for the socket in dir, however long dir is.
func atSocket[T any](dir string, use func(network string, addr *net.UnixAddr) (T, error)) (result T, err error) {
	if len(dir)+1+len(socketName) >= len(syscall.RawSockaddrUnix{}.Path) {
		alias, drop, err := shortAlias(dir)
		if err != nil {
			return result, err
		}
		defer drop()
		dir = alias
	}
	return use("unix", &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, socketName)})
}
