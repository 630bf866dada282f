package docker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"github.com/containerd/errdefs"
	"github.com/hashicorp/go-hclog"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/logrotate"
	"github.com/drover-sched/drover/internal/pause"
)

// maxSkew bounds how much later than a message of one stream the engine may store an older one of the other.
const maxSkew = time.Minute

// collector copies a container's output from the engine's log to the task's files, each byte once.
type collector struct {
	engine    *client.Client
	container string
	terminal  bool
	logger    hclog.Logger
	// stdout and stderr are nil if the output is not wanted.
	stdout, stderr *stream
}

func (d *Driver) newCollector(id driver.RunID, rec record, c container.InspectResponse) *collector {
	logs := &collector{engine: d.engine, container: c.ID, terminal: c.Config.Tty, logger: d.logger.With("container", rec.Container)}
	open := func(which allocdir.Stream) *stream {
		return openStream(allocdir.Log{Task: rec.Task, Stream: which}, rec.Logs, d.records.file(id, string(which)), logs.logger)
	}
	if !rec.Logs.Disabled {
		logs.stdout, logs.stderr = open(allocdir.Stdout), open(allocdir.Stderr)
	}
	return logs
}

// follow copies output as it comes, until ctx ends.
func (c *collector) follow(ctx context.Context) {
	for c.stdout != nil {
		err := c.copy(ctx, true)
		if errdefs.IsNotImplemented(err) {
			c.logger.Warn("the container's log driver cannot be read, so the task's log files stay empty")
			return
		}
		if !pause.For(ctx, retryPause) {
			return
		}
	}
}

// drain copies the rest of an ended container's output, which following may have missed.
func (c *collector) drain(ctx context.Context) {
	for c.stdout != nil {
		err := c.copy(ctx, false)
		if client.IsErrConnectionFailed(err) && pause.For(ctx, retryPause) {
			continue
		}
		if err != nil && ctx.Err() == nil && !errdefs.IsNotImplemented(err) {
			c.logger.Warn("could not read the end of a container's output", "error", err)
		}
		return
	}
}

func (c *collector) copy(ctx context.Context, follow bool) error {
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Follow: follow}
	if latest := max(c.stdout.rewind(), c.stderr.rewind()); latest > 0 {
		options.Since = time.Unix(0, latest).Add(-maxSkew).UTC().Format(time.RFC3339Nano)
	}
	body, err := c.engine.ContainerLogs(ctx, c.container, options)
	if err != nil {
		return err
	}
	defer body.Close()
	if c.terminal {
		return copyMessages(c.stdout, body)
	}
	_, err = stdcopy.StdCopy(c.stdout, c.stderr, body) // it writes a message at a time
	return err
}

func (c *collector) close() {
	if c.stdout != nil {
		c.stdout.close()
		c.stderr.close()
	}
}

// stampLength is that of the time, and the space, with which the engine begins each message.
const stampLength = len("2006-01-02T15:04:05.000000000Z ")

// copyMessages writes each message of a terminal's output, which has no frames, on its own. A message ends with its
// line, or where its stamp recurs: the parts of a long line share one. What a broken connection cut short is written too.
func copyMessages(to io.Writer, from io.Reader) error {
	const maxMessage = 1 << 20
	messages := bufio.NewScanner(from)
	messages.Buffer(nil, maxMessage)
	messages.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if len(data) < stampLength {
			return 0, nil, nil
		}
		line, _, whole := bytes.Cut(data[stampLength:], []byte("\n"))
		end := stampLength + len(line)
		if next := bytes.Index(line, data[:stampLength]); next >= 0 {
			end = stampLength + next
		} else if whole {
			end++
		} else if !atEnd {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for messages.Scan() {
		if _, err := to.Write(messages.Bytes()); err != nil {
			return err
		}
	}
	return messages.Err()
}

// position is a place in a stream: after some bytes of the messages that have one stamp.
type position struct{ Stamp, Bytes int64 }

// bookmark is stored before each write to a log file. Together with that file's size, it tells a successor where to go on.
type bookmark struct {
	From                  position
	Index, Offset, Length int64
}

// stream takes the engine's stamped messages, in as many passes as there are, and logs what it has not logged before.
type stream struct {
	log       *logrotate.Rotator
	bookmarks *os.File // nil if it cannot be opened
	logged    position // where the log ends
	read      position // where this pass is
	caughtUp  bool     // this pass has reached logged, so that a clock which is set back loses nothing
}

func openStream(log allocdir.Log, limits driver.Logs, path string, logger hclog.Logger) *stream {
	s := &stream{log: logrotate.New(log, limits, logger)}
	var err error
	var last bookmark
	if s.bookmarks, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		logger.Warn("output will be repeated after a restart of the agent", "error", err)
	} else if binary.Read(s.bookmarks, binary.BigEndian, &last) == nil {
		s.logged = last.From
		s.logged.Bytes += logrotate.Append{Index: int(last.Index), Offset: last.Offset, Length: last.Length}.Made(log)
	}
	s.log.Announce = func(a logrotate.Append) {
		mark := bookmark{From: s.logged, Index: int64(a.Index), Offset: a.Offset, Length: a.Length}
		_ = binary.Write(io.NewOffsetWriter(s.bookmarks, 0), binary.BigEndian, mark) // output matters more than its repetition
		s.logged.Bytes += a.Length
	}
	s.log.Prepare()
	return s
}

// rewind begins a pass, and returns the stamp at which the log ends.
func (s *stream) rewind() int64 {
	s.read, s.caughtUp = position{}, false
	return s.logged.Stamp
}

// Write takes one message.
func (s *stream) Write(message []byte) (int, error) {
	stamp, text, _ := bytes.Cut(message, []byte(" "))
	at, err := time.Parse(time.RFC3339Nano, string(stamp))
	if err != nil {
		return 0, errors.New("the engine sent output without a time")
	}
	from := position{Stamp: at.UnixNano()}
	if from.Stamp == s.read.Stamp {
		from = s.read
	}
	s.read = position{Stamp: from.Stamp, Bytes: from.Bytes + int64(len(text))}
	if !s.caughtUp {
		if from.Stamp < s.logged.Stamp || from.Stamp == s.logged.Stamp && s.read.Bytes <= s.logged.Bytes {
			return len(message), nil
		}
		if from.Stamp == s.logged.Stamp {
			text, from = text[max(s.logged.Bytes-from.Bytes, 0):], s.logged
		}
	}
	s.logged, s.caughtUp = from, true
	s.log.Write(text)
	s.logged = s.read // also if the disk was full
	return len(message), nil
}

func (s *stream) close() {
	s.log.Close()
	_ = s.bookmarks.Close() // each write has been made or lost by now
}
