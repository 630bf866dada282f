package alloc

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/held"
	"github.com/drover-sched/drover/command/view"
)

// nodeWait bounds the questions to an allocation's node, which may be unreachable.
const nodeWait = 5 * time.Second

// StatusCommand is `nomad alloc status`.
var StatusCommand = cmd.Command{
	Name:     "alloc status",
	Aliases:  []string{"alloc-status"},
	Synopsis: "Show an allocation, its tasks and their recent events",
	Usage:    "<allocation>",
	Help:     "With -json or -t and no argument, it lists all allocations.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.BoolVar(&c.short, "short", false, "Show one line for each task.")
		f.BoolVar(&c.stats, "stats", false, "Show all that is measured of each task's memory and CPU.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type status struct {
	cmd.Detail
	format       cmd.Format
	short, stats bool
}

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	if len(args) == 0 {
		return c.list(ctx, env)
	}
	alloc, err := find.Alloc(ctx, env, args[0])
	if err != nil {
		return err
	}
	env.Offer(cmd.AllocPage(alloc.ID))
	if c.format.Wanted() {
		return env.Data(c.format, alloc)
	}
	if c.short {
		age := cmd.Detail{}.When
		env.Pairs(cmd.Pairs{{"ID", alloc.ID}, {"Name", alloc.Name}, {"Created", age(alloc.CreateTime)}, {"Modified", age(alloc.ModifyTime)}})
		env.Section("Tasks", taskSummary(alloc), "")
	} else {
		c.printWhole(ctx, env, alloc)
	}
	if c.Verbose && alloc.Metrics != nil {
		env.Heading("Placement Metrics")
		if reasons := view.Reasons(alloc.Metrics, "  "); reasons != "" {
			env.Printf("%s", reasons)
		}
		env.List(view.Scores(alloc.Metrics), "No nodes were scored")
	}
	return nil
}

func (c *status) list(ctx context.Context, env *cmd.Env) error {
	if !c.format.Wanted() {
		return cmd.UsageError("This command takes an <allocation>, or -json or -t to list them all")
	}
	allocs, _, err := env.Client.Allocations().List(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error querying allocations: %w", err)
	}
	return env.Data(c.format, allocs)
}

// printWhole leaves out what cannot be had from the node, as the rest matters most when that is down.
func (c *status) printWhole(ctx context.Context, env *cmd.Env, alloc *api.Allocation) {
	env.Pairs(c.summary(alloc, eligibleAt(ctx, env, alloc)))
	if isHeld(ctx, env, alloc) {
		env.Heading("Held")
		env.Printf("This allocation has failed, and nothing will replace it until you ask:\n  %s", held.Command(alloc.Namespace, alloc.JobID))
	}
	env.Section("Allocation Addresses"+networkMode(alloc)+":", addresses(alloc), "")

	ctx, cancel := context.WithTimeout(ctx, nodeWait)
	defer cancel()
	if results, err := env.Client.Allocations().Checks(alloc.ID, cmd.Query(ctx, alloc.Namespace)); err == nil {
		env.Section("Nomad Service Checks:", checks(results), "")
	}
	usage, err := env.Client.Allocations().Stats(alloc, cmd.Query(ctx, alloc.Namespace))
	if err != nil {
		usage = &api.AllocResourceUsage{}
	}
	for _, t := range tasksOf(alloc) {
		c.printTask(env, t, cmd.Value(usage.Tasks[t.name]).ResourceUsage)
	}
	if err != nil && c.stats {
		env.Err.Styled(cmd.Yellow, "\nCouldn't retrieve stats: %v", err)
	}
}

// isHeld judges by the job's current version, and says no if that cannot be read.
func isHeld(ctx context.Context, env *cmd.Env, alloc *api.Allocation) bool {
	if alloc.ClientStatus != api.AllocClientStatusFailed {
		return false
	}
	job, _, err := env.Client.Jobs().Info(alloc.JobID, cmd.Query(ctx, alloc.Namespace))
	return err == nil && held.Is(alloc, job)
}

