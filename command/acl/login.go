package acl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var loginCommand = cmd.Command{
	Name: "login", Synopsis: "Exchange a JWT for an ACL token", API: true,
	Help: "The auth method checks the JWT, and its binding rules say what the new token may do.",
	Setup: func(f *cmd.Flags) cmd.Run {
		var c login
		f.StringVar(&c.method, "method", "", "The `name` of the auth method, if not the default one.")
		f.StringVar(&c.jwt, "login-token", "", "The `jwt` to exchange.")
		f.StringVar(&c.callback, "oidc-callback-addr", "", "Not supported: this `address` is for OIDC login, which Drover lacks.")
		f.Format(&c.format)
		return c.run
	},
}

type login struct {
	method, jwt, callback string
	format                cmd.Format
}

func (c *login) run(ctx context.Context, env *cmd.Env, _ []string) error {
	if c.callback != "" {
		return errors.New("The option -oidc-callback-addr is not supported: Drover does not have OIDC login.")
	}
	all, _, err := env.Client.ACLAuthMethods().List(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error listing ACL auth methods: %w", err)
	}
	at := slices.IndexFunc(all, func(m *api.ACLAuthMethodListStub) bool { return m.Name == c.method || c.method == "" && m.Default })
	switch {
	case at < 0 && c.method == "":
		return errors.New("No auth method is the default, so name one with -method.")
	case at < 0:
		return fmt.Errorf("Auth method %q not found.", c.method)
	case all[at].Type == api.ACLAuthMethodTypeOIDC:
		return fmt.Errorf("OIDC login is not supported, and %q is an OIDC auth method. Use one of type JWT.", all[at].Name)
	case c.jwt == "":
		return cmd.UsageError("This auth method needs a -login-token")
	}
	token, _, err := env.Client.ACLAuth().Login(&api.ACLLoginRequest{AuthMethodName: all[at].Name, LoginToken: strings.TrimSpace(c.jwt)}, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error performing login: %w", err)
	}
	if !c.format.Wanted() {
		env.Printf("Successfully logged in via %s and %s\n", all[at].Type, all[at].Name)
	}
	return tokens.show(env, c.format, token)
}
