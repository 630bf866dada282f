package msgpack

import (
	"encoding/binary"
	"math"
)

// These append single values in the forms that Nomad's codec picks.

const (
	tagNil     = 0xc0
	tagFalse   = 0xc2
	tagTrue    = 0xc3
	tagFloat64 = 0xcb
	tagUint8   = 0xcc // then 16, 32 and 64 bits
	tagInt8    = 0xd0 // likewise
)

// container is a kind of value that starts with its length.
type container struct {
	short      byte // the tag that holds a length below shortLimit
	shortLimit int
	long       byte // the tag before a length of 16 bits, and one less than that before 32
}

var (
	text    = container{0xa0, 32, 0xda} // bytes too
	list    = container{0x90, 16, 0xdc}
	mapping = container{0x80, 16, 0xde}
)

func (c container) open(out []byte, length int) []byte {
	switch {
	case length < c.shortLimit:
		return append(out, c.short|byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, c.long), uint16(length))
	}
	return binary.BigEndian.AppendUint32(append(out, c.long+1), uint32(length))
}

func appendText[T string | []byte](out []byte, s T) []byte {
	return append(text.open(out, len(s)), s...)
}

func appendBool(out []byte, b bool) []byte {
	if b {
		return append(out, tagTrue)
	}
	return append(out, tagFalse)
}

func appendFloat(out []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(out, tagFloat64), math.Float64bits(f))
}

func appendInt(out []byte, n int64) []byte {
	switch {
	case n >= -32 && n <= math.MaxInt8:
		return append(out, byte(n))
	case n == int64(int8(n)):
		return append(out, tagInt8, byte(n))
	case n == int64(int16(n)):
		return binary.BigEndian.AppendUint16(append(out, tagInt8+1), uint16(n))
	case n == int64(int32(n)):
		return binary.BigEndian.AppendUint32(append(out, tagInt8+2), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, tagInt8+3), uint64(n))
}

func appendUint(out []byte, n uint64) []byte {
	switch {
	case n <= math.MaxInt8:
		return append(out, byte(n))
	case n <= math.MaxUint8:
		return append(out, tagUint8, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, tagUint8+1), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, tagUint8+2), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, tagUint8+3), n)
}
