package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
	"github.com/drover-sched/drover/command/view"
)

var scaleCommand = cmd.Command{
	Name:     "job scale",
	Synopsis: "Change the count of a group",
	Usage:    "<job> [<group>] <count>",
	Help:     "The group may be left out if the job has only one. The count must be within its scaling policy, and no deployment may be under way.",
	Args:     cmd.Args{Min: 2, Max: 3},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c scale
		f.Uint64Var(&c.checkIndex, "check-index", 0, "Go ahead only if this is still the job's modify `index`. 0 checks nothing.")
		c.follow.Declare(f)
		return c.run
	},
}

type scale struct {
	follow     monitor.Follow
	checkIndex uint64
}

func (c *scale) run(ctx context.Context, env *cmd.Env, args []string) error {
	count, err := strconv.ParseInt(args[len(args)-1], 10, 64)
	if err != nil {
		return fmt.Errorf("The count must be a whole number, not %q", args[len(args)-1])
	}
	status, err := scaleStatus(ctx, env, args[0])
	if err != nil {
		return err
	}
	group, err := groupToScale(status, args[1:len(args)-1])
	if err != nil {
		return err
	}
	reply, _, err := env.Client.Jobs().ScaleWithRequest(status.JobID, &api.ScalingRequest{
		Count: &count, Target: map[string]string{"Job": status.JobID, "Group": group},
		Message: "submitted using the Nomad CLI", JobModifyIndex: c.checkIndex,
	}, cmd.Write(ctx, status.Namespace))
	if err != nil {
		return fmt.Errorf("Error submitting scaling request: %w", err)
	}
	printWarnings(env.Printer, reply.Warnings)
	if c.follow.Detach || reply.EvalID == "" {
		env.Printf("Job scale successful")
	}
	return c.follow.Eval(ctx, env, status.Namespace, reply.EvalID)
}

// scaleStatus finds a job, and reads its counts and events.
func scaleStatus(ctx context.Context, env *cmd.Env, prefix string) (status *api.JobScaleStatusResponse, err error) {
	job, err := find.Job(ctx, env, prefix)
	if err != nil {
		return nil, err
	}
	if status, _, err = env.Client.Jobs().ScaleStatus(*job.ID, cmd.Query(ctx, cmd.Value(job.Namespace))); err != nil {
		return nil, fmt.Errorf("Error querying job: %w", err)
	}
	return status, nil
}

// groupToScale returns the group that the user named, or else the only one.
func groupToScale(status *api.JobScaleStatusResponse, named []string) (string, error) {
	for name := range status.TaskGroups {
		if slices.Contains(named, name) || len(named) == 0 && len(status.TaskGroups) == 1 {
			return name, nil
		}
	}
	if len(named) == 0 {
		return "", cmd.UsageError("Group name required")
	}
	return "", fmt.Errorf("Group %s not found within job", named[0])
}

var scalingEventsCommand = cmd.Command{
	Name:     "job scaling-events",
	Synopsis: "List the latest changes of a job's counts",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c scalingEvents
		f.Verbose(&c.Detail)
		return c.run
	},
}

type scalingEvents struct{ cmd.Detail }

func (c *scalingEvents) run(ctx context.Context, env *cmd.Env, args []string) error {
	status, err := scaleStatus(ctx, env, args[0])
	if err != nil {
		return err
	}
	type groupEvent struct {
		api.ScalingEvent
		group string
	}
	var events []groupEvent
	for name, group := range view.Sorted(status.TaskGroups) {
		for _, event := range group.Events {
			events = append(events, groupEvent{event, name})
		}
	}
	slices.SortStableFunc(events, func(a, b groupEvent) int { return cmp.Compare(b.CreateIndex, a.CreateIndex) })

	t := cmd.NewTable("Task Group", "Count", "PrevCount")
	t.ExtendIf(c.Verbose, "Error", "Message", "Eval ID")
	t.Extend("Date")
	for _, e := range events {
		var count string
		if e.Count != nil {
			count = strconv.FormatInt(*e.Count, 10)
		}
		t.Add(e.group, count, e.PreviousCount)
		t.ExtendIf(c.Verbose, e.Error, e.Message, cmd.Value(e.EvalID))
		t.Extend(cmd.Time(time.Unix(0, int64(e.Time))))
	}
	env.List(t, "No events found")
	return nil
}
