// Package allocfs serves an allocation's files and its tasks' logs. It never
// leaves the allocation's directory, never reads a file in a task's secrets or
// private directory, and opens nothing that could block.
package allocfs

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Alloc is what is known of an allocation at one moment.
type Alloc struct {
	Dir   allocdir.Dir
	Tasks map[string]*model.TaskState
}

// Lookup finds an allocation of this client, or fails with op.ErrUnknownAlloc.
// It must be cheap: a log that is followed asks it whether the task has ended.
type Lookup func(allocID string) (Alloc, error)

// Register makes mux answer the four FileSystem operations.
func Register(mux *op.Mux, lookup Lookup) {
	op.Handle(mux, op.ListFiles, lookup.list)
	op.Handle(mux, op.StatFile, lookup.stat)
	op.HandleFrames(mux, op.StreamFile, lookup.streamFile)
	op.HandleFrames(mux, op.StreamLogs, lookup.streamLogs)
}

func (lookup Lookup) list(_ context.Context, req *op.FileRequest) (*op.FileListReply, error) {
	at, err := lookup.locate(req.AllocID, req.Path)
	if err != nil {
		return nil, err
	}
	dir, err := at.open(directoryFlags)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(-1)
	if err != nil {
		return nil, err
	}
	files := make([]*op.FileInfo, len(entries))
	for i, entry := range entries {
		files[i] = describe(entry)
	}
	slices.SortFunc(files, func(a, b *op.FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return &op.FileListReply{Files: files}, nil
}

func (lookup Lookup) stat(_ context.Context, req *op.FileRequest) (*op.FileStatReply, error) {
	at, err := lookup.locate(req.AllocID, req.Path)
	if err != nil {
		return nil, err
	}
	found, err := at.stat()
	if err != nil {
		return nil, err
	}
	info := describe(found)
	info.Name, info.ContentType = at.name(), contentType(at)
	return &op.FileStatReply{Info: info}, nil
}

func describe(info fs.FileInfo) *op.FileInfo {
	return &op.FileInfo{Name: info.Name(), IsDir: info.IsDir(), Size: info.Size(), FileMode: info.Mode().String(), ModTime: info.ModTime()}
}

func contentType(at location) string {
	if strings.HasSuffix(at.asked, ".json") {
		return "application/json"
	}
	if file, err := at.read(); err == nil {
		defer file.Close()
		start := make([]byte, 512) // all that detection looks at
		if n, _ := file.Read(start); n > 0 {
			return http.DetectContentType(start[:n])
		}
	}
	return "application/octet-stream"
}

// notFound gives the error for a missing file its HTTP status.
func notFound(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return op.NotFound("%v", err)
	}
	return err
}
