package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var roleCommands = []cmd.Command{
	{Name: "acl role", Synopsis: "Manage roles", Help: "A role is a named set of policies. A change to it reaches every token that has it."},
	{Name: "acl role create", Synopsis: "Create a role", API: true, Setup: func(f *cmd.Flags) cmd.Run { return newRoleEdit(f).create }},
	{Name: "acl role delete", Synopsis: "Delete a role", Usage: "<role ID>", Args: oneArg, API: true, Setup: roles.remove("ACL role %s successfully deleted")},
	{
		Name: "acl role info", Synopsis: "Show a role", Usage: "<role ID>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			byName, k := f.Bool("by-name", false, "The argument is the role's name."), roles
			k.get = func(c *api.Client, id string, q *api.QueryOptions) (*api.ACLRole, *api.QueryMeta, error) {
				if *byName {
					return c.ACLRoles().GetByName(id, q)
				}
				return roles.get(c, id, q)
			}
			return k.info(f)
		},
	},
	{Name: "acl role list", Synopsis: "List the roles that you may read", API: true, Setup: roles.all},
	{
		Name: "acl role update", Synopsis: "Change a role", Usage: "<role ID>", Args: oneArg, API: true,
		Help: "Policies are added to those that the role has. To take one away, use -no-merge.",
		Setup: func(f *cmd.Flags) cmd.Run {
			c := newRoleEdit(f)
			f.BoolVar(&c.replace, "no-merge", false, "Keep nothing of the role but its ID.")
			return c.update
		},
	},
}

var roles = kind[api.ACLRole, api.ACLRoleListStub]{
	noun: "ACL role", empty: "No ACL roles found",
	get: func(c *api.Client, id string, q *api.QueryOptions) (*api.ACLRole, *api.QueryMeta, error) {
		return c.ACLRoles().Get(id, q)
	},
	list: func(c *api.Client, q *api.QueryOptions) ([]*api.ACLRoleListStub, *api.QueryMeta, error) {
		return c.ACLRoles().List(q)
	},
	drop: func(c *api.Client, id string, w *api.WriteOptions) (*api.WriteMeta, error) {
		return c.ACLRoles().Delete(id, w)
	},
	table: func(all []*api.ACLRoleListStub) cmd.Table {
		t := cmd.NewTable("ID", "Name", "Description", "Policies")
		for _, r := range all {
			t.Add(r.ID, r.Name, r.Description, policyNames(r.Policies))
		}
		return t
	},
	print: func(env *cmd.Env, r *api.ACLRole) {
		pairs := cmd.Pairs{{"ID", r.ID}, {"Name", r.Name}, {"Description", r.Description}, {"Policies", policyNames(r.Policies)}}
		pairs.Add("Create Index", r.CreateIndex)
		pairs.Add("Modify Index", r.ModifyIndex)
		env.Pairs(pairs)
	},
}

func policyNames(links []*api.ACLRolePolicyLink) string {
	var names []string
	for _, link := range links {
		names = append(names, link.Name)
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

type roleEdit struct {
	name, description string
	policies          []string
	replace           bool
	format            cmd.Format
}

func newRoleEdit(f *cmd.Flags) *roleEdit {
	var c roleEdit
	f.StringVar(&c.name, "name", "", "The role's `name`: up to 128 letters, digits and hyphens.")
	f.StringVar(&c.description, "description", "", "Describe the role with this `text`.")
	f.StringsVar(&c.policies, "policy", "The `name` of a policy for it.")
	f.Format(&c.format)
	return &c
}

// over lays the options over a role. The server drops a policy that is named twice.
func (c *roleEdit) over(role *api.ACLRole) (*api.ACLRole, error) {
	role.Name, role.Description = cmp.Or(c.name, role.Name), cmp.Or(c.description, role.Description)
	for _, name := range c.policies {
		role.Policies = append(role.Policies, &api.ACLRolePolicyLink{Name: name})
	}
	switch {
	case role.Name == "":
		return nil, errors.New("A role needs a -name")
	case len(role.Policies) == 0:
		return nil, errors.New("A role needs at least one -policy")
	}
	return role, nil
}

func (c *roleEdit) create(ctx context.Context, env *cmd.Env, _ []string) error {
	role, err := c.over(&api.ACLRole{})
	if err != nil {
		return err
	}
	if role, _, err = env.Client.ACLRoles().Create(role, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error creating ACL role: %w", err)
	}
	return roles.show(env, c.format, role)
}

func (c *roleEdit) update(ctx context.Context, env *cmd.Env, args []string) error {
	if c.name == "" && c.description == "" && len(c.policies) == 0 {
		return errNoChange
	}
	role, err := roles.fetch(ctx, env, args[0])
	if err != nil {
		return err
	}
	if c.replace {
		role = &api.ACLRole{ID: role.ID}
	}
	if role, err = c.over(role); err != nil {
		return err
	}
	if role, _, err = env.Client.ACLRoles().Update(role, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error updating ACL role: %w", err)
	}
	return roles.show(env, c.format, role)
}
