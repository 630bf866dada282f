package agent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/command/agent/config"
)

const (
	headerTimeout = 30 * time.Second
	idleTimeout   = 5 * time.Minute
	// httpGrace is how long answers that are on their way may delay a shutdown.
	httpGrace = time.Second
)

// httpPorts are the agent's HTTP listeners. They are opened before anything
// else starts, so a caller that comes early waits instead of being refused.
type httpPorts struct {
	listeners []net.Listener
	failed    chan error // has room for one error per listener
}

func listenHTTP(addrs []string) (*httpPorts, error) {
	p := &httpPorts{failed: make(chan error, len(addrs))}
	for _, addr := range addrs {
		ln, err := net.Listen("tcp", addr)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot open the HTTP port: %w", err), p.close())
		}
		p.listeners = append(p.listeners, ln)
	}
	return p, nil
}

func (p *httpPorts) close() error {
	for _, ln := range p.listeners {
		ln.Close() // fails only if serving has closed it already
	}
	return nil
}

// serve answers requests until stop is called, which ends blocking queries and streams.
func (p *httpPorts) serve(handler http.Handler, c *config.Config, currentTLS func() *tls.Config, logger hclog.Logger) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:           withHeaders(handler, c.HTTPAPIResponseHeaders),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	g := &gate{
		currentTLS: currentTLS, handshakeTimeout: c.Limits.HTTPSHandshakeTimeout.Value(),
		limit: *c.Limits.HTTPMaxConnsPerClient, logger: logger, open: map[string]int{},
	}
	var serving sync.WaitGroup
	for _, ln := range p.listeners {
		serving.Go(func() { p.failed <- fmt.Errorf("the HTTP port failed: %w", server.Serve(gatedListener{ln, g})) })
	}
	return func() error {
		cancel()
		grace, done := context.WithTimeout(context.Background(), httpGrace)
		defer done()
		_ = server.Shutdown(grace) // Close ends whatever is left
		err := server.Close()
		serving.Wait()
		return err
	}
}

// lateHandler stands for the HTTP API in the client, which must exist before it.
type lateHandler struct {
	handler http.Handler
	ready   chan struct{}
}

func newLateHandler() *lateHandler { return &lateHandler{ready: make(chan struct{})} }

func (l *lateHandler) set(handler http.Handler) {
	l.handler = handler
	close(l.ready)
}

func (l *lateHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case <-l.ready:
		l.handler.ServeHTTP(w, r)
	case <-r.Context().Done():
	}
}

func withHeaders(next http.Handler, headers map[string]string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		next.ServeHTTP(w, r)
	})
}

// gate applies the limits block and the TLS settings of the moment to new connections.
type gate struct {
	currentTLS       func() *tls.Config
	handshakeTimeout time.Duration // 0 for none
	limit            int           // connections per host; 0 for none
	logger           hclog.Logger

	mu   sync.Mutex
	open map[string]int // by host
}

func (g *gate) count(host string, change int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	open := g.open[host] + change
	if g.open[host] = open; open == 0 {
		delete(g.open, host)
	}
	return open
}

// admit returns the connection to serve, or nil after refusing it.
func (g *gate) admit(raw net.Conn) net.Conn {
	host, _, _ := net.SplitHostPort(raw.RemoteAddr().String())
	conn := &countedConn{Conn: raw, release: sync.OnceFunc(func() { g.count(host, -1) })}
	tlsConfig := g.currentTLS()
	if open := g.count(host, 1); g.limit > 0 && open > g.limit {
		g.logger.Warn("refused an HTTP connection: its host has too many", "peer", host, "limit", g.limit)
		if tlsConfig == nil { // an empty send buffer has room for this, so it does not block
			fmt.Fprintf(raw, "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\n\r\nYour address has more than %d connections.\n", g.limit)
		}
		conn.Close()
		return nil
	}
	if tlsConfig == nil {
		return conn
	}
	if g.handshakeTimeout > 0 {
		conn.handshakeBy = time.Now().Add(g.handshakeTimeout)
	}
	return tls.Server(conn, tlsConfig)
}

type gatedListener struct {
	net.Listener
	gate *gate
}

func (l gatedListener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if conn := l.gate.admit(raw); conn != nil {
			return conn, nil
		}
	}
}

type countedConn struct {
	net.Conn
	release     func()
	handshakeBy time.Time // zero for no limit
	firstLimit  sync.Once
}

// SetReadDeadline replaces the first deadline, which net/http sets for the TLS
// handshake and has no setting of its own for.
func (c *countedConn) SetReadDeadline(t time.Time) error {
	c.firstLimit.Do(func() {
		if !c.handshakeBy.IsZero() {
			t = c.handshakeBy
		}
	})
	return c.Conn.SetReadDeadline(t)
}

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
