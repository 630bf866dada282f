// Package msgpack is the one binary encoding of Drover's types. RPC, the Raft
// log, snapshots and the client's state all use it, with Nomad's wire settings:
// a struct is a map keyed by Go field name, and json tags are ignored.
package msgpack

import (
	"bytes"
	"io"
	"reflect"
	"sync"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

var handle = newHandle()

func newHandle() *codec.MsgpackHandle {
	h := &codec.MsgpackHandle{}
	h.RawToString = true
	h.TimeNotBuiltin = true
	h.MapType = reflect.TypeFor[map[string]any]()
	h.TypeInfos = codec.NewTypeInfos([]string{"codec"})
	return h
}

// Encoder writes a sequence of values.
type Encoder struct{ w io.Writer }

// NewEncoder returns an Encoder that writes to w a value at a time: buffer w.
func NewEncoder(w io.Writer) *Encoder { return &Encoder{w} }

// Encode writes the next value.
func (e *Encoder) Encode(v any) error { return Write(e.w, v) }

// Decoder reads a sequence of values, and never reads ahead of one.
type Decoder = codec.Decoder

// NewDecoder returns a Decoder that reads from r in small pieces: buffer r.
// It trusts its input. Use Read on what comes from the network.
func NewDecoder(r io.Reader) *Decoder { return codec.NewDecoder(r, handle) }

// NewBytesDecoder is NewDecoder for data that is in memory.
func NewBytesDecoder(data []byte) *Decoder { return codec.NewDecoderBytes(data, handle) }

// scratch holds buffers to encode into, which spares most values the steps of growing one.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// maxScratch is the size above which a buffer is not kept.
const maxScratch = 1 << 20

// Marshal encodes the values one after another.
func Marshal(values ...any) (data []byte, err error) {
	err = encodeFor(values, func(encoded []byte) error {
		data = bytes.Clone(encoded)
		return nil
	})
	return data, err
}

// Write is Marshal to w, in one call. It writes nothing if a value cannot be encoded.
func Write(w io.Writer, values ...any) error {
	return encodeFor(values, func(encoded []byte) error {
		_, err := w.Write(encoded)
		return err
	})
}

// encodeFor lends the encoding of the values to use.
func encodeFor(values []any, use func([]byte) error) error {
	out := scratch.Get().(*[]byte)
	if err := MarshalInto(out, values...); err != nil {
		return err
	}
	if cap(*out) <= maxScratch {
		defer scratch.Put(out)
	}
	return use(*out)
}

// MarshalInto is Marshal over the content of a buffer, which it grows if it must.
func MarshalInto(out *[]byte, values ...any) error {
	o := &output{data: (*out)[:0]}
	for _, v := range values {
		o.value(reflect.ValueOf(v))
	}
	*out = o.data
	return o.err
}

// Unmarshal decodes the first value of data into the pointer v.
func Unmarshal(data []byte, v any) error {
	return NewBytesDecoder(data).Decode(v)
}
