package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/sandbox"
)

// children starts and reaps processes. One goroutine waits for all of them, so
// a task costs no thread.
type children struct {
	sigchld chan os.Signal

	// mu guards live. It is held to fork, to reap and to signal, so a pid in
	// live is always still that child's.
	mu   sync.Mutex
	live map[int]*child
}

func newChildren() *children {
	cs := &children{sigchld: make(chan os.Signal, 1), live: map[int]*child{}}
	signal.Notify(cs.sigchld, syscall.SIGCHLD)
	return cs
}

// place is where a process starts.
type place struct {
	// holder finds all that it begins. It exists, or is the zero cgroup.
	holder   cgroup
	limiters limiters
	// beside is the main process, if this one is a command.
	beside processID
}

// forker starts a process from the calling thread.
type forker func(*syscall.ProcAttr) (pid int, err error)

// spawn starts p as the leader of a new session.
func (cs *children) spawn(p *Process, stdio []*os.File, at place) (*child, error) {
	if p.Sandbox != nil {
		return cs.spawnInSandbox(p, stdio, at)
	}
	c, err := cs.fork(p, stdio, at, func(attr *syscall.ProcAttr) (int, error) {
		attr.Dir, attr.Env = p.WorkDir, p.Env
		if u := p.User; u != nil {
			attr.Sys.Credential = &syscall.Credential{Uid: u.UID, Gid: u.GID, Groups: u.Groups}
		}
		return syscall.ForkExec(p.Path, p.Args, attr)
	})
	if err != nil {
		return nil, fmt.Errorf("failed to start %q: %w", p.Path, err)
	}
	return c, nil
}

func (cs *children) spawnInSandbox(p *Process, stdio []*os.File, at place) (*child, error) {
	if p.User == nil || len(p.Args) == 0 {
		return nil, errors.New("invalid request to isolate a task")
	}
	launch, err := sandbox.Prepare(sandbox.Order{
		Spec: *p.Sandbox, Args: p.Args, Env: p.Env, WorkDir: p.WorkDir,
		UID: p.User.UID, GID: p.User.GID, Groups: p.User.Groups, Beside: at.beside.PID,
	})
	if err == nil {
		defer launch.Close()
	}
	if at.beside.PID != 0 && (errors.Is(err, os.ErrNotExist) || !at.beside.alive()) {
		return nil, driver.ErrNoRun
	} else if err != nil {
		return nil, err
	}
	c, err := cs.fork(p, stdio, at, launch.Fork)
	if err != nil {
		return nil, fmt.Errorf("failed to start %q: %w", p.Args[0], err)
	}
	if err := launch.Finish(); err != nil {
		return nil, errors.Join(err, c.signal(syscall.SIGKILL))
	}
	return c, nil
}

func (cs *children) fork(p *Process, stdio []*os.File, at place, fork forker) (*child, error) {
	attr := &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal}}
	for _, file := range stdio {
		attr.Files = append(attr.Files, file.Fd())
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	pid, err := forkExec(p, attr, at, fork)
	if err != nil {
		return nil, err
	}
	// Without its birth time, a successor would take the process for ended, and kill it.
	birth, _, _ := inspect(pid)
	c := &child{parent: cs, id: processID{PID: pid, Birth: birth}, contained: at.holder.Path != "", exit: make(chan driver.Exit, 1)}
	cs.live[pid] = c
	return c, nil
}

// reap collects tasks, and the descendants that they abandon, until ctx ends.
func (cs *children) reap(ctx context.Context) {
	for {
		select {
		case <-cs.sigchld:
			for cs.reapOne() {
			}
		case <-ctx.Done():
			return
		}
	}
}

// reapOne reports whether there may be more to reap.
func (cs *children) reapOne() bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
	if c := cs.live[pid]; c != nil {
		delete(cs.live, pid)
		if !c.contained {
			killGroup(pid)
		}
		c.exit <- exitOf(status)
	}
	return pid > 0 || errors.Is(err, syscall.EINTR)
}

func exitOf(status syscall.WaitStatus) driver.Exit {
	if status.Signaled() {
		return driver.Exit{Code: 128 + int(status.Signal()), Signal: int(status.Signal()), At: time.Now()}
	}
	return driver.Exit{Code: status.ExitStatus(), At: time.Now()}
}

// killGroup kills the process group of a leader that has only just ended. The
// number is not given out again while the group has members.
func killGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) }

// child is a task's main process, or a command, that this supervisor started.
type child struct {
	parent    *children
	id        processID
	contained bool // its cgroup holds what it leaves behind
	exit      chan driver.Exit
}

func (c *child) wait() driver.Exit { return <-c.exit }

func (c *child) signal(sig syscall.Signal) error {
	c.parent.mu.Lock()
	defer c.parent.mu.Unlock()
	if c.parent.live[c.id.PID] != c {
		return nil
	}
	return syscall.Kill(c.id.PID, sig)
}

// orphan is a task's main process that an earlier supervisor started. Its exit
// status goes to init.
type orphan struct{ id processID }

func (o orphan) wait() driver.Exit {
	awaitEnd(o.id)
	for o.id.alive() { // where the system cannot tell us
		time.Sleep(100 * time.Millisecond)
	}
	killGroup(o.id.PID)
	return unknownExit()
}

func (o orphan) signal(sig syscall.Signal) error {
	if !o.id.alive() {
		return nil
	}
	return syscall.Kill(o.id.PID, sig)
}
