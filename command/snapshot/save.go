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
	"github.com/drover-sched/drover/internal/snapshot"
)

var saveCommand = cmd.Command{
	Name: "operator snapshot save", Synopsis: "Save the servers' state to a file",
	Usage: "[<file>]", Args: cmd.Args{Max: 1}, API: true,
	Help: "The file appears only once it is complete and its checksum is right. It holds every secret of the cluster, " +
		"so only its owner may read it. Without a name, it is nomad-state-<date>-<Unix time>.snap.",
	Setup: func(f *cmd.Flags) cmd.Run {
		var c save
		f.BoolVar(&c.stale, "stale", false, "Let any server answer, which works without a leader, and may miss the latest writes.")
		f.BoolVar(&c.redact, "redact", false, "Leave out the root keys' secret parts, as the redact command does. The file cannot be restored.")
		f.StringVar(&c.format, "format", "", "The `format`: drover, or nomad for a file that Nomad 1.11 restores. The default is the servers' own.")
		return c.run
	},
}

type save struct {
	stale, redact bool
	format        string
}

func (c *save) run(ctx context.Context, env *cmd.Env, args []string) (err error) {
	query := &api.QueryOptions{AllowStale: c.stale}
	var format snapshot.Format
	if c.format != "" {
		if format, err = snapshot.ParseFormat(c.format); err != nil {
			return cmd.UsageError(err.Error())
		}
		query.Params = map[string]string{"format": string(format)}
	}
	now := time.Now()
	path := fmt.Sprintf("nomad-state-%s-%d.snap", now.Format("20060102"), now.Unix())
	if len(args) > 0 {
		path = args[0]
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	fetch := func(file *os.File) error { return download(env.Client, query.WithContext(ctx), format, file) }
	if c.redact {
		env.Printf("Redacting key material from snapshot")
		fetch = redacting(ctx, fetch)
	}
	if err := writeWhole(path, fetch); err != nil {
		return err
	}
	env.Printf("State file written to %s", path)
	return nil
}

// untilSignal lets a command that is interrupted remove its partial file.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// download fills file with a snapshot, which must have the format, unless that is empty.
func download(client *api.Client, query *api.QueryOptions, format snapshot.Format, file *os.File) error {
	archive, err := client.Operator().Snapshot(query)
	if err != nil {
		return fmt.Errorf("Failed to get snapshot file: %w", err)
	}
	defer archive.Close()
	size, err := io.Copy(file, archive)
	if err != nil {
		return fmt.Errorf("Failed to download snapshot file: %w", err)
	}
	if format == "" {
		return nil
	}
	_, err = snapshot.Read(io.NewSectionReader(file, 0, size), func(state io.Reader) error {
		if got, _ := snapshot.Sniff(state); got != format {
			return fmt.Errorf("it came in the format %q, since Nomad's agents do not know -format: ask a Drover server", got)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("Failed to get snapshot file: %w", err)
	}
	return nil
}

// writeWhole leaves path as it was, unless all that fill writes reaches the disk.
func writeWhole(path string, fill func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("Failed to create file: %s exists, and is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return fmt.Errorf("Failed to create file: %w", err)
	}
	defer os.Remove(file.Name())
	if err := fill(file); err != nil {
		return errors.Join(err, file.Close())
	}
	if err = errors.Join(file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("Failed to finalize snapshot file: %w", err)
	}
	return nil
}
