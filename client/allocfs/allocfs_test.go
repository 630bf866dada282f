package allocfs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

type fixture struct {
	*os.Root
	t    *testing.T
	task model.TaskState
}

func newFixture(t *testing.T, files map[string]string) *fixture {
	root, err := os.OpenRoot(t.TempDir())
	must.NoError(t, err)
	t.Cleanup(func() { root.Close() })
	f := &fixture{Root: root, t: t, task: model.TaskState{StartedAt: time.Now()}}
	for name, text := range files {
		f.write(name, text)
	}
	return f
}

func (f *fixture) write(name, text string) {
	must.NoError(f.t, f.MkdirAll(filepath.Dir(name), 0o755))
	must.NoError(f.t, f.WriteFile(name, []byte(text), 0o644))
}

func (f *fixture) lookup(string) (Alloc, error) {
	return Alloc{Dir: allocdir.Dir(f.Name()), Tasks: map[string]*model.TaskState{"t": &f.task}}, nil
}

// collect adds each frame's data and event to text, and takes the next step at each heartbeat.
func collect(text *string, steps ...func()) func([]byte) error {
	return func(payload []byte) error {
		var frame op.StreamFrame
		err := json.Unmarshal(payload, &frame)
		*text += string(frame.Data) + string(frame.FileEvent)
		if string(payload) == "{}" {
			steps[0]()
			steps = steps[1:]
		}
		return err
	}
}

func TestReadStaysInsideAndOutOfSecrets(t *testing.T) {
	f := newFixture(t, map[string]string{"t/local/a": "hello", "t/secrets/s": "x", "t/private/p": "x"})
	must.NoError(t, f.Symlink(t.TempDir(), "t/out"))
	must.NoError(t, f.Symlink("secrets", "t/sec"))
	must.NoError(t, f.Symlink(filepath.Join(f.Name(), "t/local/a"), "t/in"))
	must.NoError(t, syscall.Mkfifo(filepath.Join(f.Name(), "t/fifo"), 0o600))
	for path, want := range map[string]string{
		"/t/local/a": "ell", "t/in": "ell", "../x": "escapes", "t/out": "escapes", "t/out/missing": "escapes",
		"t/secrets/s": "prohibited", "t/local/../private/p": "prohibited", "t/sec/s": "prohibited",
		"t/fifo": "not a regular file", "/": "is a directory", "t/none": "404",
	} {
		var got string
		if err := Lookup(f.lookup).streamFile(t.Context(), &op.FileStreamRequest{Path: path, Offset: 1, Limit: 3}, collect(&got)); err != nil {
			got = err.Error()
		}
		must.StrContains(t, got, want, must.Sprint(path))
	}

	list, err := Lookup(f.lookup).list(t.Context(), &op.FileRequest{Path: "/"})
	must.NoError(t, err)
	must.Eq(t, "t", list.Files[0].Name)
	_, err = Lookup(f.lookup).list(t.Context(), &op.FileRequest{Path: "t/fifo"})
	must.ErrorIs(t, err, syscall.ENOTDIR)
	stat, err := Lookup(f.lookup).stat(t.Context(), &op.FileRequest{Path: "t/in"})
	must.NoError(t, err)
	must.Eq(t, "text/plain; charset=utf-8", stat.Info.ContentType)
}

func TestFollowFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, map[string]string{"a": "one "})
		var got string
		must.NoError(t, Lookup(f.lookup).streamFile(t.Context(), &op.FileStreamRequest{Path: "a", Follow: true}, collect(&got,
			func() { f.write("a", "one two ") }, func() { f.write("a", " 3 ") }, func() { must.NoError(t, f.Remove("a")) })))
		must.Eq(t, "one two file truncated 3 file deleted", got)
	})
}

func TestLogs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const log = "alloc/logs/t.stdout."
		f := newFixture(t, map[string]string{log + "9": "abc", log + "10": "def"})
		read := func(req op.LogsRequest, steps ...func()) (got string) {
			req.Task, req.LogType = "t", op.Stdout
			must.NoError(t, Lookup(f.lookup).streamLogs(t.Context(), &req, collect(&got, steps...)))
			return got
		}
		must.Eq(t, "ef", read(op.LogsRequest{Offset: 4}))
		must.Eq(t, "", read(op.LogsRequest{Offset: 40}))
		must.Eq(t, "cdef", read(op.LogsRequest{Origin: op.OriginEnd, Offset: 4}))
		must.Eq(t, "abcdefghi", read(op.LogsRequest{Follow: true},
			func() { f.write(log+"10", "defg"); f.write(log+"11", "h") },
			func() { f.write(log+"12", "i"); f.task.State = model.TaskDead }))
	})
}
