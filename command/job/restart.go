package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/held"
	"github.com/drover-sched/drover/command/monitor"
)

var restartCommand = cmd.Command{
	Name:     "job restart",
	Synopsis: "Restart or replace a job's allocations, a batch at a time",
	Usage:    "<job>",
	Help: `The running tasks of each allocation are restarted where they are. With -reschedule each allocation is replaced instead, perhaps on another node.

A batch is done when its tasks run again. Health checks and the update block play no part. Interrupting the command leaves the remaining allocations alone.`,
	Args: cmd.Args{Min: 1, Max: 1},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c restart
		f.StringsVar(&c.groups, "group", "Take only the allocations of the group with this `name`.")
		f.StringsVar(&c.tasks, "task", "Restart only the task with this `name`.")
		f.BoolVar(&c.allTasks, "all-tasks", false, "Run again the tasks that have finished too, in the order of their lifecycle.")
		f.BoolVar(&c.reschedule, "reschedule", false, "Replace the allocations, held ones included. This uses no reschedule attempt.")
		f.BoolVar(&c.noShutdownDelay, "no-shutdown-delay", false, "Skip shutdown_delay, which may cut off connections.")
		c.pace.declare(f)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type restart struct {
	monitor.Monitor
	pace                                  pace
	groups, tasks                         []string
	allTasks, reschedule, noShutdownDelay bool
}

func (c *restart) run(ctx context.Context, env *cmd.Env, args []string) error {
	switch {
	case len(c.tasks) > 0 && c.allTasks:
		return cmd.UsageError("The -all-tasks option cannot be used with -task")
	case len(c.tasks) > 0 && c.reschedule:
		return cmd.UsageError("The -reschedule option cannot be used with -task")
	}
	if err := c.pace.check(env.Interactive()); err != nil {
		return err
	}
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	if c.reschedule && cmd.Value(job.Type) == api.JobTypeSysbatch {
		return fmt.Errorf("Jobs of type %q are not allowed to be rescheduled.", *job.Type)
	}
	c.Env, c.Namespace = env, cmd.Value(job.Namespace)
	allocs, _, err := env.Client.Jobs().Allocations(*job.ID, false, cmd.Query(ctx, c.Namespace))
	if err != nil {
		return fmt.Errorf("Error retrieving allocations: %w", err)
	}
	if allocs = c.choose(job, allocs); len(allocs) == 0 {
		env.Printf("No allocations to restart")
		return nil
	}
	return c.conclude(c.restartAll(ctx, job, allocs))
}

// choose keeps the allocations to act on.
func (c *restart) choose(job *api.Job, allocs []*api.AllocationListStub) []*api.AllocationListStub {
	return slices.DeleteFunc(allocs, func(alloc *api.AllocationListStub) bool {
		why := c.reasonToSkip(job, alloc)
		if why != "" && c.Verbose {
			c.Note("Skipping allocation %q because %s", alloc.ID, why)
		}
		return why != ""
	})
}

func (c *restart) reasonToSkip(job *api.Job, alloc *api.AllocationListStub) string {
	switch {
	case alloc.DesiredStatus != api.AllocDesiredStatusRun, c.reschedule && alloc.ClientStatus == api.AllocClientStatusComplete:
		return fmt.Sprintf("desired status is %q and client status is %q", alloc.DesiredStatus, alloc.ClientStatus)
	case len(c.groups) > 0 && !slices.Contains(c.groups, alloc.TaskGroup):
		return "it is in none of the groups"
	case len(c.tasks) > 0 && len(c.namedTasks(job, alloc.TaskGroup)) == 0:
		return "it has none of the tasks"
	}
	return ""
}

// namedTasks returns those of a group's tasks that -task names.
func (c *restart) namedTasks(job *api.Job, group string) (names []string) {
	for _, task := range cmd.Value(job.LookupTaskGroup(group)).Tasks {
		if slices.Contains(c.tasks, task.Name) {
			names = append(names, task.Name)
		}
	}
	return names
}

// restartAll works through the batches, and returns what went wrong and whether it got to the end.
func (c *restart) restartAll(ctx context.Context, job *api.Job, allocs []*api.AllocationListStub) (failures []error, finished bool) {
	c.Headline("Restarting %s", counted(len(allocs), "allocation"))
	batches := slices.Collect(slices.Chunk(allocs, c.pace.batchSize(len(allocs))))
	for i, batch := range batches {
		if len(batches[0]) > 1 {
			c.Headline("Restarting batch %d of %d, with %s", i+1, len(batches), counted(len(batch), "allocation"))
		}
		failed := c.restartBatch(ctx, job, batch)
		failures = append(failures, failed...)
		if i < len(batches)-1 && !c.pace.proceed(ctx, c.Monitor, failed) {
			return failures, false
		}
	}
	return failures, true
}

// parallelRestarts keeps a large batch below the connections that an agent allows one host.
const parallelRestarts = 50

func (c *restart) restartBatch(ctx context.Context, job *api.Job, batch []*api.AllocationListStub) []error {
	results := make([]error, len(batch))
	turns := make(chan struct{}, parallelRestarts)
	var all sync.WaitGroup
	for i, stub := range batch {
		turns <- struct{}{}
		all.Go(func() {
			defer func() { <-turns }()
			if err := c.restartOne(ctx, job, stub); err != nil {
				results[i] = fmt.Errorf("Error restarting allocation %q: %w", c.ID(stub.ID), err)
			}
		})
	}
	all.Wait()
	return slices.DeleteFunc(results, func(err error) bool { return err == nil })
}

func (c *restart) restartOne(ctx context.Context, job *api.Job, stub *api.AllocationListStub) error {
	alloc, err := find.WholeAlloc(ctx, c.Env, stub)
	if err != nil {
		return err
	}
	if c.reschedule {
		c.Note("Rescheduling allocation %q for group %q", c.ID(alloc.ID), alloc.TaskGroup)
		query := cmd.Query(ctx, c.Namespace)
		query.Params = map[string]string{"no_shutdown_delay": fmt.Sprint(c.noShutdownDelay)}
		reply, err := c.Env.Client.Allocations().Stop(alloc, query)
		if err != nil {
			return err
		}
		evalID := reply.EvalID
		if *job.Type == api.JobTypeSystem { // whose stopped allocations wait for the next evaluation
			if evalID, _, err = c.Env.Client.Jobs().ForceEvaluate(*job.ID, cmd.Write(ctx, c.Namespace)); err != nil {
				return err
			}
		}
		return c.Replaced(ctx, alloc.ID, evalID)
	}
	tasks := c.namedTasks(job, alloc.TaskGroup)
	if err := c.restartTasks(ctx, alloc, tasks); err != nil {
		return held.Explain(err, alloc)
	}
	return c.Restarted(ctx, alloc, tasks)
}

func (c *restart) restartTasks(ctx context.Context, alloc *api.Allocation, named []string) error {
	allocs, query := c.Env.Client.Allocations(), cmd.Query(ctx, c.Namespace)
	where := fmt.Sprintf("in allocation %q for group %q", c.ID(alloc.ID), alloc.TaskGroup)
	switch {
	case c.allTasks:
		c.Note("Restarting all tasks %s", where)
		return allocs.RestartAllTasks(alloc, query)
	case len(named) == 0:
		c.Note("Restarting running tasks %s", where)
		return allocs.Restart(alloc, "", query)
	}
	var result error
	for _, task := range named {
		c.Note("Restarting task %q %s", task, where)
		result = cmp.Or(result, allocs.Restart(alloc, task, query))
	}
	return result
}

func (c *restart) conclude(failures []error, finished bool) error {
	switch {
	case len(failures) > 0:
		c.Headline("Job restart finished with errors")
		return errors.New("\n" + listFailures(failures))
	case finished:
		c.Headline("Job restart finished")
		c.Env.Printf("\nJob restarted successfully!")
	default:
		c.Headline("Job restart canceled")
	}
	return nil
}

func listFailures(failures []error) string {
	lines := []string{counted(len(failures), "error") + " occurred while restarting job:"}
	for _, failure := range failures {
		lines = append(lines, "* "+failure.Error())
	}
	return strings.Join(lines, "\n")
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
