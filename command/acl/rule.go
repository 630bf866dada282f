package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var ruleCommands = []cmd.Command{
	{Name: "acl binding-rule", Synopsis: "Manage binding rules", Help: "A binding rule gives a policy or a role to those who log in with certain claims."},
	{
		Name: "acl binding-rule create", Synopsis: "Create a binding rule", API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			c := newRuleEdit(f)
			f.StringVar(&c.rule.AuthMethod, "auth-method", "", "The `name` of the auth method that the rule is for.")
			return c.create
		},
	},
	{
		Name: "acl binding-rule delete", Synopsis: "Delete a binding rule", Usage: "<rule ID>", Args: oneArg, API: true,
		Setup: rules.remove("ACL binding rule %s successfully deleted"),
	},
	{Name: "acl binding-rule info", Synopsis: "Show a binding rule", Usage: "<rule ID>", Args: oneArg, API: true, Setup: rules.info},
	{Name: "acl binding-rule list", Synopsis: "List binding rules", API: true, Setup: rules.all},
	{
		Name: "acl binding-rule update", Synopsis: "Change a binding rule", Usage: "<rule ID>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			c := newRuleEdit(f)
			f.BoolVar(&c.replace, "no-merge", false, "Keep nothing of the rule but its ID and its auth method.")
			return c.update
		},
	},
}

var rules = kind[api.ACLBindingRule, api.ACLBindingRuleListStub]{
	noun: "ACL binding rule", empty: "No ACL binding rules found",
	get: func(c *api.Client, id string, q *api.QueryOptions) (*api.ACLBindingRule, *api.QueryMeta, error) {
		return c.ACLBindingRules().Get(id, q)
	},
	list: func(c *api.Client, q *api.QueryOptions) ([]*api.ACLBindingRuleListStub, *api.QueryMeta, error) {
		return c.ACLBindingRules().List(q)
	},
	drop: func(c *api.Client, id string, w *api.WriteOptions) (*api.WriteMeta, error) {
		return c.ACLBindingRules().Delete(id, w)
	},
	table: func(all []*api.ACLBindingRuleListStub) cmd.Table {
		t := cmd.NewTable("ID", "Description", "Auth Method")
		for _, r := range all {
			t.Add(r.ID, r.Description, r.AuthMethod)
		}
		return t
	},
	print: func(env *cmd.Env, r *api.ACLBindingRule) {
		pairs := cmd.Pairs{
			{"ID", r.ID}, {"Description", r.Description}, {"Auth Method", r.AuthMethod},
			{"Selector", strconv.Quote(r.Selector)}, {"Bind Type", r.BindType}, {"Bind Name", r.BindName},
		}
		pairs.Add("Create Time", r.CreateTime)
		pairs.Add("Modify Time", r.ModifyTime)
		pairs.Add("Create Index", r.CreateIndex)
		pairs.Add("Modify Index", r.ModifyIndex)
		env.Pairs(pairs)
	},
}

type ruleEdit struct {
	rule    api.ACLBindingRule
	replace bool
	format  cmd.Format
}

func newRuleEdit(f *cmd.Flags) *ruleEdit {
	var c ruleEdit
	f.StringVar(&c.rule.Description, "description", "", "Describe the rule with this `text`.")
	f.StringVar(&c.rule.Selector, "selector", "", "Apply it only if the mapped claims match the `expression`.")
	f.StringVar(&c.rule.BindType, "bind-type", "", "The `type` of what it gives: role, policy or management.")
	f.StringVar(&c.rule.BindName, "bind-name", "", "The `name` of the role or policy, which may use ${value.<claim>}.")
	f.Format(&c.format)
	return &c
}

func (c *ruleEdit) create(ctx context.Context, env *cmd.Env, _ []string) error {
	if c.rule.AuthMethod == "" || c.rule.BindType == "" {
		return errors.New("A binding rule needs -auth-method and -bind-type")
	}
	rule, _, err := env.Client.ACLBindingRules().Create(&c.rule, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error creating ACL binding rule: %w", err)
	}
	return rules.show(env, c.format, rule)
}

func (c *ruleEdit) update(ctx context.Context, env *cmd.Env, args []string) error {
	switch {
	case c.rule == api.ACLBindingRule{}:
		return errNoChange
	case c.replace && c.rule.BindType == "":
		return errors.New("With -no-merge, a binding rule needs -bind-type")
	}
	old, err := rules.fetch(ctx, env, args[0])
	if err != nil {
		return err
	}
	rule := &c.rule
	rule.ID, rule.AuthMethod = old.ID, old.AuthMethod
	if !c.replace {
		rule.Description, rule.Selector = cmp.Or(rule.Description, old.Description), cmp.Or(rule.Selector, old.Selector)
		if rule.BindType = cmp.Or(rule.BindType, old.BindType); rule.BindType != management {
			rule.BindName = cmp.Or(rule.BindName, old.BindName)
		}
	}
	if rule, _, err = env.Client.ACLBindingRules().Update(rule, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error updating ACL binding rule: %w", err)
	}
	return rules.show(env, c.format, rule)
}
