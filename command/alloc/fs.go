package alloc

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var fsCommand = cmd.Command{
	Name:     "alloc fs",
	Aliases:  []string{"fs"},
	Synopsis: "List a directory of an allocation, or print a file",
	Usage:    "<allocation> [<path>]",
	Help:     "The path starts at the allocation's directory, which is also the default.",
	Args:     cmd.Args{Min: 1, Max: 2},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c files
		f.BoolVar(&c.exactSizes, "H", false, "Give sizes in bytes.")
		f.BoolVar(&c.stat, "stat", false, "Describe the file or directory in place of its contents.")
		c.target.declare(f)
		c.extent.declare(f)
		f.Verbose(new(cmd.Detail)) // the only IDs shown, those of ambiguous matches, are always whole
		return c.run
	},
}

type files struct {
	target           target
	extent           extent
	exactSizes, stat bool
}

func (c *files) run(ctx context.Context, env *cmd.Env, args []string) error {
	alloc, err := c.target.find(ctx, env, args[0], "")
	if err != nil {
		return err
	}
	path := "/"
	if len(args) == 2 {
		path = args[1]
	}
	fs := env.Client.AllocFS()
	info, _, err := fs.Stat(alloc, path, cmd.Query(ctx, alloc.Namespace))
	switch {
	case err != nil:
		return fmt.Errorf("Error reading %q: %w", path, err)
	case c.stat:
		env.Table(c.listing(info))
	case info.IsDir:
		entries, _, err := fs.List(alloc, path, cmd.Query(ctx, alloc.Namespace))
		if err != nil {
			return fmt.Errorf("Error listing %q: %w", path, err)
		}
		env.Table(c.listing(entries...))
	default:
		if err := c.extent.print(env.Raw.Out, fileSource(ctx, fs, alloc, path, info.Size)); err != nil {
			return fmt.Errorf("Error reading %q: %w", path, err)
		}
	}
	return nil
}

func (c *files) listing(entries ...*api.AllocFileInfo) cmd.Table {
	t := cmd.NewTable("Mode", "Size", "Modified Time")
	t.ExtendIf(c.stat, "Content Type")
	t.Extend("Name")
	for _, entry := range entries {
		name, size := entry.Name, cmd.Bytes(entry.Size)
		if entry.IsDir {
			name += "/"
		}
		if c.exactSizes {
			size = strconv.FormatInt(entry.Size, 10)
		}
		t.Add(entry.FileMode, size, cmd.Time(entry.ModTime))
		t.ExtendIf(c.stat, entry.ContentType)
		t.Extend(name)
	}
	return t
}

// fileSource reads a file whose end is taken to be at size, so that a growing file loses nothing between reads.
func fileSource(ctx context.Context, fs *api.AllocFS, alloc *api.Allocation, path string, size int64) source {
	return func(w io.Writer, origin string, offset int64, follow bool) (err error) {
		query := cmd.Query(ctx, alloc.Namespace)
		if origin == api.OriginEnd {
			offset = max(size-offset, 0)
		}
		var body io.ReadCloser
		switch {
		case follow:
			frames, errs := fs.Stream(alloc, path, api.OriginStart, offset, ctx.Done(), query)
			return copyFrames(w, frames, errs)
		case origin == api.OriginStart:
			body, err = fs.Cat(alloc, path, query)
		case offset == size:
			return nil
		default:
			body, err = fs.ReadAt(alloc, path, offset, size-offset, query)
		}
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(w, body)
		return err
	}
}
