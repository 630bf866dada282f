package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/jobspec"
)

var fmtCommand = cmd.Command{
	Name:     "fmt",
	Synopsis: "Lay out jobspecs and configuration files in the standard way",
	Usage:    "[<path>...]",
	Help: `A directory stands for its .nomad and .hcl files; the default is the current one.
The path - formats standard input to standard output. A file with a syntax error is reported and left alone.`,
	Args: cmd.Args{Max: cmd.Many},
	Setup: func(f *cmd.Flags) cmd.Run {
		var c formatter
		f.BoolVar(&c.check, "check", false, "Change nothing, and exit with 1 if a file is not in the standard layout.")
		f.BoolVar(&c.list, "list", true, "Name the files that are not in the standard layout.")
		f.BoolVar(&c.write, "write", true, "Rewrite those files. With this and -list off, their new text is printed.")
		f.BoolVar(&c.recursive, "recursive", false, "Look in subdirectories too.")
		return c.run
	},
}

type formatter struct {
	check, list, write, recursive bool
	untidy                        bool // some file was not in the standard layout
}

func (c *formatter) run(_ context.Context, env *cmd.Env, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	c.write = c.write && !c.check
	var errs []error
	for _, path := range paths {
		if path == "-" {
			errs = append(errs, c.stdin(env))
		} else {
			errs = append(errs, c.path(env, path))
		}
	}
	if err := errors.Join(errs...); err != nil || !c.check || !c.untidy {
		return err
	}
	return cmd.Exit(1)
}

func (c *formatter) path(env *cmd.Env, path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return c.file(env, path)
	}
	entries, err := os.ReadDir(path)
	errs := []error{err}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		if entry.IsDir() && c.recursive {
			errs = append(errs, c.path(env, inner))
		} else if isHCL(entry) {
			errs = append(errs, c.file(env, inner))
		}
	}
	return errors.Join(errs...)
}

func isHCL(entry fs.DirEntry) bool {
	extension := filepath.Ext(entry.Name())
	return !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && (extension == ".hcl" || extension == ".nomad")
}

func (c *formatter) stdin(env *cmd.Env) error {
	text, _, err := c.format("stdin", env.Raw.In)
	if err != nil {
		return err
	}
	return env.Document(string(text))
}

func (c *formatter) file(env *cmd.Env, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, changed, err := c.format(path, file)
	if err != nil {
		return err
	}
	if changed && c.list {
		env.Printf("%s", path)
	}
	switch {
	case c.write && changed:
		return replace(path, text)
	case !c.write && !c.list:
		return env.Document(string(text))
	}
	return nil
}

func (c *formatter) format(name string, r io.Reader) (text []byte, changed bool, err error) {
	original, err := io.ReadAll(io.LimitReader(r, jobspec.MaxSize+1))
	if err != nil {
		return nil, false, err
	}
	if text, err = jobspec.Format(jobspec.File{Name: name, Body: original}); err != nil {
		return nil, false, err
	}
	changed = !bytes.Equal(text, original)
	c.untidy = c.untidy || changed
	return text, changed, nil
}

// replace gives a file new contents in one step, so that a full disk cannot cost the old ones.
func replace(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".fmt-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(text)
	if err := errors.Join(err, keepOwner(temp, info), temp.Chmod(info.Mode()), temp.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.Rename(temp.Name(), path)
}

// keepOwner matters when root formats a service's files. Other users cannot give a file away.
func keepOwner(file *os.File, old fs.FileInfo) error {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	if err := file.Chown(int(stat.Uid), int(stat.Gid)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}
