package alloc

import (
	"bytes"
	"errors"
	"io"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

const (
	defaultTailLines = 10
	firstTailWindow  = 16 << 10
	maxTailWindow    = 64 << 20
)

// source copies a log or a file to w, from offset bytes after its start or before its end.
// With follow it carries on as the source grows.
type source func(w io.Writer, origin string, offset int64, follow bool) error

// extent holds the flags that say which part of a source to print.
type extent struct {
	follow, tail bool
	lines, bytes *uint64
}

func (e *extent) declare(f *cmd.Flags) {
	f.BoolVar(&e.follow, "f", false, "Keep printing what is added.")
	f.BoolVar(&e.tail, "tail", false, "Start near the end: 10 lines before it, unless -n or -c is given.")
	f.OptionalUintVar(&e.lines, "n", "Start this many `lines` before the end.")
	f.OptionalUintVar(&e.bytes, "c", "Start this many `bytes` before the end.")
}

func (e extent) fromEnd() bool { return e.tail || e.lines != nil || e.bytes != nil }

func (e extent) print(w io.Writer, read source) error {
	switch {
	case !e.fromEnd():
		return read(w, api.OriginStart, 0, e.follow)
	case e.lines != nil && e.bytes != nil:
		return cmd.UsageError("Both -n and -c set")
	case e.bytes != nil:
		return read(w, api.OriginEnd, int64(min(*e.bytes, 1<<62)), e.follow)
	}
	lines := uint64(defaultTailLines)
	if e.lines != nil {
		lines = *e.lines
	}
	tail, err := readTail(read, lines)
	if err != nil {
		return err
	}
	if e.follow {
		return read(w, api.OriginEnd, int64(len(tail)), true)
	}
	_, err = w.Write(tail)
	return err
}

// readTail returns a source's last lines. Agents count only bytes, so it reads more until it has enough.
func readTail(read source, lines uint64) ([]byte, error) {
	for window := int64(firstTailWindow); window <= maxTailWindow; window *= 4 {
		var end bytes.Buffer
		if err := read(&end, api.OriginEnd, window, false); err != nil {
			return nil, err
		}
		if tail := lastLines(end.Bytes(), lines); len(tail) < end.Len() || int64(end.Len()) < window {
			return tail, nil
		}
	}
	return nil, errors.New("those lines take more than 64 MiB: use -c")
}

func lastLines(text []byte, lines uint64) []byte {
	start := len(text)
	for ; lines > 0 && start > 0; lines-- {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}

// copyFrames writes a stream's data until it ends.
func copyFrames(w io.Writer, frames <-chan *api.StreamFrame, errs <-chan error) error {
	return eachFrame(frames, errs, func(frame *api.StreamFrame) error {
		_, err := w.Write(frame.Data)
		return err
	})
}

func eachFrame(frames <-chan *api.StreamFrame, errs <-chan error, write func(*api.StreamFrame) error) error {
	var failure error
	// After a failure, the frames that came before it are still to be written.
	for failure == nil || len(frames) > 0 {
		select {
		case frame, open := <-frames:
			if !open && len(errs) == 0 {
				return ignoreEOF(failure)
			} else if !open {
				return ignoreEOF(<-errs)
			}
			if err := write(frame); err != nil {
				return err
			}
		case failure = <-errs:
		}
	}
	return ignoreEOF(failure)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
