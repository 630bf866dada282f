package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/held"
	"github.com/drover-sched/drover/command/view"
)

// StatusCommand is `nomad job status`.
var StatusCommand = cmd.Command{
	Name:     "job status",
	Synopsis: "List jobs, or show one with its allocations",
	Usage:    "[<job>]",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.BoolVar(&c.short, "short", false, "Show only the job's own properties.")
		f.BoolVar(&c.evals, "evals", false, "Show the job's evaluations too.")
		f.BoolVar(&c.allAllocs, "all-allocs", false, "Include the allocations of a purged job that had the same ID.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type status struct {
	cmd.Detail
	format                  cmd.Format
	short, evals, allAllocs bool
}

// report is what has become of a job. Its fields are those of -json.
type report struct {
	Summary          *api.JobSummary
	Allocations      []*api.AllocationListStub
	LatestDeployment *api.Deployment
	Evaluations      []*api.Evaluation
}

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	if len(args) == 0 {
		env.Offer(cmd.JobsPage)
		return c.list(ctx, env)
	}
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	env.Offer(cmd.JobPage(*job.ID, cmd.Value(job.Namespace)))
	if c.short && !c.format.Wanted() {
		env.Pairs(properties(job, time.Now()))
		return nil
	}
	r, err := c.gather(ctx, env.Client, *job.ID, cmd.Value(job.Namespace))
	if err != nil {
		return err
	}
	if c.format.Wanted() {
		return env.Data(c.format, []report{r})
	}
	env.Pairs(properties(job, time.Now()))
	if job.IsPeriodic() || job.IsParameterized() {
		err = printParent(ctx, env, job, r.Summary)
	} else {
		c.printWork(env, job, r)
	}
	if err == nil && !cmd.Value(job.Stop) && r.mayBeStuck() {
		pointToWhy(ctx, env, cmd.Value(job.Namespace), *job.ID, brief)
	}
	return err
}

// mayBeStuck spares the servers a question about a job that is plainly well.
func (r report) mayBeStuck() bool {
	wanted := slices.DeleteFunc(slices.Clone(r.Allocations), func(a *api.AllocationListStub) bool {
		return a.DesiredStatus != api.AllocDesiredStatusRun
	})
	return len(wanted) == 0 || r.LatestDeployment != nil && r.LatestDeployment.Status != api.DeploymentStatusSuccessful ||
		slices.ContainsFunc(r.Evaluations, func(e *api.Evaluation) bool {
			return e.Status == api.EvalStatusPending || e.Status == api.EvalStatusBlocked
		}) ||
		slices.ContainsFunc(wanted, func(a *api.AllocationListStub) bool {
			pending := slices.ContainsFunc(slices.Collect(maps.Values(a.TaskStates)), func(t *api.TaskState) bool { return t.State == "pending" })
			return pending || a.ClientStatus != api.AllocClientStatusRunning && a.ClientStatus != api.AllocClientStatusComplete
		})
}

func (c *status) list(ctx context.Context, env *cmd.Env) error {
	jobs, _, err := env.Client.Jobs().List(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error querying jobs: %w", err)
	}
	if !c.format.Wanted() || len(jobs) == 0 {
		env.List(view.Jobs(jobs, env.AllNamespaces()), "No running jobs")
		return nil
	}
	reports := make([]report, len(jobs))
	for i, job := range jobs {
		if reports[i], err = c.gather(ctx, env.Client, job.ID, job.Namespace); err != nil {
			return err
		}
	}
	return env.Data(c.format, reports)
}

func (c *status) gather(ctx context.Context, client *api.Client, id, namespace string) (r report, err error) {
	jobs := client.Jobs()
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) {
		r.Summary, _, err = jobs.Summary(id, cmd.Query(ctx, namespace))
		return err
	})
	reads.Go(func() (err error) {
		r.Allocations, _, err = jobs.Allocations(id, c.allAllocs, cmd.Query(ctx, namespace))
		return err
	})
	reads.Go(func() (err error) {
		r.LatestDeployment, _, err = jobs.LatestDeployment(id, cmd.Query(ctx, namespace))
		return err
	})
	reads.Go(func() (err error) {
		r.Evaluations, _, err = jobs.Evaluations(id, cmd.Query(ctx, namespace))
		return err
	})
	if err := reads.Wait(); err != nil {
		return report{}, fmt.Errorf("Error querying job %q: %w", id, err)
	}
	return r, nil
}

func properties(job *api.Job, now time.Time) (p cmd.Pairs) {
	p.Add("ID", *job.ID)
	p.Add("Name", cmd.Value(job.Name))
	p.Add("Submit Date", cmd.Time(time.Unix(0, cmd.Value(job.SubmitTime))))
	p.Add("Type", cmd.Value(job.Type))
	p.Add("Priority", cmd.Value(job.Priority))
	p.Add("Datacenters", strings.Join(job.Datacenters, ","))
	p.Add("Namespace", cmd.Value(job.Namespace))
	p.Add("Node Pool", cmd.Value(job.NodePool))
	p.Add("Status", view.JobStatus(cmd.Value(job.Status), cmd.Value(job.Stop)))
	p.Add("Periodic", job.IsPeriodic())
	p.Add("Parameterized", job.IsParameterized())
	token := cmd.Value(job.DispatchIdempotencyToken)
	p.AddIf(token != "", "Idempotency Token", token)
	if job.IsPeriodic() && !job.IsParameterized() {
		switch next := nextLaunch(job, now); {
		case cmd.Value(job.Stop):
			p.Add("Next Periodic Launch", "none (job stopped)")
		case next.IsZero():
			p.Add("Next Periodic Launch", "none")
		default:
			p.Add("Next Periodic Launch", view.Upcoming(next, now))
		}
	}
	return p
}

