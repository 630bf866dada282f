package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	vault "github.com/hashicorp/vault/api"

	"github.com/drover-sched/drover/command/cmd"
)

const (
	vaultMount = "jwt-nomad"
	// vaultName names both the role and its policy.
	vaultName = "nomad-workloads"

	vaultMountPath  = "sys/auth/" + vaultMount
	vaultConfigPath = "auth/" + vaultMount + "/config"
	vaultPolicyPath = "sys/policies/acl/" + vaultName
	vaultRolePath   = "auth/" + vaultMount + "/role/" + vaultName
)

// vaultPolicy takes the metadata of the alias that a login makes.
const vaultPolicy = `path "secret/data/{{%[1]s.nomad_namespace}}/{{%[1]s.nomad_job_id}}" { capabilities = ["read"] }
path "secret/data/{{%[1]s.nomad_namespace}}/{{%[1]s.nomad_job_id}}/*" { capabilities = ["read"] }
path "secret/metadata/{{%[1]s.nomad_namespace}}/*" { capabilities = ["list"] }
path "secret/metadata/*" { capabilities = ["list"] }
`

const vaultAdvice = `
Vault now takes workload identities. Give every agent this block:

vault {
  enabled   = true
  address   = %q
  namespace = %q

  default_identity {
    aud = ["vault.io"]
    ttl = "1h"
  }
}`

var vaultCommand = cmd.Command{
	Name: "setup vault", Synopsis: "Make Vault accept the identities of tasks",
	Help: `Adds the JWT auth method jwt-nomad, and a role and a policy called nomad-workloads, with which a task
		reads secret/data/<namespace>/<job> and all below it. What exists already is left as it is.

VAULT_ADDR, VAULT_TOKEN and Vault's other variables say which Vault, and in whose name.`,
	API: true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c vaultSetup
		f.StringVar(&c.jwksURL, "jwks-url", "http://localhost:4646/.well-known/jwks.json", "The `URL` at which Vault finds the servers' public keys.")
		f.StringVar(&c.jwksCAFile, "jwks-ca-file", "", "The `path` of the authority that Vault verifies that URL with.")
		f.BoolVar(&c.destroy, "destroy", false, "Remove the method, the role and the policy. That revokes the tokens of all tasks.")
		f.BoolVar(&c.yes, "y", false, "Ask no questions.")
		f.BoolVar(&c.yes, "yes", false, "The same as -y.")
		f.BoolVar(&c.onlyCheck, "check", false, "Change nothing, and list the jobs and nodes that cannot use workload identities. The general options are for this.")
		f.Format(&c.check.format)
		f.Verbose(&c.check.Detail)
		return c.run
	},
}

type vaultSetup struct {
	jwksURL, jwksCAFile string
	destroy, yes        bool
	onlyCheck           bool
	check               vaultCheck

	env    *cmd.Env
	client *vault.Client
}

func (c *vaultSetup) run(ctx context.Context, env *cmd.Env, _ []string) (err error) {
	switch {
	case c.onlyCheck && c.destroy:
		return cmd.UsageError("-check cannot be used with -destroy")
	case c.onlyCheck:
		return c.check.run(ctx, env)
	case c.check != vaultCheck{}:
		return cmd.UsageError("-json, -t and -verbose can only be used with -check")
	}
	c.env = env
	if c.client, err = vault.NewClient(nil); err != nil {
		return err
	}
	question, act := "Add the auth method %q, a role and a policy to the Vault at %s?", c.create
	if c.destroy {
		question, act = "Remove the auth method %q, with its tokens, role and policy, from the Vault at %s?", c.remove
	}
	if !c.yes {
		if agreed, err := env.Confirm(fmt.Sprintf(question, vaultMount, c.client.Address())); err != nil {
			return err
		} else if !agreed {
			return errors.New("Nothing was changed.")
		}
	}
	return act(ctx)
}

func (c *vaultSetup) create(ctx context.Context) error {
	config := map[string]any{"jwks_url": c.jwksURL, "jwt_supported_algs": []string{"EdDSA", "RS256"}, "default_role": vaultName}
	if c.jwksCAFile != "" {
		authority, err := os.ReadFile(c.jwksCAFile)
		if err != nil {
			return fmt.Errorf("-jwks-ca-file: %w", err)
		}
		config["jwks_ca_pem"] = string(authority)
	}
	accessor, err := c.mount(ctx)
	if err != nil {
		return fmt.Errorf("Enabling the auth method %q: %w", vaultMount, err)
	}
	if err := c.ensure(ctx, vaultConfigPath, config); err != nil {
		return fmt.Errorf("%w\nVault must be able to fetch %s. Run this command again once it can.", err, c.jwksURL)
	}
	policy := fmt.Sprintf(vaultPolicy, "identity.entity.aliases."+accessor+".metadata")
	if err := c.ensure(ctx, vaultPolicyPath, map[string]any{"policy": policy}); err != nil {
		return err
	}
	err = c.ensure(ctx, vaultRolePath, map[string]any{
		"role_type": "jwt", "bound_audiences": []string{"vault.io"}, "user_claim": "/nomad_job_id", "user_claim_json_pointer": true,
		"claim_mappings": map[string]string{"nomad_namespace": "nomad_namespace", "nomad_job_id": "nomad_job_id", "nomad_task": "nomad_task"},
		"token_type":     "service", "token_period": "30m", "token_policies": []string{vaultName},
	})
	if err == nil {
		c.env.Printf(vaultAdvice, c.client.Address(), c.client.Namespace())
	}
	return err
}

// mount enables the auth method if need be, and returns its accessor.
func (c *vaultSetup) mount(ctx context.Context) (string, error) {
	methods, err := c.client.Sys().ListAuthWithContext(ctx)
	if err == nil && methods[vaultMount+"/"] == nil {
		if err := c.client.Sys().EnableAuthWithOptionsWithContext(ctx, vaultMount, &vault.EnableAuthOptions{Type: "jwt"}); err != nil {
			return "", err
		}
		c.env.Printf("Created %s", vaultMountPath)
		methods, err = c.client.Sys().ListAuthWithContext(ctx)
	}
	if method := methods[vaultMount+"/"]; method != nil && method.Type == "jwt" {
		return method.Accessor, nil
	}
	return "", cmp.Or(err, errors.New("it is not of the type jwt"))
}

// ensure writes an object, unless there is one: an operator may have changed it.
func (c *vaultSetup) ensure(ctx context.Context, path string, object map[string]any) error {
	old, err := c.client.Logical().ReadWithContext(ctx, path)
	if err != nil {
		return fmt.Errorf("Reading %s: %w", path, err)
	} else if old != nil {
		c.env.Printf("Left %s as it is", path)
		return nil
	}
	if _, err := c.client.Logical().WriteWithContext(ctx, path, object); err != nil {
		return fmt.Errorf("Writing %s: %w", path, err)
	}
	text, err := json.MarshalIndent(object, "", "  ")
	c.env.Printf("Created %s: %s", path, text)
	return err
}

func (c *vaultSetup) remove(ctx context.Context) error {
	for _, path := range []string{vaultMountPath, vaultPolicyPath} { // the role goes with its method
		if _, err := c.client.Logical().DeleteWithContext(ctx, path); err != nil {
			return fmt.Errorf("Removing %s: %w", path, err)
		}
		c.env.Printf("Removed %s", path)
	}
	return nil
}