// eligibleAt says when a failed allocation will be replaced, or is zero.
func eligibleAt(ctx context.Context, env *cmd.Env, alloc *api.Allocation) time.Time {
	if alloc.FollowupEvalID == "" || alloc.NextAllocation != "" {
		return time.Time{}
	}
	eval, _, err := env.Client.Evaluations().Info(alloc.FollowupEvalID, cmd.Query(ctx, alloc.Namespace))
	if err != nil || eval.WaitUntil.Before(time.Now()) {
		return time.Time{}
	}
	return eval.WaitUntil
}

func (c *status) summary(alloc *api.Allocation, eligible time.Time) (p cmd.Pairs) {
	p.Add("ID", alloc.ID)
	p.Add("Eval ID", c.ID(alloc.EvalID))
	p.Add("Name", alloc.Name)
	p.Add("Node ID", c.ID(alloc.NodeID))
	p.Add("Node Name", alloc.NodeName)
	p.Add("Job ID", alloc.JobID)
	p.Add("Job Version", cmd.Value(cmd.Value(alloc.Job).Version))
	p.Add("Client Status", alloc.ClientStatus)
	p.Add("Client Description", alloc.ClientDescription)
	p.Add("Desired Status", alloc.DesiredStatus)
	p.Add("Desired Description", alloc.DesiredDescription)
	p.Add("Created", c.When(alloc.CreateTime))
	p.Add("Modified", c.When(alloc.ModifyTime))
	if alloc.DeploymentID != "" {
		deployment := cmd.Value(alloc.DeploymentStatus)
		p.Add("Deployment ID", c.ID(alloc.DeploymentID))
		p.Add("Deployment Health", health(deployment.Healthy))
		p.AddIf(deployment.Canary, "Canary", true)
	}
	if len(cmd.Value(alloc.RescheduleTracker).Events) > 0 && groupOf(alloc).ReschedulePolicy != nil {
		used, allowed := alloc.RescheduleInfo(time.Unix(0, alloc.ModifyTime))
		p.AddIf(allowed > 0, "Reschedule Attempts", fmt.Sprintf("%d/%d", used, allowed))
	}
	p.AddIf(alloc.NextAllocation != "", "Replacement Alloc ID", c.ID(alloc.NextAllocation))
	p.AddIf(!eligible.IsZero(), "Reschedule Eligibility", cmd.Relative(eligible, time.Now()))
	if m := alloc.Metrics; c.Verbose && m != nil {
		p.Add("Evaluated Nodes", m.NodesEvaluated)
		p.Add("Filtered Nodes", m.NodesFiltered)
		p.Add("Exhausted Nodes", m.NodesExhausted)
		p.Add("Allocation Time", m.AllocationTime)
		p.Add("Failures", m.CoalescedFailures)
	}
	return p
}

func health(healthy *bool) string {
	switch {
	case healthy == nil:
		return "unset"
	case *healthy:
		return "healthy"
	default:
		return "unhealthy"
	}
}

func networkMode(alloc *api.Allocation) string {
	networks := cmd.Value(alloc.AllocatedResources).Shared.Networks
	if len(networks) == 0 || networks[0].Mode == "" {
		return ""
	}
	return fmt.Sprintf(" (mode = %q)", networks[0].Mode)
}

func addresses(alloc *api.Allocation) cmd.Table {
	t := cmd.NewTable("Label", "Dynamic", "Address")
	for _, port := range cmd.Value(alloc.AllocatedResources).Shared.Ports {
		address := net.JoinHostPort(port.HostIP, strconv.Itoa(port.Value))
		if port.To > 0 {
			address += " -> " + strconv.Itoa(port.To)
		}
		// Nomad marks static ports as dynamic too, and scripts match its rows.
		t.Add("*"+port.Label, "yes", address)
	}
	return t
}

func checks(results api.AllocCheckStatuses) cmd.Table {
	t := cmd.NewTable("Service", "Task", "Name", "Mode", "Status")
	for _, check := range results {
		t.Add(check.Service, cmp.Or(check.Task, "(group)"), check.Check, check.Mode, check.Status)
	}
	slices.SortFunc(t[1:], slices.Compare)
	return t
}
