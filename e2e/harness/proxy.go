package harness

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/shoenig/test/must"
)

// Proxy is a TCP link that a test can break.
type Proxy struct {
	Addr string // to dial in place of the target

	mu            sync.Mutex      // guards the rest
	epoch         context.Context // of the connections; it has ended while the link is cut
	cut           context.CancelFunc
	silent        bool
	target        string
	opened, muted int // connections so far, and how many of the first are silent
	parent        context.Context
}

// NewProxy starts a working link to target.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(FreePort(t)))
	must.NoError(t, err)
	p := &Proxy{Addr: listener.Addr().String(), target: target, parent: t.Context()}
	p.epoch, p.cut = context.WithCancel(p.parent)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.carry(conn) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return p
}

// Cut closes every connection, and each new one, until Heal.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Silence drops all data and closes nothing, until Heal.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = true
}

// SilenceOpen is Silence for the connections that are open, for good. New ones work.
func (p *Proxy) SilenceOpen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.muted = p.opened
}

// Retarget leads new connections elsewhere.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Heal lets new connections through. It closes the old ones, which may have lost data.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.silent = false
	p.epoch, p.cut = context.WithCancel(p.parent)
}

func (p *Proxy) carry(near net.Conn) {
	defer near.Close()
	p.mu.Lock()
	p.opened++
	epoch, target, number := p.epoch, p.target, p.opened
	p.mu.Unlock()
	far, err := new(net.Dialer).DialContext(epoch, "tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	ctx, hangUp := context.WithCancel(epoch)
	defer hangUp()
	context.AfterFunc(ctx, func() {
		near.Close()
		far.Close()
	})
	passes := func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return !p.silent && number > p.muted && epoch.Err() == nil
	}
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(valve{passes, to}, from) // an error is a hang-up like any other
		if passes() {
			hangUp()
		}
		<-ctx.Done()
	}
	var back sync.WaitGroup
	back.Go(func() { pump(near, far) })
	pump(far, near)
	back.Wait()
}

// valve is a writer that drops what the link does not pass.
type valve struct {
	passes func() bool
	to     io.Writer
}

func (v valve) Write(data []byte) (int, error) {
	if !v.passes() {
		return len(data), nil
	}
	return v.to.Write(data)
}
