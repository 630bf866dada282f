package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/op"
)

// acceptPause is the rest after a failed accept, which most often means that descriptors ran out.
const acceptPause = 100 * time.Millisecond

// Listener serves a server's RPC port.
type Listener struct {
	Handler op.Caller
	// Raft takes over a connection that speaks Raft, and returns when it is done with it.
	Raft func(ctx context.Context, conn net.Conn)

	// TLS gives the configuration for the next connection. Either may be nil, for no TLS.
	TLS func() *tls.Config
	// AllowPlain, if set, says whether a connection may skip TLS although it is configured.
	AllowPlain func() bool

	HandshakeTimeout time.Duration // 0 for none
	MaxConnsPerHost  int           // 0 for no limit
	Logger           hclog.Logger

	mu    sync.Mutex // guards conns
	conns map[string]int
}

// Serve accepts connections until ctx ends. Then it closes ln and them, and waits for their handlers.
func (l *Listener) Serve(ctx context.Context, ln net.Listener) {
	l.conns = map[string]int{}
	context.AfterFunc(ctx, func() { ln.Close() })
	var conns sync.WaitGroup
	defer conns.Wait()
	for {
		conn, err := ln.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			l.Logger.Warn("cannot accept an RPC connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		conns.Go(func() { l.serveConn(ctx, conn) })
	}
}

func (l *Listener) serveConn(ctx context.Context, raw net.Conn) {
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { raw.Close() })()

	host, _, _ := net.SplitHostPort(raw.RemoteAddr().String())
	defer l.count(host, -1)
	if open := l.count(host, 1); l.MaxConnsPerHost > 0 && open > l.MaxConnsPerHost {
		l.Logger.Warn("refused an RPC connection: its host has too many", "peer", host, "limit", l.MaxConnsPerHost)
		return
	}
	conn, p, err := l.negotiate(raw)
	if err != nil {
		return
	}

	peer := Peer{Addr: raw.RemoteAddr()}
	if secured, ok := conn.(*tls.Conn); ok {
		if chain := secured.ConnectionState().PeerCertificates; len(chain) > 0 {
			peer.Certificate = chain[0]
		}
	}
	to := callee{handler: l.Handler, logger: l.Logger}
	switch {
	case p == protoRaft && l.Raft != nil:
		l.Raft(withPeer(ctx, peer), conn)
	case p == protoYamux:
		if peer.Session, err = newSession(conn, false, l.Logger); err == nil {
			peer.Session.serve(withPeer(ctx, peer), to)
		}
	default:
		to.serve(withPeer(ctx, peer), p, conn)
	}
}

func (l *Listener) count(host string, change int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	open := l.conns[host] + change
	if l.conns[host] = open; open == 0 {
		delete(l.conns, host)
	}
	return open
}

// negotiate reads the protocol byte, inside TLS if that is configured.
func (l *Listener) negotiate(raw net.Conn) (net.Conn, protocol, error) {
	p, err := readProtocol(raw, l.HandshakeTimeout)
	if err != nil {
		return nil, 0, err // a health check's connect and close is not worth a line
	}
	conn, config := raw, current(l.TLS)
	switch {
	case p == protoTLS && config == nil:
		err = errors.New("it asks for TLS, which is off here")
	case p == protoTLS:
		conn = tls.Server(raw, config)
		p, err = readProtocol(conn, l.HandshakeTimeout)
	case config != nil && (l.AllowPlain == nil || !l.AllowPlain()):
		err = errors.New("it does not use TLS, which is required here")
	}
	if err != nil {
		l.Logger.Warn("refused an RPC connection", "peer", raw.RemoteAddr(), "error", err)
	}
	return conn, p, err
}
