package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

var planCommand = cmd.Command{
	Name:     "job plan",
	Aliases:  []string{"plan"},
	Synopsis: "Show what running a jobspec would change",
	Usage:    "<path>",
	Help: pathHelp + `

The exit code is 1 if the jobspec has changed and allocations would be created or stopped, 255 after an error, and otherwise 0.`,
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	FailCode: 255,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c plan
		c.spec.declare(f)
		f.BoolVar(&c.diff, "diff", true, "Show how the jobspec differs from the current version.")
		f.Refuse("policy-override", cmd.Enterprise)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type plan struct {
	cmd.Detail
	spec spec
	diff bool
}

func (c *plan) run(ctx context.Context, env *cmd.Env, args []string) error {
	parsed, err := c.spec.load(ctx, env, args[0])
	if err != nil {
		return err
	}
	reply, _, err := env.Client.Jobs().Plan(parsed.Job, true, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error during plan: %w", err)
	}
	if c.diff && reply.Diff != nil {
		diffPrinter{env.Printer, c.Verbose}.job(reply.Diff)
		env.Line()
	}
	printDryRun(env, parsed.Job, reply)
	annotations := cmd.Value(reply.Annotations)
	env.Section("Preemptions:", preemptions(annotations.PreemptedAllocs), "")
	env.Line()
	printWarnings(env.Printer, reply.Warnings)

	options := c.spec.args()
	if env.Config.Namespace != "" {
		options = append(options, "-namespace="+env.Config.Namespace)
	}
	env.Styled(cmd.Bold, "Job Modify Index: %d", reply.JobModifyIndex)
	env.Printf("To submit the job with version verification run:\n\nnomad job run -check-index %d %s\n",
		reply.JobModifyIndex, cmd.ShellWords(slices.Concat(options, args)...))
	env.Printf("With -check-index, the job is refused if someone has changed it since this plan.")

	if cmd.Value(reply.Diff).Type == same {
		return nil
	}
	for _, u := range annotations.DesiredTGUpdates {
		if u.Place+u.Stop+u.Migrate+u.DestructiveUpdate+u.Canary > 0 {
			return cmd.Exit(1)
		}
	}
	return nil
}

func printDryRun(env *cmd.Env, job *api.Job, reply *api.JobPlanResponse) {
	env.Styled(cmd.Bold, "Scheduler dry-run:")
	switch {
	case len(reply.FailedTGAllocs) == 0:
		env.Styled(cmd.Green, "- All tasks successfully allocated.")
	case cmd.Value(job.Type) == api.JobTypeSystem:
		env.Styled(cmd.Yellow, "- WARNING: Failed to place allocations on all nodes.")
	default:
		env.Styled(cmd.Yellow, "- WARNING: Failed to place all allocations.")
	}
	for group, metrics := range view.Sorted(reply.FailedTGAllocs) {
		env.Styled(cmd.Yellow, "  %s", view.Failure(group, metrics, "    "))
	}
	if next := reply.NextPeriodicLaunch; !next.IsZero() && !job.IsParameterized() {
		env.Styled(cmd.Green, "- If submitted now, next periodic launch would be at %s.", view.Upcoming(next, time.Now()))
	}
}

func preemptions(allocs []*api.AllocationListStub) cmd.Table {
	t := cmd.NewTable("Alloc ID", "Job ID", "Task Group")
	for _, alloc := range allocs {
		t.Add(alloc.ID, alloc.JobID, alloc.TaskGroup)
	}
	return t
}
