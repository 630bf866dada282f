package nomadstate

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/snapshot"
)

// Write writes the state as Nomad reads it. Its length is the same each time.
func (s *State) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	encoder := msgpack.NewEncoder(out)
	if err := out.WriteByte(snapshot.NomadStart); err != nil {
		return err
	}
	for _, t := range recordTypes() {
		err := t.write(s, func(record any) error { return errors.Join(out.WriteByte(t.code), encoder.Encode(record)) })
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return out.Flush()
}

// Redact copies a state without the secret parts of its root keys. All other records stay as they are, to the byte.
func Redact(w io.Writer, state io.Reader) error {
	out := bufio.NewWriter(w)
	_ = out.WriteByte(snapshot.NomadStart) // out keeps its first error for Flush
	err := eachRecord(state, func(code byte, value []byte) (err error) {
		if code == rootKeyCode {
			if value, err = snapshot.RedactKey(value); err != nil {
				return err
			}
		}
		_ = out.WriteByte(code)
		_, _ = out.Write(value)
		return nil
	})
	return errors.Join(err, out.Flush())
}
