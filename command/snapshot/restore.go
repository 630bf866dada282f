package snapshot

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var restoreCommand = cmd.Command{
	Name: "operator snapshot restore", Synopsis: "Replace the servers' state with a snapshot's",
	Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1}, API: true,
	Help: "The file may be in Drover's format or Nomad's. All that was written since it was saved is lost, and clients stop the " +
		"allocations that it does not have. The leader checks the whole file first: if it is refused, nothing changes. " +
		"A restore that takes a while shows its progress on standard error.",
	Setup: func(*cmd.Flags) cmd.Run { return restore },
}

const progressInterval = 2 * time.Second

func restore(ctx context.Context, env *cmd.Env, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return fmt.Errorf("Error opening snapshot file: %w", err)
	}
	defer file.Close()
	sending := &upload{from: file}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		sending.size = info.Size()
	}
	done := make(chan error)
	go func() {
		_, err := env.Client.Operator().SnapshotRestore(sending, new(api.WriteOptions).WithContext(ctx))
		done <- err
	}()
	ticks := time.NewTicker(progressInterval)
	defer ticks.Stop()
	for began := time.Now(); ; {
		select {
		case <-ticks.C:
			env.Err.Printf("%s: %s", time.Since(began).Round(time.Second), sending.progress())
		case err := <-done:
			if err != nil {
				return fmt.Errorf("Failed to restore snapshot: %w", err)
			}
			env.Printf("Snapshot Restored")
			return nil
		}
	}
}

// upload counts what is sent. The leader reads the records as they arrive, so that is how far it has got.
type upload struct {
	from  io.Reader
	size  int64 // 0 if it is unknown, as for a pipe
	sent  atomic.Int64
	ended atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.from.Read(p)
	u.sent.Add(int64(n))
	u.ended.Store(err != nil)
	return n, err
}

func (u *upload) progress() string {
	switch sent := u.sent.Load(); {
	case u.ended.Load():
		return fmt.Sprintf("sent all %s; the leader is checking and loading the state", cmd.Bytes(uint64(sent)))
	case u.size > 0:
		return fmt.Sprintf("sent %s of %s (%d%%)", cmd.Bytes(uint64(sent)), cmd.Bytes(uint64(u.size)), 100*sent/u.size)
	default:
		return "sent " + cmd.Bytes(uint64(sent))
	}
}
