package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// profileSeconds is the length of one piece of a CPU profile. An agent must be told
// the length beforehand, and pprof adds up the pieces that it is given.
const profileSeconds = 5

// startProfiles profiles the CPU of the agent and of this process until finish, which adds the agent's heap.
func (t *trial) startProfiles(ctx context.Context) (finish func() error) {
	old, _ := filepath.Glob(t.path("cpu.*.prof")) // a bad pattern matches nothing
	for _, path := range old {
		os.Remove(path)
	}
	var over atomic.Bool
	var pieces errgroup.Group
	pieces.Go(func() error {
		for i := 0; !over.Load(); i++ {
			if err := t.saveProfile(ctx, fmt.Sprintf("profile?seconds=%d", profileSeconds), fmt.Sprintf("cpu.%03d.prof", i)); err != nil {
				return err
			}
		}
		return nil
	})
	own, err := os.Create(t.path("driver.prof"))
	if err == nil {
		err = pprof.StartCPUProfile(own)
	}
	return func() error {
		over.Store(true)
		pprof.StopCPUProfile()
		return errors.Join(err, own.Close(), pieces.Wait(), t.saveProfile(ctx, "heap?gc=1", "heap.prof"))
	}
}

func (t *trial) saveProfile(ctx context.Context, name, suffix string) error {
	ctx, cancel := context.WithTimeout(ctx, t.Limit)
	defer cancel()
	var profile []byte
	// A user of its own, so that waiting for a server that restarts does not count as errors.
	if err := newUser(cmp.Or(t.client, t.server).URL).do(ctx, http.MethodGet, "/v1/agent/pprof/"+name, nil, &profile); err != nil {
		return fmt.Errorf("profiling: %w", err)
	}
	return os.WriteFile(t.path(suffix), profile, 0o644)
}
