package msgpack

import (
	"bufio"
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"
)

func reader(data []byte) *bufio.Reader { return bufio.NewReader(bytes.NewReader(data)) }

func TestReadTakesExactlyOneValue(t *testing.T) {
	type message struct {
		Text    string
		Numbers []int64
		Floats  map[string]float64
	}
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.Make[message]().Draw(t, "message")
		data, err := Marshal(sent, "next")
		must.NoError(t, err)
		var got message
		var next string
		r := bufio.NewReaderSize(iotest.HalfReader(bytes.NewReader(data)), rapid.IntRange(16, 200).Draw(t, "buffer"))
		must.NoError(t, Read(r, &got, len(data)))
		must.NoError(t, Read(r, &next, len(data)))
		must.Eq(t, sent, got)
		must.Eq(t, "next", next)
		must.ErrorIs(t, Read(r, nil, len(data)), io.EOF)
	})
}

func TestReadRefusesBadInput(t *testing.T) {
	for want, data := range map[string][]byte{
		"too large":         {0xdb, 0xff, 0xff, 0xff, 0xff},
		"too many elements": {0xdc, 0xff, 0xff},
		"unexpected EOF":    {0x92, 0x01},
		"does not start":    {0xc1},
		"nested":            bytes.Repeat([]byte{0x91}, MaxDepth+2),
	} {
		must.ErrorContains(t, Read(reader(data), nil, 1024), want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte{0x81, 0xa1, 'k', 0x92, 0x01, 0xc0})
	f.Add([]byte{0xdd, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 256
		r := reader(data)
		err := Read(r, new(any), limit)
		rest, _ := io.ReadAll(r)
		taken := len(data) - len(rest)
		must.LessEq(t, limit, taken)
		if err == nil {
			must.Error(t, Read(reader(data[:taken-1]), nil, limit))
		}
	})
}
