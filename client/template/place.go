package template

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/drover-sched/drover/client/allocdir"
)

// maxFileBytes bounds a file that is read into memory.
const maxFileBytes = 32 << 20

// layout turns the paths of one task's templates into places. A relative path starts in the task's directory.
type layout struct {
	task       allocdir.TaskDir
	unconfined bool
}

func (l layout) source(path string) (place, error) {
	return l.confine(string(l.task.Alloc), path, "source escapes the allocation's directory")
}

// included is the place of the file function.
func (l layout) included(path string) (place, error) {
	return l.confine(l.task.Path(), path, fmt.Sprintf("%q is outside of the task's directory", path))
}

// destination takes an absolute path outside the allocation, such as /local/x, as an isolated task would.
func (l layout) destination(path string) (place, error) {
	if _, inside := within(string(l.task.Alloc), path); filepath.IsAbs(path) && !inside {
		path = "." + path
	}
	return l.confine(string(l.task.Alloc), path, "destination escapes the allocation's directory")
}

func (l layout) confine(root, path, refusal string) (place, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.task.Path(), path)
	}
	if l.unconfined {
		return place{path: path}, nil
	}
	if relative, inside := within(root, path); inside {
		return place{root: root, path: relative}, nil
	}
	return place{}, errors.New(refusal)
}

func within(root, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(root, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// place is a file below root, which no link may leave. With no root, path is absolute.
type place struct{ root, path string }

// read returns the content of a regular file.
func (p place) read() ([]byte, error) {
	open := os.OpenFile
	if p.root != "" {
		root, err := os.OpenRoot(p.root)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		open = root.OpenFile
	}
	file, err := open(p.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", p.path), err)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", p.path, maxFileBytes>>20)
	}
	return content, err
}

// openDir opens the file's directory, which it makes if need be.
func (p place) openDir() (*os.Root, error) {
	dir, mkdirAll, openRoot := filepath.Dir(p.path), os.MkdirAll, os.OpenRoot
	if p.root != "" {
		root, err := os.OpenRoot(p.root)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		mkdirAll, openRoot = root.MkdirAll, root.OpenRoot
	}
	if err := mkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return openRoot(dir)
}

// replace puts a new file in place at one stroke. An owner that is nil or negative is the agent's.
//
// It does not wait for the disk: if the host goes down, so does the task, and its next start renders again.
func (p place) replace(content []byte, mode fs.FileMode, uid, gid *int) error {
	dir, err := p.openDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	draft := ".render-" + rand.Text()
	file, err := dir.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if owner, group := idOf(uid), idOf(gid); err == nil && max(owner, group) >= 0 {
		err = file.Chown(owner, group)
	}
	if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
		err = dir.Rename(draft, filepath.Base(p.path))
	}
	if err != nil {
		_ = dir.Remove(draft) // the first error is the one to tell
	}
	return err
}

func idOf(id *int) int {
	if id == nil {
		return -1
	}
	return max(*id, -1)
}
