package acl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

const management = "management"

var bootstrapCommand = cmd.Command{
	Name: "acl bootstrap", Synopsis: "Create the first management token", Usage: "[<file>]", Args: cmd.Args{Max: 1}, API: true,
	Help: "This works once. A file, or - for standard input, gives the token's secret, which must be a UUID. Otherwise the servers choose it.",
	Setup: func(f *cmd.Flags) cmd.Run {
		var c tokenEdit
		f.Format(&c.format)
		return c.bootstrap
	},
}

var tokenCommands = []cmd.Command{
	{Name: "acl token", Synopsis: "Manage tokens", Help: "A token's accessor ID names it, and its secret ID proves it."},
	{
		Name: "acl token create", Synopsis: "Create a token", API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			c := newTokenEdit(f)
			f.BoolVar(&c.global, "global", false, "Mark the token as valid in all regions.")
			f.StringVar(&c.ttl, "ttl", "", "Let it expire after this `duration`. By default it never does.")
			return c.create
		},
	},
	{Name: "acl token delete", Synopsis: "Delete a token", Usage: "<accessor ID>", Args: oneArg, API: true, Setup: tokens.remove("Token %s successfully deleted")},
	{Name: "acl token info", Synopsis: "Show a token, with its secret", Usage: "<accessor ID>", Args: oneArg, API: true, Setup: tokens.info},
	{Name: "acl token list", Synopsis: "List tokens", API: true, Setup: tokens.all},
	{
		Name: "acl token self", Synopsis: "Show the token that you are using", API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c tokenEdit
			f.Format(&c.format)
			return c.self
		},
	},
	{
		Name: "acl token update", Synopsis: "Change a token", Usage: "<accessor ID>", Args: oneArg, API: true,
		Help:  "Any -policy replaces all the token's policies, and any -role-id or -role-name all its roles.",
		Setup: func(f *cmd.Flags) cmd.Run { return newTokenEdit(f).update },
	},
}

var tokens = kind[api.ACLToken, api.ACLTokenListStub]{
	noun: "ACL token", empty: "No tokens found",
	get: func(c *api.Client, id string, q *api.QueryOptions) (*api.ACLToken, *api.QueryMeta, error) {
		return c.ACLTokens().Info(id, q)
	},
	list: func(c *api.Client, q *api.QueryOptions) ([]*api.ACLTokenListStub, *api.QueryMeta, error) {
		return c.ACLTokens().List(q)
	},
	drop: func(c *api.Client, id string, w *api.WriteOptions) (*api.WriteMeta, error) {
		return c.ACLTokens().Delete(id, w)
	},
	table: func(all []*api.ACLTokenListStub) cmd.Table {
		t := cmd.NewTable("Name", "Type", "Global", "Accessor ID", "Expired")
		for _, token := range all {
			expiry := cmd.Value(token.ExpirationTime)
			t.Add(token.Name, token.Type, token.Global, token.AccessorID, !expiry.IsZero() && expiry.Before(time.Now()))
		}
		return t
	},
	print: printToken,
}

func printToken(env *cmd.Env, token *api.ACLToken) {
	pairs, expiry := cmd.Pairs{{"Accessor ID", token.AccessorID}, {"Secret ID", token.SecretID}, {"Name", token.Name}, {"Type", token.Type}}, ""
	if at := cmd.Value(token.ExpirationTime); !at.IsZero() {
		expiry = at.String()
	}
	pairs.Add("Global", token.Global)
	pairs.Add("Create Time", token.CreateTime)
	pairs.Add("Expiry Time", expiry)
	pairs.Add("Create Index", token.CreateIndex)
	pairs.Add("Modify Index", token.ModifyIndex)
	if token.Type == management {
		env.Pairs(append(pairs, cmd.Pairs{{"Policies", "n/a"}, {"Roles", "n/a"}}...))
		return
	}
	pairs.Add("Policies", token.Policies)
	env.Pairs(pairs)
	t := cmd.NewTable("ID", "Name")
	for _, link := range token.Roles {
		t.Add(link.ID, link.Name)
	}
	env.Section("Roles", t, "<none>")
}

type tokenEdit struct {
	name, kind, ttl              string
	policies, roleIDs, roleNames []string
	global                       bool
	format                       cmd.Format
}

func newTokenEdit(f *cmd.Flags) *tokenEdit {
	var c tokenEdit
	f.StringVar(&c.name, "name", "", "A `name` for the token, which need not be unique.")
	f.StringVar(&c.kind, "type", "", "Its `type`: client, as a new one is by default, or management, which may do anything.")
	f.StringsVar(&c.policies, "policy", "The `name` of a policy for a client token.")
	f.StringsVar(&c.roleIDs, "role-id", "The `id` of a role for a client token.")
	f.StringsVar(&c.roleNames, "role-name", "The `name` of a role for a client token.")
	f.Format(&c.format)
	return &c
}

// over lays the options over a token.
func (c *tokenEdit) over(token *api.ACLToken) *api.ACLToken {
	token.Name, token.Type = cmp.Or(c.name, token.Name), cmp.Or(c.kind, token.Type)
	if len(c.policies) > 0 {
		token.Policies = c.policies
	}
	if len(c.roleIDs)+len(c.roleNames) > 0 {
		token.Roles = nil
	}
	for _, name := range slices.Sorted(slices.Values(c.roleNames)) {
		token.Roles = append(token.Roles, &api.ACLTokenRoleLink{Name: name})
	}
	for _, id := range c.roleIDs {
		token.Roles = append(token.Roles, &api.ACLTokenRoleLink{ID: id})
	}
	return token
}

func (c *tokenEdit) create(ctx context.Context, env *cmd.Env, _ []string) error {
	ttl, err := time.ParseDuration(cmp.Or(c.ttl, "0"))
	if err != nil {
		return fmt.Errorf("Error in -ttl: %w", err)
	}
	token, _, err := env.Client.ACLTokens().Create(c.over(&api.ACLToken{Type: "client", Global: c.global, ExpirationTTL: ttl}), cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error creating token: %w", err)
	}
	return tokens.show(env, c.format, token)
}

func (c *tokenEdit) update(ctx context.Context, env *cmd.Env, args []string) error {
	token, err := tokens.fetch(ctx, env, args[0])
	if err != nil {
		return err
	}
	if token, _, err = env.Client.ACLTokens().Update(c.over(token), cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error updating token: %w", err)
	}
	return tokens.show(env, c.format, token)
}

func (c *tokenEdit) self(ctx context.Context, env *cmd.Env, _ []string) error {
	if env.Config.SecretID == "" {
		return errors.New("No token present: set NOMAD_TOKEN or -token")
	}
	token, _, err := env.Client.ACLTokens().Self(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error fetching self token: %w", err)
	}
	return tokens.show(env, c.format, token)
}

func (c *tokenEdit) bootstrap(ctx context.Context, env *cmd.Env, args []string) error {
	var secret string
	if len(args) > 0 {
		text, err := readText(env, args[0])
		if err != nil {
			return fmt.Errorf("Error reading the secret: %w", err)
		}
		if secret = strings.TrimSpace(text); secret == "" {
			return fmt.Errorf("Error reading the secret: %s is empty", args[0])
		}
	}
	token, _, err := env.Client.ACLTokens().BootstrapOpts(secret, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error bootstrapping: %w", err)
	}
	if err = tokens.show(env, c.format, token); err != nil {
		printToken(env, token) // there is no second chance to see the secret
	}
	return err
}
