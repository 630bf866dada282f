// Package exectest stands in for the agent in the tests of exec, and of the drivers that are layers on it.
package exectest

import (
	"context"
	"os"
	"testing"

	"github.com/drover-sched/drover/client/chroot"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/sandbox"
	"github.com/drover-sched/drover/client/supervisor"
)

// Main is a TestMain whose binary also serves as the supervisor and the sandbox.
func Main(m *testing.M) {
	switch {
	case len(os.Args) < 2:
	case os.Args[1] == supervisor.Command:
		os.Exit(supervisor.Main(os.Args[2:]))
	case os.Args[1] == sandbox.Command:
		os.Exit(sandbox.Main())
	}
	os.Exit(m.Run())
}

// Rooted lays a task's root before its start, as the client's set-up does.
type Rooted struct {
	driver.Driver
	Env chroot.Env
}

// Start implements driver.Driver.
func (r Rooted) Start(ctx context.Context, spec driver.Spec) (driver.Run, error) {
	if err := r.Env.Lay(spec.Dir); err != nil {
		return driver.Run{}, err
	}
	return r.Driver.Start(ctx, spec)
}
