package snapshot

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/snapshot"
)

var redactCommand = cmd.Command{
	Name: "operator snapshot redact", Synopsis: "Take the root keys' secret parts out of a snapshot",
	Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1},
	Help: "It replaces the file, which may be in Drover's format or Nomad's, with one whose variables cannot be decrypted, " +
		"and which cannot be restored. The secrets of ACL tokens, auth methods and nodes, and all that is in jobs, stay readable.",
	Setup: func(*cmd.Flags) cmd.Run { return redact },
}

func redact(ctx context.Context, env *cmd.Env, args []string) error {
	path, err := filepath.EvalSymlinks(args[0]) // or the keys would stay in the link's target
	if err != nil {
		return fmt.Errorf("Error opening snapshot file: %w", err)
	}
	whole, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("Error opening snapshot file: %w", err)
	}
	defer whole.Close()
	ctx, stop := untilSignal(ctx)
	defer stop()
	if err := writeWhole(path, func(file *os.File) error { return writeRedacted(ctx, file, whole) }); err != nil {
		return err
	}
	env.Printf("Snapshot redacted")
	return nil
}

// redacting has fill write to a file with no name, so that the keys are never in one that could be left behind.
func redacting(ctx context.Context, fill func(*os.File) error) func(*os.File) error {
	return func(file *os.File) error {
		whole, err := os.CreateTemp(filepath.Dir(file.Name()), ".snapshot-*.tmp")
		if err == nil {
			defer whole.Close()
			err = os.Remove(whole.Name())
		}
		if err != nil {
			return fmt.Errorf("Failed to create file: %w", err)
		}
		if err := fill(whole); err != nil {
			return err
		}
		return writeRedacted(ctx, file, whole)
	}
}

// writeRedacted reads the archive twice, since the size of the state goes before it.
func writeRedacted(ctx context.Context, w io.Writer, archive io.ReaderAt) error {
	pass := func(to io.Writer) (snapshot.Meta, error) {
		if ctx.Err() != nil {
			return snapshot.Meta{}, context.Cause(ctx)
		}
		return snapshot.Read(io.NewSectionReader(archive, 0, math.MaxInt64), func(state io.Reader) error {
			format, state := snapshot.Sniff(state)
			if format == snapshot.Nomads {
				return nomadstate.Redact(to, state)
			}
			return snapshot.Redact(to, state)
		})
	}
	var size snapshot.Counter
	meta, err := pass(&size)
	if err == nil {
		meta.Size = int64(size)
		err = snapshot.Write(w, meta, time.Now(), func(to io.Writer) error {
			_, err := pass(to)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("Failed to redact snapshot: %w", err)
	}
	return nil
}
