package msgpack

import (
	"errors"
	"fmt"
	"io"
)

// MaxStoredDepth bounds the nesting of what servers store, such as a driver's config. What
// cannot be decoded would stop every server, and again at each start. The bound
// leaves room for what snapshots and RPC put around a stored value.
const MaxStoredDepth = 400

// NestsWithin reports whether data, which Marshal made, has no value inside more than limit lists and maps.
// The encoder has no bound of its own, so it can write what no decoder will read.
func NestsWithin(data []byte, limit int) bool {
	for len(data) > 0 {
		size, err := Measure(data, limit)
		if err != nil {
			return false
		}
		data = data[size:]
	}
	return true
}

// Measure returns the size of the first value of data, which may hold values inside at most depth
// lists and maps. It returns io.ErrUnexpectedEOF if data holds only a part of it.
func Measure(data []byte, depth int) (int, error) {
	if depth < 0 {
		return 0, errors.New("a value is nested too deep")
	}
	size, values, err := open(data)
	for ; err == nil && values > 0; values-- {
		var n int
		if size < len(data) && data[size]&0xe0 == 0xa0 && depth > 0 { // half of all values are the names of fields
			n = 1 + int(data[size]&0x1f)
		} else {
			n, err = Measure(data[size:], depth-1)
		}
		if size += n; size > len(data) {
			return 0, io.ErrUnexpectedEOF
		}
	}
	return size, err
}

// open returns the size of the first value of data without the values inside it, and how many those are.
func open(data []byte) (size, values int, err error) {
	if len(data) == 0 {
		return 0, 0, io.ErrUnexpectedEOF
	}
	form, ok := formOf(data[0])
	if !ok {
		return 0, 0, fmt.Errorf("byte %#x does not start a msgpack value", data[0])
	}
	count := 0
	for size = 1; size <= form.countWidth && size < len(data); size++ {
		count = count<<8 | int(data[size])
	}
	count, size = count+form.count, 1+form.countWidth
	if form.valuesEach == 0 {
		size += count
	}
	if size > len(data) {
		return 0, 0, io.ErrUnexpectedEOF
	}
	return size, count * form.valuesEach, nil
}
