package chroot

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// part is one file, link or directory of the host, in a task's root.
type part struct {
	// source is free of links, unless link is set. target is absolute, as the task sees it.
	source, target string
	info           fs.FileInfo
	link           string
	// nested says that it lies within another part.
	nested bool
}

// planner looks at the host, and changes nothing.
type planner struct {
	// allocs holds the directories of all allocations, which no task may see.
	allocs      string
	mountPoints []string
	parts       map[string]part
}

// plan lists the parts of a root, each after those that it lies in. What the host lacks is left out.
func (e Env) plan(allocs string, mountPoints []string) ([]part, error) {
	p := planner{allocs: allocs, mountPoints: mountPoints, parts: map[string]part{}}
	for _, path := range slices.Sorted(maps.Keys(e)) {
		target := filepath.Join("/", e[path])
		source, err := filepath.EvalSymlinks(path)
		if err == nil && e.canLink(path, source) {
			p.parts[target] = part{target: target, link: source[1:]}
		} else if err == nil {
			err = p.add(source, target)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, fmt.Errorf("chroot_env %q: %w", path, err)
		}
	}
	var parts []part
	for _, target := range slices.Sorted(maps.Keys(p.parts)) {
		next := p.parts[target]
		next.nested = slices.ContainsFunc(parts, func(earlier part) bool { return within(target, earlier.target) })
		parts = append(parts, next)
	}
	return parts, nil
}

// canLink reports whether a link such as /bin can stay one, since the task gets what it leads to. That saves a mount.
func (e Env) canLink(path, source string) (can bool) {
	if path == source || e[path] != path || filepath.Dir(path) != "/" {
		return false
	}
	for from, to := range e {
		if from != path && within(filepath.Join("/", to), path) {
			return false
		}
		can = can || from == to && within(source, filepath.Clean(from))
	}
	return can
}

func (p *planner) add(source, target string) error {
	if _, done := p.parts[target]; done && p.parts[target].source == source || within(source, p.allocs) || isTasksOwn(target) {
		return nil
	}
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	found := part{source: source, target: target, info: info}
	var inner []string
	switch {
	case info.IsDir() && (target == "/" || within(p.allocs, source)): // it cannot be had whole
		entries, err := os.ReadDir(source)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			inner = append(inner, filepath.Join(source, entry.Name()))
		}
	case info.IsDir(): // an overlay does not show what is mounted within it
		p.parts[target] = found
		inner = slices.DeleteFunc(slices.Clone(p.mountPoints), func(point string) bool { return point == source || !within(point, source) })
	case info.Mode().IsRegular():
		p.parts[target] = found
	case info.Mode()&fs.ModeSymlink != 0:
		if found.link, err = os.Readlink(source); err != nil {
			return err
		}
		p.parts[target] = found
	}
	for _, path := range inner {
		if err := p.add(path, filepath.Join(target, strings.TrimPrefix(path, source))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// isTasksOwn reports whether a target is one that every task gets anew.
func isTasksOwn(target string) bool {
	return target == "/local" || slices.ContainsFunc([]string{"/alloc", "/secrets", "/private", "/dev", "/proc", "/sys"},
		func(dir string) bool { return within(target, dir) })
}

// within reports whether a clean path is dir or lies below it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
