package eval

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var deleteCommand = cmd.Command{
	Name:     "eval delete",
	Synopsis: "Delete evaluations while the scheduler is paused",
	Usage:    "[<evaluation>]",
	Help: "This is for clearing a backlog in an outage. The work of a deleted evaluation is not done until its job has another. " +
		"Give a whole ID, or -filter.",
	Args: cmd.Args{Max: 1},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c remove
		f.StringVar(&c.filter, "filter", "", "Delete those in the namespace that match the `expression`.")
		f.BoolVar(&c.yes, "yes", false, "Do not ask before deleting by filter.")
		return c.run
	},
}

type remove struct {
	filter string
	yes    bool
}

func (c *remove) run(ctx context.Context, env *cmd.Env, ids []string) error {
	if (c.filter == "") == (len(ids) == 0) {
		return cmd.UsageError("Give either an evaluation ID or -filter")
	}
	settings, _, err := env.Client.Operator().SchedulerGetConfiguration(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error querying scheduler configuration: %w", err)
	}
	if !cmd.Value(settings.SchedulerConfig).PauseEvalBroker {
		return errors.New("Eval broker is not paused\n" +
			"Pause it with 'nomad operator scheduler set-config -pause-eval-broker=true', and resume it with =false afterwards.")
	}
	if c.filter != "" && !c.yes {
		if sure, err := c.confirm(ctx, env); !sure {
			return err
		}
	}

	reply, _, err := env.Client.Evaluations().DeleteOpts(&api.EvalDeleteRequest{EvalIDs: ids, Filter: c.filter}, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error deleting evaluations: %w", err)
	}
	switch count := max(reply.Count, len(ids)); count {
	case 0:
		env.Printf("No evaluations were deleted")
	case 1:
		env.Printf("Successfully deleted 1 evaluation")
	default:
		env.Printf("Successfully deleted %d evaluations", count)
	}
	return nil
}

func (c *remove) confirm(ctx context.Context, env *cmd.Env) (bool, error) {
	query := cmd.Query(ctx, "")
	query.Filter = c.filter
	matching, _, err := env.Client.Evaluations().Count(query)
	if err != nil {
		return false, fmt.Errorf("Error counting evaluations: %w", err)
	}
	return env.Confirm(fmt.Sprintf("Evaluations that match: %d. Delete them?", matching.Count))
}
