package allocfs

import (
	"context"
	"errors"
	"math"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func (lookup Lookup) streamLogs(ctx context.Context, req *op.LogsRequest, send func([]byte) error) error {
	log, err := lookup.log(req)
	if err != nil {
		return err
	}
	files, err := listLog(log)
	if err != nil {
		return notFound(err)
	}
	if len(files) == 0 {
		return op.NotFound("log entry for task %q and log type %q not found", req.Task, req.LogType)
	}
	reader := &logReader{log: log, last: math.MaxInt}
	defer reader.close()
	if reader.index, reader.offset, err = seekLog(files, req.Origin, req.Offset); err != nil {
		return err
	}
	if !req.Follow {
		reader.last = files[len(files)-1].index
	}
	for s := newSender(send, req.PlainText, 0); ; {
		// A task's output is on disk before it is dead, so ask first and read after.
		ended := !req.Follow || lookup.ended(req)
		if err := reader.catchUp(s); err != nil || ended {
			return err
		}
		if err := s.idle(ctx); err != nil {
			return err
		}
	}
}

func (lookup Lookup) log(req *op.LogsRequest) (allocdir.Log, error) {
	alloc, err := lookup(req.AllocID)
	switch task := alloc.Tasks[req.Task]; {
	case err != nil:
	case req.LogType != op.Stdout && req.LogType != op.Stderr:
		err = op.BadRequest("must provide log type (stdout/stderr)")
	case task == nil:
		err = op.BadRequest("unknown task name %q", req.Task)
	case task.StartedAt.IsZero():
		err = op.NotFound("task %q not started yet. No logs available", req.Task)
	}
	return allocdir.Log{Task: alloc.Dir.Task(req.Task), Stream: allocdir.Stream(req.LogType)}, err
}

func (lookup Lookup) ended(req *op.LogsRequest) bool {
	alloc, err := lookup(req.AllocID)
	task := alloc.Tasks[req.Task]
	return err != nil || task == nil || task.State == model.TaskDead
}

type logFile struct {
	index int
	size  int64
}

// listLog lists a log's files, oldest first, without whatever else a task has given such a name.
func listLog(log allocdir.Log) ([]logFile, error) {
	dir, err := log.OpenDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	indexes, err := log.Indexes(dir)
	var files []logFile
	for _, index := range indexes {
		var stat unix.Stat_t
		if unix.Fstatat(int(dir.Fd()), log.FileName(index), &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			files = append(files, logFile{index, stat.Size})
		}
	}
	return files, err
}

// seekLog turns an offset in the whole log into one in one of its files.
func seekLog(files []logFile, origin op.Origin, offset int64) (index int, within int64, err error) {
	var total int64
	for _, file := range files {
		total += file.size
	}
	within, err = position(origin, offset, total)
	for len(files) > 1 && within >= files[0].size {
		within, files = within-files[0].size, files[1:]
	}
	return files[0].index, within, err
}

// logReader is a cursor that moves on through a log's files, up to the index last.
type logReader struct {
	cursor
	log         allocdir.Log
	index, last int
}

// catchUp sends all that the log holds now. It skips files that were rotated away first.
func (r *logReader) catchUp(s *sender) error {
	files, err := listLog(r.log)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	// A file with a successor in this list is complete, so reading it now misses nothing.
	if err := r.sendFile(s); err != nil {
		return err
	}
	for _, file := range files {
		if file.index > r.index && file.index <= r.last {
			r.close()
			r.index, r.offset = file.index, 0
			if err := r.sendFile(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *logReader) sendFile(s *sender) error {
	if r.file == nil {
		if err := r.open(); errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return s.catchUp(&r.cursor)
}

func (r *logReader) open() error {
	dir, err := r.log.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	name := r.log.FileName(r.index)
	r.name = path.Join(allocdir.LogsPath, name)
	r.file, err = allocdir.OpenAt(dir, name, fileFlags)
	return err
}

func (r *logReader) close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}
