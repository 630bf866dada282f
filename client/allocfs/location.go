package allocfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-sched/drover/client/allocdir"
)

const (
	directoryFlags = os.O_RDONLY | syscall.O_DIRECTORY
	// fileFlags cannot block, should a FIFO take a file's place at the last moment.
	fileFlags = os.O_RDONLY | syscall.O_NONBLOCK
)

var errEscapes = errors.New("Path escapes the alloc directory")

// location is a place within an allocation's directory. Links are resolved once,
// and it is opened without following any, so what was checked is what is read.
type location struct {
	top      string
	asked    string // as the caller wrote it
	resolved string // relative to top, clean and free of links
}

func (lookup Lookup) locate(allocID, path string) (location, error) {
	alloc, err := lookup(allocID)
	if err != nil {
		return location{}, err
	}
	relative := filepath.Clean(strings.TrimLeft(path, "/"))
	if !filepath.IsLocal(relative) {
		return location{}, errEscapes
	}
	top, err := filepath.EvalSymlinks(string(alloc.Dir))
	if err != nil {
		return location{}, notFound(err)
	}
	target, err := filepath.EvalSymlinks(filepath.Join(top, relative))
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		target = failed.Path // what exists outside is none of the caller's business
	} else if err != nil {
		return location{}, fmt.Errorf("%s: %w", path, err)
	}
	resolved, relErr := filepath.Rel(top, target)
	if relErr != nil || !filepath.IsLocal(resolved) {
		return location{}, errEscapes
	}
	return location{top: top, asked: path, resolved: resolved}, notFound(err)
}

func (l location) name() string { return filepath.Base(filepath.Join(l.top, l.asked)) }

func (l location) stat() (fs.FileInfo, error) {
	root, err := os.OpenRoot(l.top)
	if err != nil {
		return nil, notFound(err)
	}
	defer root.Close()
	info, err := root.Lstat(l.resolved)
	return info, notFound(err)
}

func (l location) open(flags int) (*os.File, error) {
	file, err := os.Open(l.top)
	names := strings.Split(l.resolved, "/")
	for i := 0; i < len(names) && err == nil; i++ {
		parent, nextFlags := file, directoryFlags
		if i == len(names)-1 {
			nextFlags = flags
		}
		file, err = allocdir.OpenAt(parent, names[i], nextFlags)
		parent.Close()
	}
	return file, notFound(err)
}

// read opens the location if it is an ordinary file that is not secret.
func (l location) read() (*os.File, error) {
	if allocdir.IsSecret(l.resolved) {
		return nil, fmt.Errorf("Reading secret file prohibited: %s", l.asked)
	}
	info, err := l.stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("file %q is a directory", l.asked)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("file %q is not a regular file", l.asked)
	}
	return l.open(fileFlags)
}
