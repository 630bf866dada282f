// Package migrate carries an allocation's data to its successor on another node, as a tar over HTTP.
//
// A task wrote the files and another machine the tar, so neither is trusted:
// both ends work through an os.Root for each directory that moves.
package migrate

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/drover-sched/drover/client/allocdir"
)

// Pack writes a tar of some directories of dir. It keeps symbolic links as
// links, and leaves out sockets, pipes and devices.
func Pack(w io.Writer, dir allocdir.Dir, paths []string) error {
	out := tar.NewWriter(w)
	for _, prefix := range paths {
		root, err := openPart(dir, prefix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return packEntry(out, root, prefix, name)
		})
		if err := errors.Join(err, root.Close()); err != nil {
			return fmt.Errorf("packing %s: %w", prefix, err)
		}
	}
	return out.Close()
}

// openPart opens one of the directories that move. One that a task has replaced, as by a link to its secrets, does not exist.
func openPart(dir allocdir.Dir, name string) (*os.Root, error) {
	top, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer top.Close()
	want, err := top.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !want.IsDir() {
		return nil, fs.ErrNotExist
	}
	root, err := top.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if got, err := root.Stat("."); err != nil || !os.SameFile(want, got) {
		return nil, errors.Join(fmt.Errorf("%s changed while it was opened", name), root.Close())
	}
	return root, nil
}

func packEntry(out *tar.Writer, root *os.Root, prefix, name string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	var link string
	switch info.Mode().Type() {
	case 0, fs.ModeDir:
	case fs.ModeSymlink:
		if link, err = root.Readlink(name); err != nil {
			return err
		}
	default:
		return nil
	}
	header, err := tar.FileInfoHeader(info, link)
	if err != nil {
		return err
	}
	header.Name = path.Join(prefix, name)
	if err := out.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(out, file, header.Size)
	return err
}
