package msgpack

import (
	"bufio"
	"errors"
	"io"
)

// NewScanner splits a long stream into its values, each with the lead bytes that come before it.
// It decodes nothing, and reads ahead. Depth is as for Measure, and limit bounds a value's size.
func NewScanner(r io.Reader, lead, depth, limit int) *bufio.Scanner {
	values := bufio.NewScanner(fullReader{r})
	values.Buffer(make([]byte, 256<<10), limit)
	values.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if len(data) == 0 {
			return 0, nil, nil
		}
		switch size, err := Measure(data[min(lead, len(data)):], depth); {
		case err == nil:
			return lead + size, data[:lead+size], nil
		case errors.Is(err, io.ErrUnexpectedEOF) && !atEOF:
			return 0, nil, nil
		default:
			return 0, nil, err
		}
	})
	return values
}

// fullReader fills each buffer, so that a large value is not measured anew for every few bytes that arrive.
type fullReader struct{ io.Reader }

func (r fullReader) Read(p []byte) (int, error) {
	n, err := io.ReadFull(r.Reader, p)
	if n > 0 && errors.Is(err, io.ErrUnexpectedEOF) {
		return n, nil // the next read meets the end, or the fault, again
	}
	return n, err
}
