package supervisor

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// onSpareThread calls work on a thread that ends afterwards, so work may change
// it at will. It is never the first thread, which stands for the whole process
// in /proc and in memory cgroups.
func onSpareThread(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			work()
			return
		}
		defer runtime.UnlockOSThread()
		onSpareThread(work)
	}()
	<-done
}

// enter moves this thread into the network.
func (n Network) enter() error {
	if n.Namespace != "" {
		file, err := os.Open(n.Namespace)
		if err == nil {
			defer file.Close()
			err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)
		}
		if err != nil {
			return fmt.Errorf("joining the network namespace %s: %w", n.Namespace, err)
		}
	}
	if n.Hostname == "" {
		return nil
	}
	err := unix.Unshare(unix.CLONE_NEWUTS)
	if err == nil {
		err = unix.Sethostname([]byte(n.Hostname))
	}
	if err != nil {
		return fmt.Errorf("setting the hostname %q: %w", n.Hostname, err)
	}
	return nil
}
