package variable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/uuid"
)

var lockCommand = cmd.Command{
	Name:     "var lock",
	Synopsis: "Run a command while holding a variable's lock",
	Usage:    "[<path>] [@<file>] <command>...",
	Help: `It waits for the lock, runs the command, renews the lock meanwhile, and releases it when the command ends. The variable is created if need be; a specification gives it items.

If the lock is lost, the command gets SIGTERM, and soon after SIGKILL. The exit code is 1 then, and whenever the command fails.`,
	Args: cmd.Args{Min: 2, Max: cmd.Many},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := lock{input: input{flags: f}}
		f.DurationVar(&c.ttl, "ttl", 0, "The `time` within which the lock must be renewed, from 10s to 24h. Default: 15s.")
		f.DurationVar(&c.delay, "delay", 0, "The `time` for which a lock that was not renewed still keeps others out. Default: 15s.")
		f.DurationVar(&c.backoff, "backoff", 0, "The `time` between attempts to get the lock. Default: 1.1 times the TTL.")
		f.UintVar(&c.maxRetries, "max-retry", 5, "Repeat a failed call up to this `number` of times, within one TTL.")
		f.BoolVar(&c.earlyReturn, "early-return", false, "If another holds the lock, run nothing and exit with 0.")
		f.BoolVar(&c.shell, "shell", true, "Run the command in $SHELL, or else /bin/sh.")
		c.progress.declare(f)
		return c.run
	},
}

type lock struct {
	input               input
	progress            progress
	ttl, delay, backoff time.Duration
	maxRetries          uint
	earlyReturn, shell  bool
}

func (c *lock) run(ctx context.Context, env *cmd.Env, args []string) error {
	v, command, err := c.input.variable(env, args)
	if err != nil {
		return err
	}
	if len(command) == 0 {
		return cmd.UsageError("This command needs a command to run")
	}
	if c.shell {
		command = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", strings.Join(command, " ")}
	}
	held, err := c.newLease(env, v)
	if err == nil {
		err = c.hold(ctx, env, held, command)
	}
	if err != nil {
		return fmt.Errorf("Lock error: %w", err)
	}
	return nil
}

func (c *lock) newLease(env *cmd.Env, v *api.Variable) (*lease, error) {
	asked := cmd.Value(v.Lock)
	v.Lock = &api.VariableLock{
		ID: uuid.New(), TTL: setting(c.ttl, asked.TTL, api.DefaultLockTTL), LockDelay: setting(c.delay, asked.LockDelay, api.DefaultLockDelay),
	}
	ttl, err := time.ParseDuration(v.Lock.TTL)
	if err != nil || ttl < time.Second { // too short even to hear the servers' refusal
		return nil, fmt.Errorf("TTL must be between 10 seconds and 24 hours, not %q", v.Lock.TTL)
	}
	return &lease{variables: env.Client.Variables(), variable: v, ttl: ttl, maxRetries: c.maxRetries}, nil
}

// setting returns a duration from its flag, or else from the specification.
func setting(flag time.Duration, specified string, fallback time.Duration) string {
	if flag != 0 {
		return flag.String()
	}
	return cmp.Or(specified, fallback.String())
}

func (c *lock) hold(ctx context.Context, env *cmd.Env, held *lease, command []string) error {
	c.progress.tell(env, "Attempting to acquire lock")
	err := held.acquire(ctx)
	for errors.Is(err, errHeld) {
		if c.earlyReturn {
			c.progress.tell(env, "Another holds the lock")
			return nil
		}
		select {
		case <-time.After(cmp.Or(max(c.backoff, 0), held.ttl*11/10)):
			err = held.acquire(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	c.progress.tell(env, "Variable locked, ready to execute: %s", cmd.ShellWords(command...))
	if err = runHolding(ctx, env, held, command); errors.Is(err, errLockLost) {
		return err
	}
	c.progress.tell(env, "Releasing the lock")
	return errors.Join(err, held.release(ctx))
}
