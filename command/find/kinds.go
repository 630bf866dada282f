package find

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// Candidates are listed with whole IDs, as their short ones may be alike.
var whole = cmd.Detail{Verbose: true}

// Jobs finds jobs.
var Jobs = Kind[*api.JobListStub]{
	Noun: "job", NotFound: "No job(s) with prefix or ID %q found",
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.JobListStub, *api.QueryMeta, error) {
		return c.Jobs().List(q)
	},
	ID:    func(job *api.JobListStub) string { return job.ID },
	Table: func(env *cmd.Env, jobs []*api.JobListStub) cmd.Table { return view.Jobs(jobs, env.AllNamespaces()) },
}

// Allocs finds allocations.
var Allocs = Kind[*api.AllocationListStub]{
	Noun: "allocation", NotFound: "No allocation(s) with prefix or id %q found", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.AllocationListStub, *api.QueryMeta, error) {
		return c.Allocations().List(q)
	},
	ID:    func(alloc *api.AllocationListStub) string { return alloc.ID },
	Table: func(_ *cmd.Env, allocs []*api.AllocationListStub) cmd.Table { return view.Allocs(allocs, whole) },
}

// Evals finds evaluations.
var Evals = Kind[*api.Evaluation]{
	Noun: "evaluation", NotFound: "No evaluation(s) with prefix or id %q found", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.Evaluation, *api.QueryMeta, error) {
		return c.Evaluations().List(q)
	},
	ID:    func(eval *api.Evaluation) string { return eval.ID },
	Table: func(_ *cmd.Env, evals []*api.Evaluation) cmd.Table { return view.Evals(evals, whole) },
}

// Nodes finds nodes.
var Nodes = Kind[*api.NodeListStub]{
	Noun: "node", NotFound: "No node(s) with prefix %q found", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.NodeListStub, *api.QueryMeta, error) {
		return c.Nodes().List(q)
	},
	ID:    func(node *api.NodeListStub) string { return node.ID },
	Table: func(_ *cmd.Env, nodes []*api.NodeListStub) cmd.Table { return view.Nodes(nodes, whole, false) },
}

// Job reads the job that prefix names. A whole ID works without the right to list jobs.
func Job(ctx context.Context, env *cmd.Env, prefix string) (*api.Job, error) {
	return jobAmong(ctx, env, prefix, Jobs)
}

func jobAmong(ctx context.Context, env *cmd.Env, prefix string, kind Kind[*api.JobListStub]) (*api.Job, error) {
	if !env.AllNamespaces() {
		// Whatever went wrong here is met again, and reported, below.
		if job, _, err := env.Client.Jobs().Info(prefix, cmd.Query(ctx, "")); err == nil && job.ID != nil && *job.ID == prefix {
			return job, nil
		}
	}
	stub, err := kind.One(ctx, env, prefix)
	if err != nil {
		return nil, err
	}
	job, _, err := env.Client.Jobs().Info(stub.ID, cmd.Query(ctx, stub.Namespace))
	if err != nil {
		return nil, fmt.Errorf("Error querying job: %w", err)
	}
	return job, nil
}

// Alloc reads the allocation that prefix names.
func Alloc(ctx context.Context, env *cmd.Env, prefix string) (*api.Allocation, error) {
	stub, err := Allocs.One(ctx, env, prefix)
	if err != nil {
		return nil, err
	}
	return WholeAlloc(ctx, env, stub)
}

// WholeAlloc reads the allocation that a list's entry stands for.
func WholeAlloc(ctx context.Context, env *cmd.Env, stub *api.AllocationListStub) (*api.Allocation, error) {
	alloc, _, err := env.Client.Allocations().Info(stub.ID, cmd.Query(ctx, stub.Namespace))
	if err != nil {
		return nil, fmt.Errorf("Error querying allocation: %w", err)
	}
	return alloc, nil
}

// Node reads the node that prefix names.
func Node(ctx context.Context, env *cmd.Env, prefix string) (*api.Node, error) {
	stub, err := Nodes.One(ctx, env, prefix)
	if err != nil {
		return nil, err
	}
	node, _, err := env.Client.Nodes().Info(stub.ID, cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error querying node: %w", err)
	}
	return node, nil
}

// LocalNodeID asks the agent for the ID of the node that it runs.
func LocalNodeID(env *cmd.Env) (string, error) {
	self, err := env.Client.Agent().Self()
	if err != nil {
		return "", fmt.Errorf("Error querying agent info: %w", err)
	}
	id := self.Stats["client"]["node_id"]
	if id == "" {
		return "", fmt.Errorf("The agent at %s is not a client", env.Client.Address())
	}
	return id, nil
}
