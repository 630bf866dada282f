package wire

import (
	"context"
	"fmt"
	"net"
	"sync"

	"golang.org/x/sync/singleflight"
)

// Pool keeps one session to each server that it is asked for.
type Pool struct {
	dialer Dialer
	dials  singleflight.Group

	mu       sync.Mutex // guards sessions, which is nil once closed
	sessions map[string]*Session
}

// NewPool returns an empty pool.
func NewPool(dialer Dialer) *Pool {
	return &Pool{dialer: dialer, sessions: map[string]*Session{}}
}

// Get returns a live session to addr, dialling if there is none.
func (p *Pool) Get(ctx context.Context, addr string) (*Session, error) {
	if session, ok := p.live(addr); ok {
		return session, nil
	}
	// Other callers share the dial, so it must not end with this one's context.
	dial := p.dials.DoChan(addr, func() (any, error) { return p.dial(context.WithoutCancel(ctx), addr) })
	select {
	case result := <-dial:
		return result.Val.(*Session), result.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", ErrNotSent, context.Cause(ctx))
	}
}

func (p *Pool) live(addr string) (*Session, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	session, ok := p.sessions[addr]
	return session, ok && !session.mux.IsClosed()
}

func (p *Pool) dial(ctx context.Context, addr string) (*Session, error) {
	if session, ok := p.live(addr); ok {
		return session, nil
	}
	session, err := p.dialer.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions == nil {
		session.Close()
		return nil, fmt.Errorf("%w: %w", ErrNotSent, net.ErrClosed)
	}
	p.sessions[addr] = session
	return session, nil
}

// Close ends every session, and refuses new ones.
func (p *Pool) Close() {
	p.mu.Lock()
	sessions := p.sessions
	p.sessions = nil
	p.mu.Unlock()
	for _, session := range sessions {
		session.Close()
	}
}
