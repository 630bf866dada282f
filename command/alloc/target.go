package alloc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

// target holds the flags with which a job may stand for one of its allocations.
type target struct {
	byJob bool
	group string
}

func (t *target) declare(f *cmd.Flags) {
	f.BoolVar(&t.byJob, "job", false, "The first argument is a job: take any of its allocations, a running one if possible.")
	f.StringVar(&t.group, "group", "", "With -job, take an allocation of the group with this `name`.")
}

// find reads the allocation that id names. For a job, it is one that has the task, if that is not empty.
func (t target) find(ctx context.Context, env *cmd.Env, id, task string) (*api.Allocation, error) {
	if !t.byJob {
		return find.Alloc(ctx, env, id)
	}
	job, err := find.Job(ctx, env, id)
	if err != nil {
		return nil, err
	}
	allocs, _, err := env.Client.Jobs().Allocations(*job.ID, false, cmd.Query(ctx, cmd.Value(job.Namespace)))
	if err != nil {
		return nil, fmt.Errorf("Error querying allocations: %w", err)
	}
	allocs = slices.DeleteFunc(allocs, func(a *api.AllocationListStub) bool { return t.group != "" && a.TaskGroup != t.group })
	if len(allocs) == 0 && t.group != "" {
		return nil, fmt.Errorf("Job %q has no allocations in group %q", *job.ID, t.group)
	} else if len(allocs) == 0 {
		return nil, fmt.Errorf("Job %q has no allocations", *job.ID)
	}
	allocs = prefer(allocs, func(a *api.AllocationListStub) bool { return a.TaskStates[task] != nil })
	allocs = prefer(allocs, func(a *api.AllocationListStub) bool { return a.ClientStatus == api.AllocClientStatusRunning })
	return find.WholeAlloc(ctx, env, allocs[rand.N(len(allocs))])
}

// prefer keeps the good allocations, if there are any.
func prefer(allocs []*api.AllocationListStub, good func(*api.AllocationListStub) bool) []*api.AllocationListStub {
	if !slices.ContainsFunc(allocs, good) {
		return allocs
	}
	return slices.DeleteFunc(allocs, func(a *api.AllocationListStub) bool { return !good(a) })
}

// groupOf returns the specification of an allocation's group, which is empty if its job is unknown.
func groupOf(alloc *api.Allocation) api.TaskGroup {
	return cmd.Value(new(cmd.Value(alloc.Job)).LookupTaskGroup(alloc.TaskGroup))
}

func taskNames(alloc *api.Allocation) (names []string) {
	for _, task := range groupOf(alloc).Tasks {
		names = append(names, task.Name)
	}
	return names
}

// onlyTask names the task that is meant when the user names none.
func onlyTask(alloc *api.Allocation, d cmd.Detail) (string, error) {
	names := taskNames(alloc)
	if len(names) != 1 {
		return "", fmt.Errorf("Allocation %q is running the following tasks:\n  * %s\n\nPlease specify the task.",
			d.ID(alloc.ID), strings.Join(names, "\n  * "))
	}
	return names[0], nil
}
