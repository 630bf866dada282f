package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/op"
)

// headStart is how long an address has to itself before the next is tried beside it.
// Without that, a few addresses that swallow packets would use up the time in which a client must be back.
const headStart = 250 * time.Millisecond

// contact is the outcome of trying one address.
type contact struct {
	addr   string
	server Conn // nil after an error
	err    error
}

// reach returns the first of addrs to answer, or else the last failure, and the addresses that may still answer.
func (s *Session) reach(ctx context.Context, addrs []string) (found contact, rest []string) {
	ctx, giveUp := context.WithCancel(ctx)
	outcomes := make(chan contact)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer giveUp()

	for rest = slices.Clone(addrs); len(rest) > 0 && found.server == nil; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			addr := addrs[0]
			addrs, next = addrs[1:], time.After(headStart)
			attempts.Go(func() { s.try(ctx, addr, outcomes) })
		}
		select {
		case <-next:
		case found = <-outcomes:
			rest = slices.DeleteFunc(rest, func(addr string) bool { return addr == found.addr })
			if found.err != nil {
				s.servers.failed(found.addr)
			}
		case <-ctx.Done():
			return contact{err: ctx.Err()}, nil
		}
	}
	return found, rest
}

func (s *Session) try(ctx context.Context, addr string, outcomes chan<- contact) {
	server, err := s.dial(ctx, addr)
	select {
	case outcomes <- contact{addr: addr, server: server, err: err}:
	case <-ctx.Done():
		if err == nil {
			server.Close()
		}
	}
}

// dial also pings, since a balancer, or the kernel of a frozen server, accepts connections that lead nowhere.
func (s *Session) dial(ctx context.Context, addr string) (Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	server, err := s.config.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	_, err = op.Ping.Call(ctx, server, &op.QueryOptions{Envelope: op.Envelope{Region: s.config.Region}})
	if _, answered := errors.AsType[op.RemoteError](err); err != nil && !answered {
		server.Close()
		return nil, fmt.Errorf("no answer: %w", err)
	}
	return server, nil
}

// DialAgain opens another connection to the current server, for a call that must outlive the round.
func (s *Session) DialAgain(ctx context.Context) (Conn, error) {
	current, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	return s.config.Dial(ctx, current.addr)
}
