package msgpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// MaxDepth bounds the nesting of a value, and so the decoder's recursion.
const MaxDepth = 500

// An element of a list can take one byte to send and a whole struct to hold, so
// elements count against a message's limit too, by these weights.
var itemWeight = [...]int{1: 128, 2: 16} // of a list's element and of a map's entry

// minWeightLimit keeps a small limit from refusing a handful of elements.
const minWeightLimit = 1 << 20

// ErrTooLarge is returned for a value over the limit given to Read.
var ErrTooLarge = errors.New("message is too large")

// Read decodes the next value of r into the pointer v, or skips it if v is nil.
// It first takes in the whole value, so that a length or a depth which the
// sender made up costs no more than the bytes really sent, and at most limit.
// It returns io.EOF only if r ends before the value starts.
func Read(r *bufio.Reader, v any, limit int) error {
	if _, err := r.Peek(1); err != nil {
		return err
	}
	s := scanner{r: r, limit: limit}
	err := s.value(0)
	if s.flush(); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil || v == nil {
		return err
	}
	if err := Unmarshal(s.data, v); err != nil {
		return &DecodeError{cause: err}
	}
	return nil
}

// DecodeError says that a well-formed value does not fit its Go type. The reader is at the next value.
type DecodeError struct{ cause error }

func (e *DecodeError) Error() string { return e.cause.Error() }

// scanner copies one value from r to data. It scans within r's buffer, and copies a buffer's worth at a time.
type scanner struct {
	r      *bufio.Reader
	limit  int
	data   []byte
	window []byte // what r has buffered, cut off at the limit
	at     int    // how much of that belongs to the value so far
	weight int
}

func (s *scanner) value(depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("message is nested more than %d deep", MaxDepth)
	}
	if s.at < len(s.window) && s.window[s.at]&0xe0 == 0xa0 { // half of all values are the names of fields
		if end := s.at + 1 + int(s.window[s.at]&0x1f); end <= len(s.window) {
			s.at = end
			return nil
		}
	}
	tag, err := s.number(1)
	if err != nil {
		return err
	}
	form, ok := formOf(byte(tag))
	if !ok {
		return fmt.Errorf("byte %#x does not start a msgpack value", tag)
	}
	count, err := s.number(form.countWidth)
	if err != nil {
		return err
	}
	count += form.count
	if form.valuesEach == 0 {
		return s.take(count)
	}
	if s.weight += count * itemWeight[form.valuesEach]; s.weight > max(s.limit, minWeightLimit) {
		return fmt.Errorf("%w: it has too many elements for the limit of %d bytes", ErrTooLarge, s.limit)
	}
	for range count * form.valuesEach {
		if err := s.value(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

// number takes a big-endian integer of that many bytes.
func (s *scanner) number(width int) (int, error) {
	n := 0
	for range width {
		if s.at == len(s.window) {
			if err := s.refill(1); err != nil {
				return 0, err
			}
		}
		n = n<<8 | int(s.window[s.at])
		s.at++
	}
	return n, nil
}

// take passes n bytes, growing data only as they arrive.
func (s *scanner) take(n int) error {
	for n > len(s.window)-s.at {
		n, s.at = n-(len(s.window)-s.at), len(s.window)
		if err := s.refill(n); err != nil {
			return err
		}
	}
	s.at += n
	return nil
}

// refill waits for more input, unless the needed bytes would pass the limit.
func (s *scanner) refill(needed int) error {
	if s.flush(); len(s.data)+needed > s.limit {
		return s.tooLarge()
	}
	_, err := s.r.Peek(1)
	s.window, _ = s.r.Peek(min(s.r.Buffered(), s.limit-len(s.data))) // what is buffered is there
	return err
}

// flush moves what has been scanned from r to data.
func (s *scanner) flush() {
	if len(s.data)+s.at > cap(s.data) { // append would grow a large value in too many steps
		s.data = append(make([]byte, 0, min(2*len(s.data)+s.at, s.limit)), s.data...)
	}
	s.data = append(s.data, s.window[:s.at]...)
	_, _ = s.r.Discard(s.at) // it is buffered
	s.window, s.at = nil, 0
}

func (s *scanner) tooLarge() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, s.limit)
}

// form says what follows a value's first byte: count items, plus the number in
// the next countWidth bytes. An item is a byte, or valuesEach whole values.
type form struct {
	count, countWidth, valuesEach int
}

func formOf(tag byte) (form, bool) {
	switch {
	case tag <= 0x7f || tag >= 0xe0 || tag == 0xc0 || tag == 0xc2 || tag == 0xc3: // small integer, nil, bool
		return form{}, true
	case tag <= 0x8f: // short map
		return form{count: int(tag & 0x0f), valuesEach: 2}, true
	case tag <= 0x9f: // short array
		return form{count: int(tag & 0x0f), valuesEach: 1}, true
	case tag <= 0xbf: // short string
		return form{count: int(tag & 0x1f)}, true
	case tag == 0xc1: // unassigned
		return form{}, false
	case tag <= 0xc6: // bytes
		return form{countWidth: 1 << (tag - 0xc4)}, true
	case tag <= 0xc9: // extension
		return form{count: 1, countWidth: 1 << (tag - 0xc7)}, true
	case tag <= 0xd3: // float, integer
		return form{count: 1 << (tag & 3)}, true
	case tag <= 0xd8: // extension of fixed size
		return form{count: 1 + 1<<(tag-0xd4)}, true
	case tag <= 0xdb: // string
		return form{countWidth: 1 << (tag - 0xd9)}, true
	case tag <= 0xdd: // array
		return form{countWidth: 2 << (tag - 0xdc), valuesEach: 1}, true
	}
	return form{countWidth: 2 << (tag - 0xde), valuesEach: 2}, true // map
}
