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

	mu     sync.Mutex      // guards the rest
	epoch  context.Context // of the connections; it has ended while the link is cut
	cut    context.CancelFunc
	silent bool
	parent context.Context
}

// NewProxy starts a working link to target.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", loopback(FreePort(t)))
	must.NoError(t, err)
	p := &Proxy{Addr: listener.Addr().String(), parent: t.Context()}
	p.epoch, p.cut = context.WithCancel(p.parent)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.carry(conn, target) })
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

// Heal lets new connections through. It closes the old ones, which may have lost data.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.silent = false
	p.epoch, p.cut = context.WithCancel(p.parent)
}

func (p *Proxy) carry(near net.Conn, target string) {
	defer near.Close()
	p.mu.Lock()
	epoch := p.epoch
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
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(valve{p, epoch, to}, from) // an error is a hang-up like any other
		if p.passes(epoch) {
			hangUp()
		}
		<-ctx.Done()
	}
	var back sync.WaitGroup
	back.Go(func() { pump(near, far) })
	pump(far, near)
	back.Wait()
}

func (p *Proxy) passes(epoch context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.silent && epoch.Err() == nil
}

// valve is a writer that drops what the link does not pass.
type valve struct {
	proxy *Proxy
	epoch context.Context
	to    io.Writer
}

func (v valve) Write(data []byte) (int, error) {
	if !v.proxy.passes(v.epoch) {
		return len(data), nil
	}
	return v.to.Write(data)
}
