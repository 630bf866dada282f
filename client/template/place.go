package template

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
)

// layout turns the paths of one task's templates into places. A relative path starts in the task's directory.
type layout struct {
	task       allocdir.TaskDir
	root       driver.Root
	unconfined bool
}

func (l layout) source(path string) (allocdir.File, error) {
	return l.confine(string(l.task.Alloc), l.root.OnHost(l.task, path), "source escapes the allocation's directory")
}

// included is the place of the file function.
func (l layout) included(path string) (allocdir.File, error) {
	return l.confine(l.task.Path(), l.root.OnHost(l.task, path), fmt.Sprintf("%q is outside of the task's directory", path))
}

// destination follows the rule for all that a job writes, allocdir.TaskDir.Within.
func (l layout) destination(path string) (allocdir.File, error) {
	file, inside := l.task.File(l.root.OnHost(l.task, path))
	if inside && l.root != driver.HostRoot {
		return file, nil // an absolute link there means the task's root, and must not lead to the host's
	}
	return l.confine(file.Root, filepath.Join(file.Root, file.Path), "destination escapes the allocation's directory")
}

func (l layout) confine(root, path, refusal string) (allocdir.File, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(l.task.Path(), path)
	}
	if l.unconfined {
		return allocdir.File{Path: path}, nil
	}
	if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
		return allocdir.File{Root: root, Path: relative}, nil
	}
	return allocdir.File{}, errors.New(refusal)
}

func idOf(id *int) int {
	if id == nil {
		return -1
	}
	return max(*id, -1)
}