// printWork shows a job that has allocations of its own.
func (c *status) printWork(env *cmd.Env, job *api.Job, r report) {
	summary := cmd.NewTable("Task Group", "Queued", "Starting", "Running", "Failed", "Complete", "Lost", "Unknown")
	for group, n := range view.Sorted(r.Summary.Summary) {
		summary.Add(group, n.Queued, n.Starting, n.Running, n.Failed, n.Complete, n.Lost, n.Unknown)
	}
	env.Section("Summary", summary, "No task groups")
	if c.evals || c.Verbose {
		evals := cmd.NewTable("ID", "Priority", "Triggered By", "Status", "Placement Failures")
		for _, e := range r.Evaluations {
			evals.Add(c.ID(e.ID), e.Priority, e.TriggeredBy, e.Status, view.HasFailures(e))
		}
		env.Section("Evaluations", evals, "No evals found")
	}
	if failures := r.unplaced(); len(failures) > 0 {
		env.Heading("Placement Failure")
		var groups []string
		for group, metrics := range view.Sorted(failures) {
			groups = append(groups, fmt.Sprintf("Task Group %q:\n%s", group, view.Reasons(metrics, "  ")))
		}
		env.Printf("%s", strings.Join(groups, "\n\n"))
	}
	env.Section("Future Rescheduling Attempts", c.reschedules(job, r, time.Now()), "")
	c.printHeld(env, job, r.Allocations)
	if d := r.LatestDeployment; d != nil {
		env.Heading("Latest Deployment")
		env.Pairs(cmd.Pairs{{"ID", c.ID(d.ID)}, {"Status", d.Status}, {"Description", d.StatusDescription}})
		env.Section("Deployed", view.DeploymentGroups(d), "")
	}
	env.Section("Actions", actionsOf(job), "")
	env.Section("Allocations", view.Allocs(r.Allocations, c.Detail), "No allocations placed")
}

func actionsOf(job *api.Job) cmd.Table {
	t := cmd.NewTable("Action Name", "Task Group", "Task")
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			for _, action := range task.Actions {
				t.Add(action.Name, cmd.Value(group.Name), task.Name)
			}
		}
	}
	return t
}

func (c *status) printHeld(env *cmd.Env, job *api.Job, allocs []*api.AllocationListStub) {
	t := cmd.NewTable("Name", "Held Allocation")
	for _, alloc := range held.Among(allocs, job) {
		t.Add(alloc.Name, c.ID(alloc.ID))
	}
	if len(t) > 1 {
		env.Section("Held", t, "")
		env.Printf("\nThese have failed, and nothing will replace them until you ask:\n  %s", held.Command(cmd.Value(job.Namespace), *job.ID))
	}
}

// unplaced gives the newest reasons why groups were not placed, as long as the job still waits for room.
func (r report) unplaced() map[string]*api.AllocationMetric {
	var blocked bool
	newest := &api.Evaluation{}
	for _, eval := range r.Evaluations {
		blocked = blocked || eval.Status == api.EvalStatusBlocked
		if len(eval.FailedTGAllocs) > 0 && eval.CreateIndex >= newest.CreateIndex {
			newest = eval
		}
	}
	if !blocked {
		return nil
	}
	return newest.FailedTGAllocs
}

// reschedules lists, for each group, the next evaluation that will replace a failed allocation.
func (c *status) reschedules(job *api.Job, r report, now time.Time) cmd.Table {
	next := map[string]*api.Evaluation{}
	for _, alloc := range r.Allocations {
		if alloc.FollowupEvalID == "" || alloc.NextAllocation != "" {
			continue
		}
		i := slices.IndexFunc(r.Evaluations, func(e *api.Evaluation) bool { return e.ID == alloc.FollowupEvalID })
		if i < 0 || !r.Evaluations[i].WaitUntil.After(now) {
			continue
		}
		if eval := r.Evaluations[i]; !eval.WaitUntil.After(cmp.Or(next[alloc.TaskGroup], eval).WaitUntil) {
			next[alloc.TaskGroup] = eval
		}
	}
	t := cmd.NewTable("Task Group")
	t.ExtendIf(c.Verbose, "Reschedule Policy")
	t.Extend("Eval ID", "Eval Time")
	for group, eval := range view.Sorted(next) {
		t.Add(group)
		t.ExtendIf(c.Verbose, cmd.Value(job.LookupTaskGroup(group)).ReschedulePolicy)
		t.Extend(c.ID(eval.ID), cmd.Relative(eval.WaitUntil, now))
	}
	return t
}
