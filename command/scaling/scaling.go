// Package scaling has the commands below `nomad scaling`.
package scaling

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{Name: "scaling", Synopsis: "Inspect what autoscalers work from"},
	{
		Name:     "scaling policy",
		Synopsis: "Inspect scaling policies",
		Help:     "A policy is a group's scaling block. It bounds the group's count, and carries an autoscaler's settings.",
	},
	listCommand,
	infoCommand,
}

var listCommand = cmd.Command{
	Name:     "scaling policy list",
	Synopsis: "List scaling policies",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c list
		f.StringVar(&c.job, "job", "", "List only those of the job with this `id`.")
		f.StringVar(&c.kind, "type", "", "List only those of this `type`.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type list struct {
	cmd.Detail
	format    cmd.Format
	job, kind string
}

func (c *list) run(ctx context.Context, env *cmd.Env, _ []string) error {
	query := cmd.Query(ctx, "")
	query.Params = map[string]string{"job": c.job, "type": c.kind}
	found, _, err := env.Client.Scaling().ListPolicies(query)
	if err != nil {
		return fmt.Errorf("Error listing scaling policies: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, found)
	}
	env.List(table(found, c.Detail), "No policies found")
	return nil
}

func table(policies []*api.ScalingPolicyListStub, d cmd.Detail) cmd.Table {
	t := cmd.NewTable("ID", "Enabled", "Type", "Target")
	for _, p := range policies {
		t.Add(d.ID(p.ID), p.Enabled, p.Type, describe(p.Target))
	}
	return t
}

func describe(target map[string]string) string {
	return fmt.Sprintf("Namespace:%s,Job:%s,Group:%s", target["Namespace"], target["Job"], target["Group"])
}

var infoCommand = cmd.Command{
	Name:     "scaling policy info",
	Synopsis: "Show a scaling policy",
	Usage:    "<policy>",
	Help:     "With -json or -t and no argument, it lists all policies.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c info
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

var policies = find.Kind[*api.ScalingPolicyListStub]{
	Noun: "scaling policy ID", NotFound: "No scaling policies with prefix or ID %q found", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.ScalingPolicyListStub, *api.QueryMeta, error) {
		return c.Scaling().ListPolicies(q)
	},
	ID: func(policy *api.ScalingPolicyListStub) string { return policy.ID },
	Table: func(_ *cmd.Env, candidates []*api.ScalingPolicyListStub) cmd.Table {
		return table(candidates, cmd.Detail{Verbose: true})
	},
}

type info struct{ list }

func (c *info) run(ctx context.Context, env *cmd.Env, args []string) error {
	if len(args) == 0 && c.format.Wanted() {
		return c.list.run(ctx, env, nil)
	} else if len(args) == 0 {
		return cmd.UsageError("This command takes a <policy>, or -json or -t to list them all")
	}
	stub, err := policies.One(ctx, env, args[0])
	if err != nil {
		return err
	}
	policy, _, err := env.Client.Scaling().GetPolicy(stub.ID, cmd.Query(ctx, stub.Target["Namespace"]))
	if err != nil {
		return fmt.Errorf("Error querying scaling policy: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, policy)
	}
	var p cmd.Pairs
	p.Add("ID", c.ID(policy.ID))
	p.Add("Enabled", cmd.Value(policy.Enabled))
	p.Add("Target", describe(policy.Target))
	p.Add("Min", cmd.Value(policy.Min))
	p.Add("Max", cmd.Value(policy.Max))
	env.Pairs(p)
	env.Heading("Policy:")
	if len(policy.Policy) == 0 {
		env.Printf("<empty>")
		return nil
	}
	return env.Data(cmd.Format{JSON: true}, policy.Policy)
}
