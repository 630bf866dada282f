package acl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var methodCommands = []cmd.Command{
	{Name: "acl auth-method", Synopsis: "Manage auth methods", Help: "An auth method says whose JWTs can be exchanged for tokens with nomad login."},
	{
		Name: "acl auth-method create", Synopsis: "Create an auth method", API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			c := newMethodEdit(f)
			f.StringVar(&c.method.Name, "name", "", "The method's `name`: up to 128 letters, digits and hyphens.")
			return c.create
		},
	},
	{
		Name: "acl auth-method delete", Synopsis: "Delete an auth method", Usage: "<name>", Args: oneArg, API: true,
		Setup: methods.remove("ACL auth method %s successfully deleted"),
	},
	{Name: "acl auth-method info", Synopsis: "Show an auth method", Usage: "<name>", Args: oneArg, API: true, Setup: methods.info},
	{Name: "acl auth-method list", Synopsis: "List auth methods", API: true, Setup: methods.all},
	{
		Name: "acl auth-method update", Synopsis: "Change an auth method", Usage: "<name>", Args: oneArg, API: true,
		Help:  "Only what the options give changes. A -config replaces the whole configuration.",
		Setup: func(f *cmd.Flags) cmd.Run { return newMethodEdit(f).update },
	},
}

var methods = kind[api.ACLAuthMethod, api.ACLAuthMethodListStub]{
	noun: "ACL auth method", empty: "No ACL auth methods found",
	get: func(c *api.Client, name string, q *api.QueryOptions) (*api.ACLAuthMethod, *api.QueryMeta, error) {
		return c.ACLAuthMethods().Get(name, q)
	},
	list: func(c *api.Client, q *api.QueryOptions) ([]*api.ACLAuthMethodListStub, *api.QueryMeta, error) {
		return c.ACLAuthMethods().List(q)
	},
	drop: func(c *api.Client, name string, w *api.WriteOptions) (*api.WriteMeta, error) {
		return c.ACLAuthMethods().Delete(name, w)
	},
	table: func(all []*api.ACLAuthMethodListStub) cmd.Table {
		t := cmd.NewTable("Name", "Type", "Default")
		for _, m := range all {
			t.Add(m.Name, m.Type, m.Default)
		}
		return t
	},
	print: func(env *cmd.Env, m *api.ACLAuthMethod) {
		pairs := cmd.Pairs{{"Name", m.Name}, {"Type", m.Type}, {"Locality", m.TokenLocality}}
		pairs.Add("Max Token TTL", m.MaxTokenTTL)
		pairs.Add("Token Name Format", m.TokenNameFormat)
		pairs.Add("Default", m.Default)
		pairs.Add("Create Index", m.CreateIndex)
		pairs.Add("Modify Index", m.ModifyIndex)
		env.Pairs(pairs)
		if m.Config != nil {
			env.Heading("Auth Method Config\n")
			env.Pairs(configPairs(m.Config))
		}
	},
}

func configPairs(c *api.ACLAuthMethodConfig) (pairs cmd.Pairs) {
	list := func(key string, values []string) { pairs.Add(key, strings.Join(values, ",")) }
	mapping := func(key string, values map[string]string) {
		var each []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			each = append(each, fmt.Sprintf("{%s: %s}", name, values[name]))
		}
		pairs.Add(key, strings.Join(each, "; "))
	}
	list("JWT Validation Public Keys", c.JWTValidationPubKeys)
	pairs.Add("JWKS URL", c.JWKSURL)
	pairs.Add("OIDC Discovery URL", c.OIDCDiscoveryURL)
	pairs.Add("OIDC Client ID", c.OIDCClientID)
	pairs.Add("OIDC Client Secret", c.OIDCClientSecret)
	if a := c.OIDCClientAssertion; a != nil {
		pairs.Add("OIDC Client Assertion KeySource", a.KeySource)
		pairs.Add("OIDC Client Assertion Algorithm", a.KeyAlgorithm)
		list("OIDC Client Assertion Audience", a.Audience)
		if len(a.ExtraHeaders) > 0 {
			mapping("OIDC Client Assertion Headers", a.ExtraHeaders)
		}
	}
	pairs.Add("OIDC Enable PKCE", c.OIDCEnablePKCE)
	pairs.Add("OIDC Disable UserInfo", c.OIDCDisableUserInfo)
	list("OIDC Scopes", c.OIDCScopes)
	list("Bound audiences", c.BoundAudiences)
	list("Bound issuer", c.BoundIssuer)
	list("Allowed redirects URIs", c.AllowedRedirectURIs)
	list("Discovery CA pem", c.DiscoveryCaPem)
	pairs.Add("JWKS CA cert", c.JWKSCACert)
	list("Signing algorithms", c.SigningAlgs)
	pairs.Add("Expiration Leeway", c.ExpirationLeeway)
	pairs.Add("NotBefore Leeway", c.NotBeforeLeeway)
	pairs.Add("ClockSkew Leeway", c.ClockSkewLeeway)
	mapping("Claim mappings", c.ClaimMappings)
	mapping("List claim mappings", c.ListClaimMappings)
	return pairs
}

