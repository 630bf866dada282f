// Package system has the commands below `nomad system`.
package system

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{Name: "system", Synopsis: "Tidy the servers' state"},
	{
		Name:     "system gc",
		Synopsis: "Collect finished jobs, allocations, evaluations, deployments and nodes",
		Help:     "The servers do this by themselves once an object is old enough. This command waives the ages, and returns when it is done. Held allocations stay.",
		API:      true,
		Setup:    func(*cmd.Flags) cmd.Run { return collect },
	},
	{Name: "system reconcile", Synopsis: "Recount what the servers derive"},
	{
		Name:     "system reconcile summaries",
		Synopsis: "Make job summaries forget what has been collected",
		Help:     "Complete, Failed, Lost and Dead fall to the numbers of allocations and children that are still stored. No other counter changes.",
		API:      true,
		Setup:    func(*cmd.Flags) cmd.Run { return reconcile },
	},
}

func collect(_ context.Context, env *cmd.Env, _ []string) error {
	if err := env.Client.System().GarbageCollect(); err != nil {
		return fmt.Errorf("Error running system garbage-collection: %w", err)
	}
	return nil
}

func reconcile(_ context.Context, env *cmd.Env, _ []string) error {
	if err := env.Client.System().ReconcileSummaries(); err != nil {
		return fmt.Errorf("Error running system summary reconciliation: %w", err)
	}
	return nil
}
