package eval

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
	"github.com/drover-sched/drover/command/view"
)

// StatusCommand is `nomad eval status`.
var StatusCommand = cmd.Command{
	Name:     "eval status",
	Aliases:  []string{"eval-status"},
	Synopsis: "Show what an evaluation placed, and what it could not",
	Usage:    "<evaluation>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.BoolVar(&c.monitor, "monitor", false, "Follow the evaluation until it ends.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type status struct {
	cmd.Detail
	format  cmd.Format
	monitor bool
}

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	eval, err := find.Evals.One(ctx, env, args[0])
	if err != nil {
		return err
	}
	env.Offer(cmd.EvalPage(eval.ID))
	if c.monitor {
		return monitor.Monitor{Env: env, Namespace: eval.Namespace, Detail: c.Detail}.Eval(ctx, eval.ID)
	}
	query := cmd.Query(ctx, eval.Namespace)
	query.Params = map[string]string{"related": "true"}
	if eval, _, err = env.Client.Evaluations().Info(eval.ID, query); err != nil {
		return fmt.Errorf("Error querying evaluation: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, eval)
	}
	placed, _, err := env.Client.Evaluations().Allocations(eval.ID, cmd.Query(ctx, eval.Namespace))
	if err != nil {
		return fmt.Errorf("Error querying allocations: %w", err)
	}

	env.Pairs(c.summary(eval))
	env.Section("Related Evaluations", c.related(eval.RelatedEvals), "")
	plan := cmd.Value(eval.PlanAnnotations)
	env.Section("Plan Annotations", c.annotations(plan.DesiredTGUpdates), "")
	env.Section("Preempted Allocations", view.EvalAllocs(plan.PreemptedAllocs, c.Detail), "")
	env.Section("Placed Allocations", view.EvalAllocs(placed, c.Detail), "")
	if len(eval.FailedTGAllocs) > 0 {
		env.Heading("Failed Placements")
		for group, metrics := range view.Sorted(eval.FailedTGAllocs) {
			env.Printf("%s\n", view.Failure(group, metrics, "  "))
		}
		if eval.BlockedEval != "" {
			env.Printf("Evaluation %q waiting for additional capacity to place remainder", c.ID(eval.BlockedEval))
		}
	}
	return nil
}

func (c *status) summary(eval *api.Evaluation) (p cmd.Pairs) {
	p.Add("ID", c.ID(eval.ID))
	p.Add("Create Time", c.When(eval.CreateTime))
	p.Add("Modify Time", c.When(eval.ModifyTime))
	p.Add("Status", eval.Status)
	p.Add("Status Description", cmp.Or(eval.StatusDescription, eval.Status))
	p.Add("Type", eval.Type)
	p.Add("TriggeredBy", eval.TriggeredBy)
	p.Add("Job ID", eval.JobID)
	p.Add("Namespace", eval.Namespace)
	p.AddIf(eval.NodeID != "", "Node ID", c.ID(eval.NodeID))
	p.Add("Priority", eval.Priority)
	p.Add("Placement Failures", view.HasFailures(eval))
	p.AddIf(!eval.WaitUntil.IsZero(), "Wait Until", cmd.Time(eval.WaitUntil))
	p.Add("Previous Eval", c.ID(eval.PreviousEval))
	p.Add("Next Eval", c.ID(eval.NextEval))
	p.Add("Blocked Eval", c.ID(eval.BlockedEval))
	return p
}

func (c *status) related(evals []*api.EvaluationStub) cmd.Table {
	t := cmd.NewTable("ID", "Priority", "Triggered By", "Node ID", "Status", "Description")
	for _, e := range evals {
		t.Add(c.ID(e.ID), e.Priority, e.TriggeredBy, c.ID(e.NodeID), e.Status, e.StatusDescription)
	}
	return t
}

// annotations counts the planned changes. The rarer kinds get a column only if they occur, or if verbose.
func (c *status) annotations(groups map[string]*api.DesiredUpdates) cmd.Table {
	const alwaysShown = 5
	names := []string{
		"Ignore", "Place", "Stop", "InPlace", "Destructive",
		"Migrate", "Canary", "Preemptions", "Reschedule Now", "Reschedule Later", "Disconnect", "Reconnect",
	}
	counts := func(u *api.DesiredUpdates) []uint64 {
		return []uint64{
			u.Ignore, u.Place, u.Stop, u.InPlaceUpdate, u.DestructiveUpdate,
			u.Migrate, u.Canary, u.Preemptions, u.RescheduleNow, u.RescheduleLater, u.Disconnect, u.Reconnect,
		}
	}
	shown := make([]bool, len(names))
	for _, updates := range groups {
		for i, count := range counts(updates) {
			shown[i] = shown[i] || i < alwaysShown || c.Verbose || count > 0
		}
	}
	t := cmd.NewTable("Task Group")
	for i, name := range names {
		t.ExtendIf(shown[i], name)
	}
	for group, updates := range view.Sorted(groups) {
		t.Add(group)
		for i, count := range counts(updates) {
			t.ExtendIf(shown[i], count)
		}
	}
	return t
}