type methodEdit struct {
	flags  *cmd.Flags
	method api.ACLAuthMethod
	config string
	format cmd.Format
}

func newMethodEdit(f *cmd.Flags) *methodEdit {
	c := methodEdit{flags: f}
	f.StringVar(&c.method.Type, "type", "", "The `type`: JWT, or OIDC, which can be stored but not logged in with.")
	f.DurationVar(&c.method.MaxTokenTTL, "max-token-ttl", 0, "The `duration` for which its tokens are valid.")
	f.StringVar(&c.method.TokenLocality, "token-locality", "", "The `locality` of its tokens: local or global.")
	f.StringVar(&c.method.TokenNameFormat, "token-name-format", "", "The `template` of their names. Default: ${auth_method_type}-${auth_method_name}.")
	f.BoolVar(&c.method.Default, "default", false, "Use it when nomad login names no method.")
	f.StringVar(&c.config, "config", "", "The configuration as `json`, or @ and a file that has it, or - for standard input.")
	f.Format(&c.format)
	return &c
}

// complete finishes the method from the options that need reading.
func (c *methodEdit) complete(env *cmd.Env) (err error) {
	c.method.Type = strings.ToUpper(c.method.Type)
	if path, isFile := strings.CutPrefix(c.config, "@"); isFile || path == "-" {
		c.config, err = readText(env, path)
	}
	if err == nil && given(c.flags, "config") {
		c.method.Config, err = parseConfig(env, c.config)
	}
	if err != nil {
		return fmt.Errorf("Error reading -config: %w", err)
	}
	return nil
}

// parseConfig warns of each key that it does not know, since a bound that is misspelt keeps nobody out.
func parseConfig(env *cmd.Env, text string) (*api.ACLAuthMethodConfig, error) {
	var config api.ACLAuthMethodConfig
	var sent map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal([]byte(text), &sent), json.Unmarshal([]byte(text), &config)); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		if _, known := reflect.TypeOf(config).FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, key) }); !known {
			env.Err.Styled(cmd.Yellow, "Warning: the key %q in -config is unknown, and has no effect", key)
		}
	}
	return &config, nil
}

func (c *methodEdit) create(ctx context.Context, env *cmd.Env, _ []string) error {
	if m := c.method; m.Name == "" || m.Type == "" || m.TokenLocality == "" || m.MaxTokenTTL == 0 || c.config == "" {
		return errors.New("An auth method needs -name, -type, -token-locality, -max-token-ttl and -config")
	}
	if err := c.complete(env); err != nil {
		return err
	}
	method, _, err := env.Client.ACLAuthMethods().Create(&c.method, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error creating ACL auth method: %w", err)
	}
	return methods.show(env, c.format, method)
}

// update leaves it to the server to keep what is not sent, with the secrets that it does not show.
func (c *methodEdit) update(ctx context.Context, env *cmd.Env, args []string) error {
	if !given(c.flags, "type", "max-token-ttl", "token-locality", "token-name-format", "default", "config") {
		return errNoChange
	}
	if err := c.complete(env); err != nil {
		return err
	}
	method, err := methods.fetch(ctx, env, args[0])
	if err != nil {
		return err
	}
	// Nomad's agents refuse a method without its TTL.
	c.method.Name, c.method.MaxTokenTTL = method.Name, cmp.Or(c.method.MaxTokenTTL, method.MaxTokenTTL)
	if !given(c.flags, "default") {
		c.method.Default = method.Default
	}
	if method, _, err = env.Client.ACLAuthMethods().Update(&c.method, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error updating ACL auth method: %w", err)
	}
	return methods.show(env, c.format, method)
}
