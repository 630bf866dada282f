package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// channel is the served directory. Its index is the truth, and the apt repository follows from it.
type channel struct {
	root string
	key  signingKey
}

func releasePath(v version) string { return "releases/" + string(v) }

func (c channel) path(relative string) string { return filepath.Join(c.root, relative) }

func (c channel) publish(dist string, v version, as standing) error {
	built := filepath.Join(dist, string(v))
	sums, err := checkSums(built, c.key)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("run make release first: %w", err)
	} else if err != nil {
		return err
	}
	return c.change(func(x index) (index, error) {
		x, err := x.with(entry{version: v, standing: as, sums: sums})
		if err != nil {
			return nil, err
		}
		public, err := c.key.public()
		if err != nil {
			return nil, err
		}
		if err := c.copyIn(built, v, sums); err != nil {
			return nil, err
		}
		return x, errors.Join(replaceFile(c.path("key.gpg"), public), replaceFile(c.path("install.sh"), script("install.sh")))
	})
}

// copyIn accepts the files that an interrupted publish left, if they are the same.
func (c channel) copyIn(built string, v version, sums string) error {
	final := c.path(releasePath(v))
	if _, err := os.Stat(final); err == nil {
		if there, err := checkSums(final, c.key); err != nil || there != sums {
			return errors.Join(fmt.Errorf("%s holds other files, and is never overwritten", final), err)
		}
		return nil
	}
	partial := c.path("releases/.partial")
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(built)); err != nil {
		return err
	}
	syscall.Sync()
	return os.Rename(partial, final)
}

func (c channel) move(v version, to standing) error {
	return c.change(func(x index) (index, error) { return x.moved(v, to) })
}

// change has one writer at a time replace the index.
func (c channel) change(edit func(index) (index, error)) error {
	if c.root == "" {
		return errors.New("set CHANNEL_DIR to the directory to serve")
	}
	if err := os.MkdirAll(c.root, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(c.root)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	x, err := c.readIndex()
	if err != nil {
		return fmt.Errorf("%s: %w", c.path("index"), err)
	}
	if x, err = edit(x); err != nil {
		return err
	}
	if err := c.writeApt(x, time.Now()); err != nil { // first, so that a failure leaves the same command to be run again
		return err
	}
	sealed, err := c.key.seal(x.String())
	if err != nil {
		return err
	}
	return replaceFile(c.path("index"), sealed)
}

func (c channel) readIndex() (index, error) {
	sealed, err := os.ReadFile(c.path("index"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := c.key.unseal(sealed)
	if err != nil {
		return nil, fmt.Errorf("this key did not sign it as it is: %w", err)
	}
	return parseIndex(text)
}
