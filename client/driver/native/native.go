// Package native is what the drivers have in common whose tasks are processes
// of this host, under the client's supervisor.
package native

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/supervisor"
)

// Runs implements the methods of driver.Driver that concern a run.
type Runs struct {
	*supervisor.Client
	// Describe returns the task's main process, or else the command given. It
	// leaves out what no driver has a say in: logs, limits and the network.
	Describe func(spec driver.Spec, command []string) (supervisor.Process, error)
}

// Start implements driver.Driver.
func (r Runs) Start(ctx context.Context, spec driver.Spec) (driver.Run, error) {
	process, err := r.process(spec, nil)
	if err == nil {
		return r.Client.Start(ctx, spec.ID, process)
	}
	// The run may exist from a time when its command or its user still did.
	if run, recoverErr := r.Recover(ctx, spec.ID); recoverErr == nil {
		return run, nil
	}
	return driver.Run{}, err
}

// Exec implements driver.Driver.
func (r Runs) Exec(ctx context.Context, spec driver.Spec, command driver.Command) (driver.Exit, error) {
	if command.Stdin != nil {
		defer command.Stdin.Close()
	}
	if len(command.Args) == 0 {
		return driver.Exit{}, errors.New("command is not present")
	}
	process, err := r.process(spec, command.Args)
	if err != nil {
		return driver.Exit{}, err
	}
	return r.Client.Exec(ctx, spec.ID, process, command)
}

func (r Runs) process(spec driver.Spec, command []string) (supervisor.Process, error) {
	p, err := r.Describe(spec, command)
	p.Task, p.Logs, p.Resources = spec.Dir, spec.Logs, spec.Resources
	p.Network = supervisor.Network{Namespace: spec.Network.Namespace, Hostname: spec.Network.Hostname}
	return p, err
}
