package setup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"

	consul "github.com/hashicorp/consul/api"

	"github.com/drover-sched/drover/command/cmd"
)

// These are Nomad's names, so either program finds what the other made.
const (
	consulMethod = "nomad-workloads"
	consulPolicy = "policy-nomad-tasks"
	consulRole   = "nomad-default-tasks"
)

const consulPolicyRules = `key_prefix "" { policy = "read" }
node_prefix "" { policy = "read" }
service_prefix "" { policy = "read" }
`

const consulAdvice = `
Consul is ready. Give the servers these settings, and every agent a token of its own in CONSUL_HTTP_TOKEN:

consul {
  service_identity {
    aud = ["consul.io"]
    ttl = "1h"
  }

  task_identity {
    aud = ["consul.io"]
    ttl = "1h"
  }
}`

var consulCommand = cmd.Command{
	Name: "setup consul", Synopsis: "Have Consul accept workload identities",
	Help: `Makes an auth method, its binding rules, and a policy and role that let the tasks of the default namespace read.
		What exists is left as it is. Consul is found by the CONSUL_* variables, and the token needs acl:write.`,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := &consulSetup{}
		f.StringVar(&c.jwksURL, "jwks-url", "http://localhost:4646/.well-known/jwks.json", "The `URL` at which Consul finds the servers' public keys.")
		f.StringVar(&c.jwksCAFile, "jwks-ca-file", "", "The `path` of the authority that Consul trusts for that URL.")
		f.BoolVar(&c.destroy, "destroy", false, "Remove what this command makes.")
		f.BoolVar(&c.yes, "y", false, "Go ahead without asking.")
		f.BoolVar(&c.yes, "yes", false, "The same as -y.")
		return c.run
	},
}

type consulSetup struct {
	jwksURL, jwksCAFile string
	destroy, yes        bool
}

// consulPart is one object in Consul.
type consulPart struct {
	name string
	// find returns its ID, or "" if there is none.
	find   func() (string, error)
	create func() error
	remove func(id string) error
}

func (c *consulSetup) run(_ context.Context, env *cmd.Env, _ []string) error {
	method, err := c.authMethod()
	if err != nil {
		return err
	}
	client, err := consul.NewClient(consul.DefaultConfig())
	if err != nil {
		return fmt.Errorf("Error initializing Consul client: %w", err)
	}
	parts, verb := consulParts(client.ACL(), method), "Create"
	if c.destroy {
		slices.Reverse(parts)
		verb = "Remove"
	}
	for _, part := range parts {
		env.Printf("  * %s", part.name)
	}
	if !c.yes {
		if agreed, err := env.Confirm(verb + " these in Consul?"); err != nil || !agreed {
			return errors.Join(err, errors.New("Nothing was changed."))
		}
	}
	for _, part := range parts {
		outcome, err := part.settle(c.destroy)
		if err != nil {
			return fmt.Errorf("Could not set up Consul's %s: %w", part.name, err)
		}
		env.Printf("%s: %s", outcome, part.name)
	}
	if !c.destroy {
		env.Printf(consulAdvice)
	}
	return nil
}

func (p consulPart) settle(destroy bool) (outcome string, _ error) {
	switch id, err := p.find(); {
	case err != nil:
		return "", err
	case id == "" && destroy:
		return "Not there", nil
	case id == "":
		return "Created", p.create()
	case destroy:
		return "Removed", p.remove(id)
	}
	return "Already there", nil
}

func (c *consulSetup) authMethod() (*consul.ACLAuthMethod, error) {
	if parsed, err := url.Parse(c.jwksURL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("-jwks-url must be an http:// or https:// URL, not %q", c.jwksURL)
	}
	claims := map[string]string{}
	for _, name := range []string{"consul_namespace", "nomad_job_id", "nomad_namespace", "nomad_service", "nomad_task"} {
		claims[name] = name
	}
	config := map[string]any{"BoundAudiences": []string{"consul.io"}, "ClaimMappings": claims, "JWKSURL": c.jwksURL, "JWTSupportedAlgs": []string{"RS256"}}
	if c.jwksCAFile != "" {
		authority, err := os.ReadFile(c.jwksCAFile)
		if err != nil {
			return nil, fmt.Errorf("-jwks-ca-file: %w", err)
		}
		config["JWKSCACert"] = string(authority)
	}
	return &consul.ACLAuthMethod{
		Name: consulMethod, DisplayName: consulMethod, Type: "jwt", TokenLocality: "local", Config: config,
		Description: "Accepts the workload identities of services and tasks",
	}, nil
}

// consulParts lists them so that each follows those that it names.
func consulParts(acl *consul.ACL, method *consul.ACLAuthMethod) []consulPart {
	rule := func(whose, selector string, kind consul.BindingRuleBindType, name string) consulPart {
		return consulPart{
			name: "binding rule for " + whose,
			find: func() (string, error) {
				all, _, err := acl.BindingRuleList(consulMethod, nil)
				return idIn(all, func(r *consul.ACLBindingRule) (string, bool) { return r.ID, r.BindType == kind && r.BindName == name }), err
			},
			create: creator(acl.BindingRuleCreate, &consul.ACLBindingRule{AuthMethod: consulMethod, Selector: selector, BindType: kind, BindName: name}),
			remove: remover(acl.BindingRuleDelete),
		}
	}
	return []consulPart{
		{
			name: fmt.Sprintf("auth method %q", consulMethod),
			find: func() (string, error) {
				all, _, err := acl.AuthMethodList(nil)
				return idIn(all, func(m *consul.ACLAuthMethodListEntry) (string, bool) { return m.Name, m.Name == consulMethod }), err
			},
			create: creator(acl.AuthMethodCreate, method),
			remove: remover(acl.AuthMethodDelete),
		},
		rule("services", `"nomad_service" in value`, consul.BindingRuleBindTypeService, "${value.nomad_service}"),
		rule("tasks", `"nomad_service" not in value`, consul.BindingRuleBindTypeRole, "nomad-${value.nomad_namespace}-tasks"),
		{
			name: fmt.Sprintf("policy %q", consulPolicy),
			find: func() (string, error) {
				all, _, err := acl.PolicyList(nil)
				return idIn(all, func(p *consul.ACLPolicyListEntry) (string, bool) { return p.ID, p.Name == consulPolicy }), err
			},
			create: creator(acl.PolicyCreate, &consul.ACLPolicy{Name: consulPolicy, Rules: consulPolicyRules}),
			remove: remover(acl.PolicyDelete),
		},
		{
			name: fmt.Sprintf("role %q", consulRole),
			find: func() (string, error) {
				all, _, err := acl.RoleList(nil)
				return idIn(all, func(r *consul.ACLRole) (string, bool) { return r.ID, r.Name == consulRole }), err
			},
			create: creator(acl.RoleCreate, &consul.ACLRole{Name: consulRole, Policies: []*consul.ACLRolePolicyLink{{Name: consulPolicy}}}),
			remove: remover(acl.RoleDelete),
		},
	}
}

// idIn returns the ID of the first that matches, or "".
func idIn[T any](all []T, match func(T) (id string, ok bool)) string {
	for _, one := range all {
		if id, ok := match(one); ok {
			return id
		}
	}
	return ""
}

func creator[T any](create func(T, *consul.WriteOptions) (T, *consul.WriteMeta, error), object T) func() error {
	return func() error {
		_, _, err := create(object, nil)
		return err
	}
}

func remover(remove func(string, *consul.WriteOptions) (*consul.WriteMeta, error)) func(string) error {
	return func(id string) error {
		_, err := remove(id, nil)
		return err
	}
}
