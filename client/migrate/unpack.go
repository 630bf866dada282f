package migrate

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/drover-sched/drover/client/allocdir"
)

// maxMessage bounds what is quoted of another node's account of a failure.
const maxMessage = 512

// Unpack extracts what lies below some directories of dir, which must exist and
// be empty. It skips the rest, such as the files of a task that the job no longer has.
func Unpack(r io.Reader, dir allocdir.Dir, paths []string) error {
	parts := map[string]*os.Root{}
	for _, name := range paths {
		root, err := openPart(dir, name)
		if err != nil {
			return err
		}
		defer root.Close()
		parts[name] = root
	}

	var finish []func() error // a directory gets its mode last, as that may forbid writing to it
	for in := tar.NewReader(r); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if strings.HasPrefix(header.Name, "NOMAD-") && strings.HasSuffix(header.Name, "-ERROR.log") && !strings.Contains(header.Name, "/") {
			return fmt.Errorf("its node could not send it all: %s", message(in))
		}
		root, name := locate(parts, header.Name)
		if root == nil {
			continue
		}
		if err := create(root, name, header, in); err != nil {
			return fmt.Errorf("unpacking %s: %w", header.Name, err)
		}
		if header.Typeflag == tar.TypeDir {
			finish = append(finish, func() error { return setAttributes(root, name, header) })
		}
	}
	for _, step := range slices.Backward(finish) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// locate returns the part that holds an entry, or nil, and the entry's name there.
func locate(parts map[string]*os.Root, name string) (*os.Root, string) {
	const depth = 2 // of alloc/data and <task>/local
	steps := strings.SplitN(path.Clean(name), "/", depth+1)
	if len(steps) <= depth {
		return nil, ""
	}
	return parts[path.Join(steps[:depth]...)], steps[depth]
}

func create(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return setAttributes(root, name, header)
	}
	return nil
}

// setAttributes restores owner, permissions and time, but never setuid or setgid.
func setAttributes(root *os.Root, name string, header *tar.Header) error {
	if os.Geteuid() == 0 {
		_ = root.Lchown(name, header.Uid, header.Gid) // root may not give files away on NFS, or in a user namespace
	}
	return errors.Join(root.Chtimes(name, header.ModTime, header.ModTime), root.Chmod(name, header.FileInfo().Mode().Perm()))
}

func message(r io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(r, maxMessage)) // what arrived will do
	return strings.TrimSpace(string(text))
}
