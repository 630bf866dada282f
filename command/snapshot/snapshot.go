// Package snapshot has the commands below `nomad operator snapshot`.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{Name: "operator snapshot", Synopsis: "Back up and restore the servers' state"},
	inspectCommand,
	{
		Name: "operator snapshot restore", Synopsis: "Replace the servers' state with a snapshot's",
		Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1}, API: true,
		Help: "All that was written since the snapshot is lost, and clients stop the allocations that it does not have. " +
			"The leader checks the whole file first: if it is refused, nothing changes.",
		Setup: func(*cmd.Flags) cmd.Run { return restore },
	},
	{
		Name: "operator snapshot save", Synopsis: "Save the servers' state to a file",
		Usage: "[<file>]", Args: cmd.Args{Max: 1}, API: true,
		Help: "The file appears only once it is complete and its checksum is right. It holds every secret of the cluster, " +
			"so only its owner may read it. Without a name, it is nomad-state-<date>-<Unix time>.snap.",
		Setup: func(f *cmd.Flags) cmd.Run {
			var c save
			f.BoolVar(&c.stale, "stale", false, "Let any server answer, which works without a leader, and may miss the latest writes.")
			f.Refuse("redact", "Drover cannot take the keys out of a snapshot")
			return c.run
		},
	},
}

type save struct{ stale bool }

func (c *save) run(ctx context.Context, env *cmd.Env, args []string) error {
	now := time.Now()
	path := fmt.Sprintf("nomad-state-%s-%d.snap", now.Format("20060102"), now.Unix())
	if len(args) > 0 {
		path = args[0]
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("Failed to create file: %s exists, and is not a regular file", path)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // so that the partial file is removed
	defer stop()
	archive, err := env.Client.Operator().Snapshot((&api.QueryOptions{AllowStale: c.stale}).WithContext(ctx))
	if err != nil {
		return fmt.Errorf("Failed to get snapshot file: %w", err)
	}
	defer archive.Close()
	if err := writeWhole(path, archive); err != nil {
		return err
	}
	env.Printf("State file written to %s", path)
	return nil
}

// writeWhole leaves path as it was, unless all of content reaches the disk.
func writeWhole(path string, content io.Reader) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return fmt.Errorf("Failed to create file: %w", err)
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("Failed to download snapshot file: %w", err)
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return fmt.Errorf("Failed to finalize snapshot file: %w", err)
	}
	return nil
}

func restore(ctx context.Context, env *cmd.Env, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return fmt.Errorf("Error opening snapshot file: %w", err)
	}
	defer file.Close()
	if _, err := env.Client.Operator().SnapshotRestore(file, new(api.WriteOptions).WithContext(ctx)); err != nil {
		return fmt.Errorf("Failed to restore snapshot: %w", err)
	}
	env.Printf("Snapshot Restored")
	return nil
}
