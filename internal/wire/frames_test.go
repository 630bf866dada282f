package wire

import (
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/hashicorp/yamux"
	"github.com/shoenig/test/must"
)

// recorded keeps what each write to a connection held.
type recorded struct {
	net.Conn
	mu     sync.Mutex
	writes [][]byte
}

func (r *recorded) Write(p []byte) (int, error) {
	r.mu.Lock()
	r.writes = append(r.writes, append([]byte(nil), p...))
	r.mu.Unlock()
	return r.Conn.Write(p)
}

func TestEachFrameLeavesInOneWrite(t *testing.T) {
	near, far := net.Pipe()
	wire := &recorded{Conn: near}
	client, err := yamux.Client(&wholeFrames{Conn: wire}, nil)
	must.NoError(t, err)
	server, err := yamux.Server(far, nil)
	must.NoError(t, err)
	defer server.Close()

	out, err := client.Open()
	must.NoError(t, err)
	in, err := server.Accept()
	must.NoError(t, err)
	likeAHeader := []byte{0, dataFrame, 0, 0, 0, 0, 0, 1, 0, 0, 0, 9}
	for _, body := range [][]byte{{1}, likeAHeader, likeAHeader, make([]byte, 100_000)} {
		_, err := out.Write(body)
		must.NoError(t, err)
		got := make([]byte, len(body))
		_, err = io.ReadFull(in, got)
		must.NoError(t, err)
		must.Eq(t, body, got)
		_, err = client.Ping() // its length is a number, and no body follows
		must.NoError(t, err)
	}
	must.NoError(t, client.Close())

	bodies := 0
	for _, frame := range wire.writes {
		size := frameHeaderSize
		if frame[frameTypeAt] == dataFrame {
			size, bodies = size+int(binary.BigEndian.Uint32(frame[frameLengthAt:])), bodies+1
		}
		must.Len(t, size, frame)
	}
	must.Eq(t, 4, bodies)
}
