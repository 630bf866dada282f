package allocfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"time"

	"github.com/drover-sched/drover/internal/op"
)

const (
	frameBytes = 64 << 10
	heartbeat  = time.Second
	// A file that is followed is looked at less often the longer it is quiet.
	// Unlike inotify, that has no limit per user and works on any file system.
	minPause = 10 * time.Millisecond
	maxPause = 200 * time.Millisecond
)

// sender turns pieces of files into a stream's payloads.
type sender struct {
	send      func([]byte) error
	plain     bool
	remaining int64 // how many more bytes the caller wants
	buffer    []byte
	lastSent  time.Time
	pause     time.Duration
}

func newSender(send func([]byte) error, plain bool, limit int64) *sender {
	return &sender{
		send: send, plain: plain, remaining: cmp.Or(max(limit, 0), math.MaxInt64),
		buffer: make([]byte, frameBytes), lastSent: time.Now(),
	}
}

func (s *sender) frame(frame op.StreamFrame) error {
	s.lastSent = time.Now()
	if s.plain {
		if len(frame.Data) == 0 {
			return nil
		}
		return s.send(frame.Data)
	}
	payload, err := json.Marshal(frame)
	if err != nil {
		return err
	}
	return s.send(payload)
}

// idle waits before the next look at a file that had nothing new.
func (s *sender) idle(ctx context.Context) error {
	s.pause = min(max(2*s.pause, minPause), maxPause)
	select {
	case <-time.After(s.pause):
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Since(s.lastSent) < heartbeat {
		return nil
	}
	return s.frame(op.StreamFrame{})
}

// cursor is a position in an open file.
type cursor struct {
	file   *os.File
	name   string // for frames
	offset int64
}

// catchUp sends what the file holds now beyond the cursor, and starts it over if it has shrunk.
func (s *sender) catchUp(c *cursor) error {
	info, err := c.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < c.offset {
		c.offset = 0
		if err := s.frame(op.StreamFrame{File: c.name, FileEvent: op.FileTruncated}); err != nil {
			return err
		}
	}
	for c.offset < info.Size() && s.remaining > 0 {
		n, err := c.file.ReadAt(s.buffer[:min(frameBytes, s.remaining)], c.offset)
		if n == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if n == 0 {
			return err
		}
		c.offset, s.remaining, s.pause = c.offset+int64(n), s.remaining-int64(n), 0
		if err := s.frame(op.StreamFrame{Data: s.buffer[:n], File: c.name, Offset: c.offset}); err != nil {
			return err
		}
	}
	return nil
}

// position says where in size bytes a stream begins.
func position(origin op.Origin, offset, size int64) (int64, error) {
	offset = min(max(offset, 0), size)
	switch origin {
	case op.OriginStart, "":
		return offset, nil
	case op.OriginEnd:
		return size - offset, nil
	}
	return 0, op.BadRequest("origin must be start or end")
}

func (lookup Lookup) streamFile(ctx context.Context, req *op.FileStreamRequest, send func([]byte) error) error {
	at, err := lookup.locate(req.AllocID, req.Path)
	if err != nil {
		return err
	}
	file, err := at.read()
	if err != nil {
		return err
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	c := &cursor{file: file, name: req.Path}
	if c.offset, err = position(req.Origin, req.Offset, opened.Size()); err != nil {
		return err
	}
	for s := newSender(send, req.PlainText, req.Limit); ; {
		current, statErr := at.stat()
		if err := s.catchUp(c); err != nil || !req.Follow || s.remaining == 0 {
			return err
		}
		if statErr != nil || !os.SameFile(opened, current) {
			return s.frame(op.StreamFrame{File: c.name, FileEvent: op.FileDeleted, Offset: c.offset})
		}
		if err := s.idle(ctx); err != nil {
			return err
		}
	}
}
