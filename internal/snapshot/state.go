package snapshot

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/drover-sched/drover/internal/model"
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

// Format is the form of the state in an archive.
type Format string

const (
	Drovers Format = Product
	Nomads  Format = "nomad" // which package nomadstate reads and writes
)

// ParseFormat reads the name of a format.
func ParseFormat(name string) (Format, error) {
	format := Format(strings.ToLower(strings.TrimSpace(name)))
	if format != Drovers && format != Nomads {
		return "", fmt.Errorf("the format must be %s or %s, not %q", Drovers, Nomads, name)
	}
	return format, nil
}

// NomadStart is the first byte of a state in Nomad's format: an empty map.
const NomadStart = 0x80

// Sniff tells a state's format by its start, and returns all of the state.
func Sniff(state io.Reader) (Format, io.Reader) {
	in := bufio.NewReader(state)
	if first, err := in.Peek(1); err == nil && first[0] == NomadStart {
		return Nomads, in
	}
	return Drovers, in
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

// Redact copies a state without the secret parts of its root keys. All other rows stay as they are, to the byte.
func Redact(w io.Writer, state io.Reader) error {
	in, out := bufio.NewReader(state), bufio.NewWriter(w)
	header, err := ReadHeader(in)
	if err != nil {
		return err
	}
	if err := msgpack.NewEncoder(out).Encode(header); err != nil {
		return err
	}
	values, table, inTable := msgpack.NewScanner(in, 0, msgpack.MaxDepth, maxValueSize), "", false
	for err == nil && values.Scan() {
		value := values.Bytes()
		switch {
		case !inTable:
			err, inTable = msgpack.Unmarshal(value, &table), true
		case value[0] == msgpackFalse:
			inTable = false
		case value[0] != msgpackTrue && table == "root_keys":
			value, err = RedactKey(value)
		}
		_, _ = out.Write(value) // out keeps its first error for Flush
	}
	if err := cmp.Or(err, values.Err()); err != nil {
		return fault(err)
	}
	return out.Flush()
}

// RedactKey takes the secret parts out of an encoded root key, which is the same in both formats.
func RedactKey(value []byte) ([]byte, error) {
	var key model.RootKey
	if err := msgpack.Unmarshal(value, &key); err != nil {
		return nil, err
	}
	return msgpack.Marshal(key.Redacted())
}

// Counter is a writer that only counts bytes.
type Counter int64

func (c *Counter) Write(p []byte) (int, error) {
	*c += Counter(len(p))
	return len(p), nil
}
