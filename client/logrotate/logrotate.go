// Package logrotate writes a task's output to its numbered log files.
package logrotate

import (
	"bytes"
	"os"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
)

// maxLineSlack is how far before its limit a file may close, to end with a line.
const maxLineSlack = 16 << 10

// Rotator writes a log's numbered files. What it cannot write it drops, and it
// tries again with the next output: a task never waits for disk space.
type Rotator struct {
	// Announce, if set, is told of each write to a file just before it is made.
	Announce func(Append)

	log    allocdir.Log
	limits driver.Logs
	logger hclog.Logger

	file     *os.File // nil before the first file, and after one is complete
	index    int
	size     int64
	reported bool // a loss of output has been logged
}

// New returns a Rotator that has opened nothing yet. It is not safe for concurrent use.
func New(log allocdir.Log, limits driver.Logs, logger hclog.Logger) *Rotator {
	return &Rotator{log: log, limits: limits, logger: logger}
}

// Prepare opens the log, so that it exists before the task has printed anything.
func (r *Rotator) Prepare() { r.report(r.open()) }

// Write appends data to the log.
func (r *Rotator) Write(data []byte) {
	for len(data) > 0 {
		if err := r.open(); err != nil {
			r.report(err)
			return
		}
		take, complete := cut(data, r.size, r.limits.MaxFileBytes)
		if r.Announce != nil {
			r.Announce(Append{Index: r.index, Offset: r.size, Length: int64(take)})
		}
		n, err := r.file.Write(data[:take])
		r.size += int64(n)
		if err != nil {
			r.report(err)
			return
		}
		if complete {
			r.Close()
			r.index++
		}
		data = data[take:]
	}
}

// Append is one write to the file with an index.
type Append struct {
	Index          int
	Offset, Length int64
}

// Made returns how many bytes of an announced write reached the log, for the successor of a writer that died.
func (a Append) Made(log allocdir.Log) int64 {
	dir, err := log.OpenDir()
	if err != nil {
		return a.Length
	}
	defer dir.Close()
	var stat unix.Stat_t
	if unix.Fstatat(int(dir.Fd()), log.FileName(a.Index), &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return a.Length // it was complete, and has been rotated away
	}
	return min(max(stat.Size-a.Offset, 0), a.Length)
}

// cut says how much of data goes into a file that has size bytes, and whether
// the file is then complete: at the first line end near its limit, or at the limit.
func cut(data []byte, size, limit int64) (take int, complete bool) {
	limit = max(limit, 1)
	room := max(limit-size, 0)
	fits := min(int64(len(data)), room)
	near := min(max(room-min(maxLineSlack, limit/8), 0), fits)
	if i := bytes.IndexByte(data[near:fits], '\n'); i >= 0 {
		return int(near) + i + 1, true
	}
	return int(fits), fits == room
}

// open continues the newest file, unless that is complete or is something that
// the task put there; then it begins the next. It removes the surplus old ones.
func (r *Rotator) open() error {
	if r.file != nil {
		return nil
	}
	dir, err := r.log.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	indexes, err := r.log.Indexes(dir)
	if err != nil {
		return err
	}
	if n := len(indexes); n > 0 && indexes[n-1] >= r.index {
		r.index = indexes[n-1]
		if r.file, r.size = reopen(dir, r.log.FileName(r.index)); r.file == nil {
			r.index++
		}
	}
	if r.file == nil {
		r.file, err = allocdir.OpenAt(dir, r.log.FileName(r.index), os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL)
		if err != nil {
			return err
		}
		r.size, indexes = 0, append(indexes, r.index)
	}
	surplus := max(len(indexes)-max(r.limits.MaxFiles, 1), 0)
	for _, index := range indexes[:surplus] {
		// What cannot be removed now is tried again at the next rotation.
		_ = unix.Unlinkat(int(dir.Fd()), r.log.FileName(index), 0)
	}
	return nil
}

// reopen opens a log file to append to it. It returns nil for anything but a
// plain file with one name, since a link could lead to a file of the host's.
func reopen(dir *os.File, name string) (file *os.File, size int64) {
	file, err := allocdir.OpenAt(dir, name, os.O_WRONLY|os.O_APPEND|unix.O_NONBLOCK)
	if err != nil {
		return nil, 0
	}
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		file.Close()
		return nil, 0
	}
	return file, stat.Size
}

// Close closes the current file. A later Write opens it again.
func (r *Rotator) Close() {
	if r.file != nil {
		r.report(r.file.Close())
		r.file = nil
	}
}

func (r *Rotator) report(err error) {
	if err != nil && !r.reported {
		r.reported = true
		r.logger.Warn("dropping output that cannot be written", "error", err)
	}
}
