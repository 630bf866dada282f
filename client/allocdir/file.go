package allocdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// maxFileBytes bounds a file that is read into memory.
const maxFileBytes = 32 << 20

// File is a file below Root, which no link may leave. With no Root, Path is absolute.
type File struct{ Root, Path string }

// File returns the file that a job's path names, as Within reads it.
func (t TaskDir) File(path string) (File, bool) {
	relative, ok := t.Within(path)
	return File{Root: string(t.Alloc), Path: relative}, ok
}

// InSecrets reports whether a file is in the task's secrets directory, which may be a small file system of its own.
func (t TaskDir) InSecrets(f File) bool {
	relative, err := filepath.Rel(t.Secrets(), filepath.Join(f.Root, f.Path))
	return err == nil && filepath.IsLocal(relative)
}

// Owner is a file's user and group. One that is negative is the agent's.
type Owner struct{ UID, GID int }

// Agent owns what the agent makes.
var Agent = Owner{UID: -1, GID: -1}

// Account finds a task's user, by name or else by number.
func Account(name string) (*user.User, error) {
	account, err := user.Lookup(name)
	if _, notNumber := strconv.ParseUint(name, 10, 32); err != nil && notNumber == nil {
		return user.LookupId(name)
	}
	return account, err
}

// OwnerNamed returns the user and primary group of an Account.
func OwnerNamed(name string) (Owner, error) {
	account, err := Account(name)
	if err != nil {
		return Agent, err
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return Owner{UID: uid, GID: gid}, errors.Join(uidErr, gidErr)
}

// Read returns the content of a regular file.
func (f File) Read() ([]byte, error) {
	open := os.OpenFile
	if f.Root != "" {
		root, err := os.OpenRoot(f.Root)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		open = root.OpenFile
	}
	file, err := open(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", f.Path), err)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", f.Path, maxFileBytes>>20)
	}
	return content, err
}

// OpenDir opens the file's directory, which it makes if need be.
func (f File) OpenDir() (*os.Root, error) {
	dir, mkdirAll, openRoot := filepath.Dir(f.Path), os.MkdirAll, os.OpenRoot
	if f.Root != "" {
		root, err := os.OpenRoot(f.Root)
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

// Replace puts a new file in place at one stroke.
//
// It does not wait for the disk: if the host goes down, so does the task, and its next start writes it again.
func (f File) Replace(content []byte, mode fs.FileMode, owner Owner) error {
	draft, err := f.Draft(content, mode, owner)
	if err != nil {
		return err
	}
	defer draft.Close()
	return draft.Publish()
}

// Draft is a file's next content, which already has its room on the disk.
type Draft struct {
	dir          *os.Root
	name, target string
}

// Draft is the first half of Replace. The caller must Close the result.
func (f File) Draft(content []byte, mode fs.FileMode, owner Owner) (*Draft, error) {
	dir, err := f.OpenDir()
	if err != nil {
		return nil, err
	}
	d := &Draft{dir: dir, name: ".draft-" + rand.Text(), target: filepath.Base(f.Path)}
	file, err := dir.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		if _, err = file.Write(content); err == nil && owner != Agent {
			err = file.Chown(owner.UID, owner.GID)
		}
		err = errors.Join(err, file.Chmod(mode), file.Close())
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Publish puts the draft in the file's place.
func (d *Draft) Publish() error { return d.dir.Rename(d.name, d.target) }

// Close removes the draft, unless it was published.
func (d *Draft) Close() {
	_ = d.dir.Remove(d.name)
	d.dir.Close()
}

// IsFull reports whether a write failed for want of room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
