package snapshot

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/drover-sched/drover/internal/msgpack"
)

// Header starts the state, which is a sequence of msgpack values:
//
//	header, { table name, { true, row }, false }, ""
//
// A row is one value or several, and none of them is a boolean.
type Header struct {
	Product string
	Format  int
}

// Product is the Product of every Header.
const Product = "drover"

// NomadStart is the first byte of a state in Nomad's format: an empty map.
const NomadStart = 0x80

// IsNomads reports whether the state is in Nomad's format, which package nomadstate reads.
func IsNomads(state *bufio.Reader) bool {
	first, err := state.Peek(1)
	return err == nil && first[0] == NomadStart
}

const (
	msgpackFalse  = 0xc2
	msgpackTrue   = 0xc3
	maxHeaderSize = 4 << 10
	maxValueSize  = 1 << 30
)

// ReadHeader reads the start of the state, and refuses what is not Drover's.
func ReadHeader(state *bufio.Reader) (Header, error) {
	var header Header
	if err := msgpack.Read(state, &header, maxHeaderSize); err != nil || header.Product != Product {
		return header, errors.New("the state is not in Drover's format")
	}
	return header, nil
}

// Table is how much of the state one table takes.
type Table struct {
	Name        string
	Rows, Bytes int
}

// Survey measures the state's tables. It decodes no row, and so reads any format.
func Survey(state io.Reader) ([]Table, error) {
	var taken Counter
	in := bufio.NewReader(io.TeeReader(state, &taken))
	offset := func() int { return int(taken) - in.Buffered() }
	if _, err := ReadHeader(in); err != nil {
		return nil, err
	}
	var tables []Table
	for {
		var table Table
		err := msgpack.Read(in, &table.Name, maxHeaderSize)
		if err == nil && table.Name == "" {
			return tables, nil
		}
		start := offset()
		if err == nil {
			table.Rows, err = skipRows(in)
		}
		if err != nil {
			return nil, fault(err)
		}
		table.Bytes = offset() - start - 1 // less the false that ends it
		tables = append(tables, table)
	}
}

func skipRows(in *bufio.Reader) (rows int, err error) {
	for {
		next, err := in.Peek(1)
		if err != nil {
			return 0, err
		}
		tag := next[0]
		if err := msgpack.Read(in, nil, maxValueSize); err != nil {
			return 0, fmt.Errorf("row %d: %w", rows, err)
		}
		switch tag {
		case msgpackTrue:
			rows++
		case msgpackFalse:
			return rows, nil
		}
	}
}

// Counter is a writer that only counts bytes.
type Counter int64

func (c *Counter) Write(p []byte) (int, error) {
	*c += Counter(len(p))
	return len(p), nil
}
