package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

const defaultDeadline = time.Hour

var drainCommand = cmd.Command{
	Name:     "node drain",
	Aliases:  []string{"node-drain"},
	Synopsis: "Move all work off a node, or stop doing so",
	Usage:    "<node>",
	Help: "Services leave at the pace of their migrate blocks, batch work may run until the deadline, and system jobs go last. " +
		"The node stays ineligible afterwards.",
	Args: cmd.Args{Max: 1},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c drainer
		f.BoolVar(&c.enable, "enable", false, "Start a drain, or change the one in progress.")
		f.BoolVar(&c.disable, "disable", false, "Cancel any drain, and make the node eligible.")
		f.BoolVar(&c.monitor, "monitor", false, "Only follow the drain in progress.")
		f.StringVar(&c.deadline, "deadline", "", "Stop all that is left after this `duration`. Default: 1h.")
		f.BoolVar(&c.noDeadline, "no-deadline", false, "Wait for as long as it takes.")
		f.BoolVar(&c.force, "force", false, "Stop everything now.")
		f.BoolVar(&c.ignoreSystem, "ignore-system", false, "Leave system jobs running.")
		f.BoolVar(&c.keepIneligible, "keep-ineligible", false, "With -disable, leave the node ineligible.")
		f.BoolVar(&c.detach, "detach", false, "Do not follow the drain.")
		f.StringVar(&c.message, "m", "", "Record this `message` with the drain.")
		f.StringsVar(&c.meta, "meta", "Record this `key=value` with the drain.")
		f.BoolVar(&c.self, "self", false, "Act on the agent's own node.")
		f.BoolVar(&c.yes, "yes", false, "Do not ask before acting on a node that was named by a prefix.")
		return c.run
	},
}

type drainer struct {
	enable, disable, monitor     bool
	noDeadline, force            bool
	ignoreSystem, keepIneligible bool
	detach, self, yes            bool
	deadline, message            string
	meta                         []string
}

func (c *drainer) run(ctx context.Context, env *cmd.Env, args []string) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	node, err := chosenNode(ctx, env, c.self, args)
	switch {
	case err != nil:
		return err
	case c.monitor && node.DrainStrategy == nil:
		env.Printf("No drain strategy set")
		return nil
	case c.monitor:
		progress(env, "Monitoring node %q: Ctrl-C to detach monitoring", node.ID)
		return follow(ctx, env, node.ID, node.ModifyIndex, node.DrainStrategy.IgnoreSystemJobs)
	case !c.self && !c.yes && args[0] != node.ID:
		if sure, err := env.Confirm(fmt.Sprintf("Change the drain of node %q (%s)?", node.ID, node.Name)); !sure {
			return err
		}
	}

	reply, err := env.Client.Nodes().UpdateDrainOpts(node.ID, options, cmd.Write(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error updating drain specification: %w", err)
	case c.disable:
		env.Printf("Node %q drain strategy unset", node.ID)
	case c.detach:
		env.Printf("Node %q drain strategy set", node.ID)
	default:
		progress(env, "Ctrl-C to stop monitoring: will not cancel the node drain")
		progress(env, "Node %q drain strategy set", node.ID)
		return follow(ctx, env, node.ID, reply.LastIndex, c.ignoreSystem)
	}
	return nil
}

// options checks the flags, and returns the request that they make.
func (c *drainer) options() (*api.DrainOptions, error) {
	switch {
	case c.monitor && (c.enable || c.disable):
		return nil, cmd.UsageError("The -monitor flag cannot be used with the '-enable' or '-disable' flags")
	case !c.monitor && c.enable == c.disable:
		return nil, cmd.UsageError("Either the '-enable' or '-disable' flag must be set, unless using '-monitor'")
	case c.disable && (c.deadline != "" || c.force || c.noDeadline || c.ignoreSystem):
		return nil, cmd.UsageError("-disable can't be combined with flags configuring drain strategy")
	case c.deadline != "" && (c.force || c.noDeadline):
		return nil, cmd.UsageError("-deadline can't be combined with -force or -no-deadline")
	case c.force && c.noDeadline:
		return nil, cmd.UsageError("-force and -no-deadline are mutually exclusive")
	}
	meta, err := keyValues(c.meta)
	if err != nil {
		return nil, err
	}
	if c.disable {
		if c.message != "" {
			meta["cancel_message"] = c.message
		}
		return &api.DrainOptions{MarkEligible: !c.keepIneligible, Meta: meta}, nil
	}

	if c.message != "" {
		meta["message"] = c.message
	}
	deadline, err := time.ParseDuration(cmp.Or(c.deadline, defaultDeadline.String()))
	switch {
	case err != nil || deadline <= 0:
		return nil, cmd.UsageError(fmt.Sprintf("The deadline %q is not a positive duration, such as 30m", c.deadline))
	case c.force:
		deadline = -time.Second
	case c.noDeadline:
		deadline = 0
	}
	return &api.DrainOptions{DrainSpec: &api.DrainSpec{Deadline: deadline, IgnoreSystemJobs: c.ignoreSystem}, Meta: meta}, nil
}

// follow reports on a drain until it is complete and its allocations have stopped.
func follow(ctx context.Context, env *cmd.Env, nodeID string, index uint64, ignoreSystem bool) error {
	for news := range env.Client.Nodes().MonitorDrain(ctx, nodeID, index, ignoreSystem) {
		if news.Level == api.MonitorMsgLevelError {
			return errors.New(news.Message)
		}
		progress(env, "%s", news.Message)
	}
	return ctx.Err()
}

func progress(env *cmd.Env, format string, args ...any) {
	env.Printf("%s: %s", cmd.Time(time.Now()), fmt.Sprintf(format, args...))
}

// chosenNode reads the node that either -self or the one argument names.
func chosenNode(ctx context.Context, env *cmd.Env, self bool, args []string) (*api.Node, error) {
	if self == (len(args) == 1) {
		return nil, cmd.UsageError("Node ID must be specified if -self isn't being used, and not otherwise")
	}
	if !self {
		return find.Node(ctx, env, args[0])
	}
	id, err := find.LocalNodeID(env)
	if err != nil {
		return nil, err
	}
	return find.Node(ctx, env, id)
}
