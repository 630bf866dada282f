package variable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/drover-sched/drover/command/cmd"
)

// killGrace is how long a command may outlive the loss of its lock. With a renewal every half
// TTL that takes at most one more to fail, it has ended before the servers' lease of two TTLs has.
const killGrace = 4 * time.Second

var errLockLost = errors.New("the lock was lost")

// runHolding runs a command for as long as the lock can be renewed, and passes signals on to it.
func runHolding(ctx context.Context, env *cmd.Env, held *lease, command []string) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)

	child := exec.Command(command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = env.Raw.In, env.Raw.Out, env.Raw.Err
	// In a group of its own, all that a shell starts is stopped with it. But such a group cannot read the terminal.
	stdin, isFile := env.Raw.In.(*os.File)
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: !isFile || !term.IsTerminal(int(stdin.Fd()))}
	if err := child.Start(); err != nil {
		return err
	}
	target := child.Process.Pid
	if child.SysProcAttr.Setpgid {
		target = -target
	}
	send := func(sig syscall.Signal) { _ = syscall.Kill(target, sig) } // fails only if all have ended

	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, failed := make(chan error, 1), make(chan error, 1)
	running.Go(func() { ended <- child.Wait() })
	running.Go(func() { failed <- held.keep(ctx) })

	var lost error
	var kill <-chan time.Time
	for {
		select {
		case received := <-signals:
			send(received.(syscall.Signal))
		case err := <-failed:
			lost, kill = fmt.Errorf("%w: %w", errLockLost, err), time.After(killGrace)
			send(syscall.SIGTERM)
		case <-kill:
			send(syscall.SIGKILL)
		case err := <-ended:
			if lost != nil && target < 0 {
				send(syscall.SIGKILL)
			}
			return cmp.Or(lost, err)
		}
	}
}
