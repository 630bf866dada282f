package msgpack

import (
	"encoding/binary"
	"errors"
)

// KeepFields appends to dst the struct that data encodes, with only the fields that keep
// accepts. It decodes nothing, and so costs far less than a decoder that skips the others.
func KeepFields(dst, data []byte, keep func(name, value []byte) bool) ([]byte, error) {
	size, values, err := open(data)
	if err != nil {
		return nil, err
	}
	if form, _ := formOf(data[0]); form.valuesEach != 2 {
		return nil, errors.New("a value is not a map")
	}
	const longMap = 0xdf
	dst, data = append(dst, longMap, 0, 0, 0, 0), data[size:]
	countAt, kept := len(dst)-4, uint32(0)
	for range values / 2 {
		nameEnd, err := Measure(data, 0)
		if err != nil {
			return nil, err
		}
		size, err := Measure(data[nameEnd:], MaxDepth)
		if err != nil {
			return nil, err
		}
		form, _ := formOf(data[0])
		if keep(data[1+form.countWidth:nameEnd], data[nameEnd:nameEnd+size]) {
			dst, kept = append(dst, data[:nameEnd+size]...), kept+1
		}
		data = data[nameEnd+size:]
	}
	binary.BigEndian.PutUint32(dst[countAt:], kept)
	return dst, nil
}
