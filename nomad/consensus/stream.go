package consensus

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/raft"
)

// streamLayer is a raft.StreamLayer that shares the RPC port.
type streamLayer struct {
	addr     address
	dial     func(ctx context.Context, addr string) (net.Conn, error)
	incoming chan net.Conn
	open     context.Context
	close    context.CancelFunc
}

func newStreamLayer(addr string, dial func(context.Context, string) (net.Conn, error)) *streamLayer {
	l := &streamLayer{addr: address(addr), dial: dial, incoming: make(chan net.Conn)}
	l.open, l.close = context.WithCancel(context.Background())
	return l
}

// serve lends conn to Raft, until that closes it.
func (l *streamLayer) serve(ctx context.Context, conn net.Conn) {
	ctx, giveBack := context.WithCancel(ctx)
	defer giveBack()
	select {
	case l.incoming <- lentConn{Conn: conn, giveBack: giveBack}:
		<-ctx.Done()
	case <-ctx.Done():
	case <-l.open.Done():
	}
}

func (l *streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *streamLayer) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.open, timeout)
	defer cancel()
	conn, err := l.dial(ctx, string(to))
	if err != nil {
		return nil, err
	}
	// Closing the layer ends the calls that wait for a silent peer.
	forget := context.AfterFunc(l.open, func() { conn.Close() })
	return lentConn{Conn: conn, giveBack: func() { forget() }}, nil
}

func (l *streamLayer) Addr() net.Addr { return l.addr }

func (l *streamLayer) Close() error {
	l.close()
	return nil
}

// lentConn tells its owner when Raft has closed it.
type lentConn struct {
	net.Conn
	giveBack func()
}

// Read hides that this server closed the connection, which Raft would log as an error.
func (c lentConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, net.ErrClosed) {
		err = io.EOF
	}
	return n, err
}

func (c lentConn) Close() error {
	c.giveBack()
	return c.Conn.Close()
}

type address string

func (address) Network() string  { return "tcp" }
func (a address) String() string { return string(a) }
