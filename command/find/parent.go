package find

import (
	"context"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// PeriodicJob is Job, for which only periodic jobs count: their children's IDs start with theirs.
func PeriodicJob(ctx context.Context, env *cmd.Env, prefix string) (*api.Job, error) {
	return jobAmong(ctx, env, prefix, jobsThatAre("periodic", func(j *api.JobListStub) bool { return j.Periodic }))
}

// ParameterizedJob is Job, for which only parameterized jobs count.
func ParameterizedJob(ctx context.Context, env *cmd.Env, prefix string) (*api.Job, error) {
	return jobAmong(ctx, env, prefix, jobsThatAre("parameterized", func(j *api.JobListStub) bool { return j.ParameterizedJob }))
}

func jobsThatAre(adjective string, is func(*api.JobListStub) bool) Kind[*api.JobListStub] {
	kind := Jobs
	kind.NotFound = "No " + adjective + " job(s) with prefix or ID %q found"
	kind.List = func(client *api.Client, q *api.QueryOptions) ([]*api.JobListStub, *api.QueryMeta, error) {
		jobs, meta, err := Jobs.List(client, q)
		return slices.DeleteFunc(jobs, func(j *api.JobListStub) bool { return !is(j) }), meta, err
	}
	return kind
}
