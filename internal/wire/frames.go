package wire

import (
	"encoding/binary"
	"net"
	"sync"
)

// A yamux frame starts with a header of version, type, flags, stream and length. Only a data frame has a body.
const (
	frameHeaderSize = 12
	frameTypeAt     = 1
	frameLengthAt   = 8
	dataFrame       = 0
)

// wholeFrames is the connection under a session. yamux writes a frame's header and its body apart, which
// would cost each end twice the system calls, packets and wake-ups, so this holds the one back for the other.
// yamux writes from a single goroutine.
type wholeFrames struct {
	net.Conn
	header  [frameHeaderSize]byte
	holding bool
}

// frameBuffers are shared, since a server has thousands of sessions.
var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *wholeFrames) Write(p []byte) (int, error) {
	if c.holding {
		c.holding = false
		frame := frameBuffers.Get().(*[]byte)
		defer frameBuffers.Put(frame)
		*frame = append(append((*frame)[:0], c.header[:]...), p...)
		n, err := c.Conn.Write(*frame)
		return max(n-frameHeaderSize, 0), err
	}
	if len(p) == frameHeaderSize && p[frameTypeAt] == dataFrame && binary.BigEndian.Uint32(p[frameLengthAt:]) > 0 {
		c.holding = true
		return copy(c.header[:], p), nil
	}
	return c.Conn.Write(p)
}
