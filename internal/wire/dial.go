package wire

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/op"
)

// Dialer connects to servers. It resolves a name anew at each dial.
type Dialer struct {
	// TLS gives the configuration for the next dial. Either may be nil, for no TLS.
	TLS func() *tls.Config
	// Handler answers the calls that the server makes in return. If nil, they are refused.
	Handler op.Caller
	Logger  hclog.Logger
}

// Dial opens a session, which outlives ctx. It ends by itself when the server stops answering pings.
func (d Dialer) Dial(ctx context.Context, addr string) (*Session, error) {
	conn, err := d.connect(ctx, addr, protoYamux)
	if err != nil {
		return nil, err
	}
	to := callee{handler: d.Handler, logger: d.Logger, onClient: true}
	if to.handler == nil {
		to.handler = &op.Mux{}
	}
	if to.logger == nil {
		to.logger = hclog.NewNullLogger()
	}
	session, err := newSession(conn, true, to.logger)
	if err != nil {
		conn.Close()
		return nil, err
	}
	go session.serve(context.Background(), to) // Session.Close waits for it
	return session, nil
}

// DialRaft opens a connection for Raft's own protocol.
func (d Dialer) DialRaft(ctx context.Context, addr string) (net.Conn, error) {
	return d.connect(ctx, addr, protoRaft)
}

func (d Dialer) connect(ctx context.Context, addr string, p protocol) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	conn, err := d.secure(ctx, raw)
	if err == nil {
		err = writeProtocol(conn, p)
	}
	if err != nil {
		raw.Close()
		return nil, fmt.Errorf("%w: connecting to %s: %w", ErrNotSent, addr, err)
	}
	return conn, nil
}

func (d Dialer) secure(ctx context.Context, raw net.Conn) (net.Conn, error) {
	config := current(d.TLS)
	if config == nil {
		return raw, nil
	}
	if err := writeProtocol(raw, protoTLS); err != nil {
		return nil, err
	}
	conn := tls.Client(raw, config)
	return conn, conn.HandshakeContext(ctx)
}

func current(config func() *tls.Config) *tls.Config {
	if config == nil {
		return nil
	}
	return config()
}
