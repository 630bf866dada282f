package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// RestoreIndex returns the index at which a snapshot was last restored, or 0. Restored rows keep their own, lower indexes.
func (r *Reader) RestoreIndex() uint64 { return r.watermark().Restored }

// AnnouncedRestore returns the index of a restore that was announced and has not reached this state, or 0.
func (r *Reader) AnnouncedRestore() uint64 { return r.watermark().Announced }

// AnnounceRestore precedes a restore at Index. It tells a later leader that some server may hold a state which the log does not explain.
type AnnounceRestore struct {
	Index uint64
}

func (c AnnounceRestore) apply(tx *Txn) (Done, error) {
	next := *tx.watermark()
	next.Announced = c.Index
	watermarkTable.put(tx, &next)
	return Done{}, nil
}

// MarkRestored appends to a saved state the RestoreIndex that it is to have, and returns the new size.
// Being part of the snapshot, the mark reaches every server in the same step as the state.
func MarkRestored(saved io.ReaderAt, size int64, index uint64) (io.Reader, int64) {
	mark := binary.BigEndian.AppendUint64(nil, index)
	return io.MultiReader(io.NewSectionReader(saved, 0, size), bytes.NewReader(mark)), size + int64(len(mark))
}

// loadRestoreMark also ends any announcement that was saved.
func (tx *Txn) loadRestoreMark(rest io.Reader) error {
	var index uint64
	if err := binary.Read(rest, binary.BigEndian, &index); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	watermarkTable.put(tx, &watermark{Index: index, Tables: tx.watermark().Tables, Restored: index})
	return nil
}
