package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var policyCommands = []cmd.Command{
	{Name: "acl policy", Synopsis: "Manage policies", Help: "A policy is a named set of rules."},
	{
		Name: "acl policy apply", Synopsis: "Create or replace a policy", Usage: "<name> <file>", Args: cmd.Args{Min: 2, Max: 2}, API: true,
		Help: "The file, or - for standard input, has the rules. The option -namespace, but not NOMAD_NAMESPACE, " +
			"attaches the policy to the tasks of that namespace.",
		Setup: func(f *cmd.Flags) cmd.Run {
			c := policyApply{flags: f}
			f.StringVar(&c.description, "description", "", "Describe the policy with this `text`.")
			f.StringVar(&c.workload.JobID, "job", "", "Attach it only to this `job`. Needs -namespace.")
			f.StringVar(&c.workload.Group, "group", "", "Attach it only to this `group`. Needs -job.")
			f.StringVar(&c.workload.Task, "task", "", "Attach it only to this `task`. Needs -group.")
			return c.run
		},
	},
	{Name: "acl policy delete", Synopsis: "Delete a policy", Usage: "<name>", Args: oneArg, API: true, Setup: policies.remove("Successfully deleted %s policy!")},
	{Name: "acl policy info", Synopsis: "Show a policy and its rules", Usage: "<name>", Args: oneArg, API: true, Setup: policies.info},
	{Name: "acl policy list", Synopsis: "List the policies that you may read", API: true, Setup: policies.all},
	{
		Name: "acl policy self", Synopsis: "List the policies of your token or workload identity", API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c policySelf
			f.Format(&c.format)
			return c.run
		},
	},
}

var policies = kind[api.ACLPolicy, api.ACLPolicyListStub]{
	noun: "ACL policy", empty: "No policies found",
	get: func(c *api.Client, name string, q *api.QueryOptions) (*api.ACLPolicy, *api.QueryMeta, error) {
		return c.ACLPolicies().Info(name, q)
	},
	list: func(c *api.Client, q *api.QueryOptions) ([]*api.ACLPolicyListStub, *api.QueryMeta, error) {
		return c.ACLPolicies().List(q)
	},
	drop: func(c *api.Client, name string, w *api.WriteOptions) (*api.WriteMeta, error) {
		return c.ACLPolicies().Delete(name, w)
	},
	table: func(all []*api.ACLPolicyListStub) cmd.Table {
		t := cmd.NewTable("Name", "Description")
		for _, p := range all {
			t.Add(p.Name, p.Description)
		}
		return t
	},
	print: printPolicy,
}

func printPolicy(env *cmd.Env, p *api.ACLPolicy) {
	pairs := cmd.Pairs{{"Name", p.Name}, {"Description", p.Description}}
	pairs.Add("CreateIndex", p.CreateIndex)
	pairs.Add("ModifyIndex", p.ModifyIndex)
	env.Pairs(pairs)
	if j := p.JobACL; j != nil {
		env.Heading("Associated Workload")
		env.Pairs(cmd.Pairs{{"Namespace", j.Namespace}, {"JobID", j.JobID}, {"Group", j.Group}, {"Task", j.Task}})
	}
	env.Heading("Rules")
	env.Printf("\n%s", p.Rules)
}

type policyApply struct {
	flags       *cmd.Flags
	description string
	workload    api.JobACL
}

func (c *policyApply) run(ctx context.Context, env *cmd.Env, args []string) (err error) {
	policy := &api.ACLPolicy{Name: args[0], Description: c.description}
	c.workload.Namespace = c.flags.Lookup("namespace").Value.String()
	switch w := c.workload; {
	case w.JobID != "" && w.Namespace == "":
		return errors.New("-namespace is required if -job is set")
	case w.Group != "" && w.JobID == "":
		return errors.New("-job is required if -group is set")
	case w.Task != "" && w.Group == "":
		return errors.New("-group is required if -task is set")
	case w.Namespace != "":
		policy.JobACL = &w
	}
	if policy.Rules, err = readText(env, args[1]); err != nil {
		return fmt.Errorf("Error reading the rules: %w", err)
	}
	if _, err := env.Client.ACLPolicies().Upsert(policy, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error writing ACL policy: %w", err)
	}
	env.Printf("Successfully wrote %q ACL policy!", policy.Name)
	return nil
}

type policySelf struct{ format cmd.Format }

func (c *policySelf) run(ctx context.Context, env *cmd.Env, _ []string) error {
	own, _, err := env.Client.ACLPolicies().Self(cmd.Query(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error fetching your policies: %w", err)
	case c.format.Wanted():
		return env.Data(c.format, own)
	}
	// A workload identity has no token, so an error here means only that.
	if token, _, err := env.Client.ACLTokens().Self(cmd.Query(ctx, "")); err == nil && token.Type == management {
		env.Printf("This is a management token. No individual policies are assigned.")
		return nil
	}
	const unattached, whole = "<unavailable>", "<not specified>"
	t := cmd.NewTable("Name", "Job ID", "Group Name", "Task Name")
	for _, p := range own {
		if j := p.JobACL; j != nil {
			t.Add(p.Name, cmp.Or(j.JobID, whole), cmp.Or(j.Group, whole), cmp.Or(j.Task, whole))
		} else {
			t.Add(p.Name, unattached, unattached, unattached)
		}
	}
	env.List(t, policies.empty)
	return nil
}
