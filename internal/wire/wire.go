// Package wire carries operations over TCP in Nomad's RPC protocol.
//
// The dialer's first byte picks a protocol. A long-lived connection is a
// Session: it is multiplexed with yamux, and either end opens streams on it,
// each of which again starts with a protocol byte. Servers never dial clients.
package wire

import (
	"bufio"
	"context"
	"crypto/x509"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/drover-sched/drover/internal/msgpack"
)

// protocol is the first byte of a connection or of a stream.
type protocol byte

const (
	protoUnary  protocol = 0x01 // calls, one after another
	protoRaft   protocol = 0x02
	protoTLS    protocol = 0x04 // a handshake, then another protocol byte
	protoStream protocol = 0x05 // one streaming call
	protoYamux  protocol = 0x06
)

const (
	// contactTimeout bounds a dial, a ping and the wait for a protocol byte.
	contactTimeout = 5 * time.Second
	// transferTimeout bounds the sending of one request or reply, once it has begun.
	transferTimeout = time.Minute
	// maxReplySize is far above op.MaxRequestSize, since a list has no other bound.
	maxReplySize = 1 << 30
	// maxHeaderSize bounds the values that come before a request.
	maxHeaderSize = 4 << 10
	// maxPiece bounds one write.
	maxPiece = 16 << 10
)

// callHeader comes before a unary request.
type callHeader struct {
	ServiceMethod string
	Seq           uint64
}

// replyHeader comes before a unary reply.
type replyHeader struct {
	ServiceMethod string
	Seq           uint64
	Error         string
}

// streamHeader starts a streaming call, and streamAck answers it.
type (
	streamHeader struct{ Method string }
	streamAck    struct{ Error string }
)

// Peer is the other end of the connection on which a call arrived.
type Peer struct {
	Addr net.Addr
	// Certificate is the one that the peer was verified by. It is nil without TLS.
	Certificate *x509.Certificate
	// Session leads back to the peer. It is nil on a bare connection.
	Session *Session
}

type peerKey struct{}

// PeerFrom returns the peer of the call that ctx belongs to, unless the call was made within this process.
func PeerFrom(ctx context.Context) (Peer, bool) {
	peer, ok := ctx.Value(peerKey{}).(Peer)
	return peer, ok
}

func withPeer(ctx context.Context, peer Peer) context.Context {
	return context.WithValue(ctx, peerKey{}, peer)
}

// channel is a connection or a stream that carries msgpack values.
type channel struct {
	net.Conn
	in *bufio.Reader
}

func newChannel(conn net.Conn) *channel {
	return &channel{Conn: conn, in: bufio.NewReader(conn)}
}

func (c *channel) Read(p []byte) (int, error) { return c.in.Read(p) }

// Close also ends reads in progress, which a yamux stream would leave waiting for the peer.
func (c *channel) Close() error {
	_ = c.SetReadDeadline(time.Unix(1, 0)) // fails only if it is closed already
	return c.Conn.Close()
}

// finish ends the answer to a caller that may still be sending; go on reading until that fails.
// Closing a bare connection with data unread would reset it, and the answer could be lost.
func (c *channel) finish() {
	if bare, ok := c.Conn.(interface{ CloseWrite() error }); ok && bare.CloseWrite() == nil {
		_ = c.SetReadDeadline(time.Now().Add(contactTimeout)) // fails only if it is closed already
		return
	}
	c.Close()
}

// Write sends p in pieces. yamux keeps, for as long as a session lives, buffers as large as its largest frame.
func (c *channel) Write(p []byte) (written int, _ error) {
	for piece := range slices.Chunk(p, maxPiece) {
		n, err := c.Conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// shrink frees a stream's buffer, which would stay as large as its largest request.
func (c *channel) shrink() {
	if stream, ok := c.Conn.(*yamux.Stream); ok {
		stream.Shrink()
	}
}

// send writes the values, or nothing if one cannot be encoded.
func (c *channel) send(values ...any) error { return msgpack.Write(c, values...) }

// readProtocol waits for a connection's or a stream's first byte.
func readProtocol(conn net.Conn, timeout time.Duration) (protocol, error) {
	if timeout > 0 {
		if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
			return 0, err
		}
	}
	var first [1]byte
	if _, err := conn.Read(first[:]); err != nil {
		return 0, err
	}
	return protocol(first[0]), conn.SetDeadline(time.Time{})
}

func writeProtocol(conn net.Conn, p protocol) error {
	_, err := conn.Write([]byte{byte(p)})
	return err
}
