package variable

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// lease makes the calls about one lock. The api module's Locks would neither
// give up on a silent server nor ride out one that restarts.
type lease struct {
	variables *api.Variables
	// variable has the lock, whose ID is chosen here, so that acquiring is safe to repeat.
	variable   *api.Variable
	ttl        time.Duration
	maxRetries uint
}

// errHeld is the error of a call that the servers refuse because the lock is another's, or nobody's.
var errHeld = errors.New("the lock is not ours")

func (l *lease) acquire(ctx context.Context) error {
	return l.call(ctx, func(options *api.WriteOptions) error {
		_, _, err := l.variables.AcquireLock(l.variable, options)
		return err
	})
}

func (l *lease) release(ctx context.Context) error {
	return l.call(ctx, func(options *api.WriteOptions) error {
		_, _, err := l.variables.ReleaseLock(l.withoutItems(), options)
		return err
	})
}

// keep returns when a renewal fails, or ctx ends.
func (l *lease) keep(ctx context.Context) error {
	for {
		select {
		case <-time.After(l.ttl / 2):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := l.call(ctx, func(options *api.WriteOptions) error {
			_, _, err := l.variables.RenewLock(l.withoutItems(), options)
			return err
		}); err != nil {
			return err
		}
	}
}

func (l *lease) withoutItems() *api.Variable {
	return &api.Variable{Path: l.variable.Path, Lock: l.variable.Lock}
}

// call spreads its attempts over one TTL, after which an answer is worth nothing.
func (l *lease) call(ctx context.Context, attempt func(*api.WriteOptions) error) error {
	ctx, cancel := context.WithTimeout(ctx, l.ttl)
	defer cancel()
	for retries := l.maxRetries; ; retries-- {
		err := attempt(cmd.Write(ctx, l.variable.Namespace))
		refusal, answered := errors.AsType[api.UnexpectedResponseError](err)
		switch status := refusal.StatusCode(); {
		case status == http.StatusConflict:
			return errHeld
		case err == nil, retries == 0, answered && status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
			return err
		}
		select {
		case <-time.After(l.ttl / time.Duration(min(l.maxRetries, 100)+1)):
		case <-ctx.Done():
			return err
		}
	}
}
