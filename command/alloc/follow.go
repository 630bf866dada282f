package alloc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
)

const (
	// followPatience is how long an agent may be away before a log is given up.
	followPatience = 30 * time.Second
	minFollowPause = 20 * time.Millisecond
	maxFollowPause = time.Second
)

var errCutShort = errors.New("the stream ended while the task was running")

// follower follows a log until its task is dead, across restarts of the agents on the way.
type follower struct {
	// open starts a stream. Its frames are nil if that failed.
	open func(origin string, offset int64) (<-chan *api.StreamFrame, <-chan error)
	// dead is asked because a stream that breaks behind a server looks like one that has ended.
	dead func() bool
	out  io.Writer

	printed  logPosition
	skipping bool // a new stream has not yet passed printed
	writeErr error
}

// logPosition is an offset in one of a log's numbered files.
type logPosition struct {
	file   int
	offset int64
}

func (f *follower) follow(ctx context.Context, origin string, offset int64) error {
	frames, errs := f.open(origin, offset)
	if frames == nil {
		return <-errs
	}
	for pause, giveUp := minFollowPause, time.Now().Add(followPatience); ; pause = min(2*pause, maxFollowPause) {
		began := time.Now()
		err := eachFrame(frames, errs, f.print)
		if frames != nil && time.Since(began) > maxFollowPause {
			pause, giveUp = minFollowPause, time.Now().Add(followPatience)
		}
		select {
		case <-time.After(pause): // the servers hear of a task's death a moment later
		case <-ctx.Done():
			return err
		}
		if f.writeErr != nil || frames != nil && err == nil && f.dead() {
			return err
		} else if time.Now().After(giveUp) {
			return cmp.Or(err, errCutShort)
		}
		// An offset counts from the oldest file that is left, so only the start is sure to miss nothing.
		if f.printed != (logPosition{}) {
			origin, offset, f.skipping = api.OriginStart, 0, true
		}
		frames, errs = f.open(origin, offset)
	}
}

func (f *follower) print(frame *api.StreamFrame) error {
	if len(frame.Data) == 0 {
		return nil
	}
	file, _ := strconv.Atoi(strings.TrimPrefix(path.Ext(frame.File), "."))
	data, end := frame.Data, logPosition{file, frame.Offset}
	if f.skipping {
		if cmp.Or(cmp.Compare(end.file, f.printed.file), cmp.Compare(end.offset, f.printed.offset)) <= 0 {
			return nil
		}
		if end.file == f.printed.file {
			data = data[max(int64(len(data))-(end.offset-f.printed.offset), 0):]
		}
	}
	f.printed, f.skipping = end, false
	_, f.writeErr = f.out.Write(data)
	return f.writeErr
}
