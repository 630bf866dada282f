package debug

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	capi "github.com/hashicorp/consul/api"
	vapi "github.com/hashicorp/vault/api"

	"github.com/drover-sched/drover/command/cmd"
)

// questions are what is asked of Consul or Vault, by the file that takes the answer.
type questions map[string]func(context.Context) (any, error)

type integration struct{ once, repeated questions }

func (c *capture) ask(ctx context.Context, dir string, all questions) {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	for file, question := range all {
		c.bundle.writeJSON(dir+file, func() (any, error) { return question(ctx) })
	}
}

// integrations has Consul and Vault, each only if the user has given its address.
func (c *capture) integrations() (all []integration, err error) {
	if cmp.Or(c.consul.address, os.Getenv(capi.HTTPAddrEnvName)) != "" {
		consul, err := c.consul.connect()
		if err != nil {
			return nil, fmt.Errorf("Error configuring the Consul client: %w", err)
		}
		all = append(all, consul)
	}
	if cmp.Or(c.vault.address, os.Getenv(vapi.EnvVaultAddress)) != "" {
		vault, err := c.vault.connect()
		if err != nil {
			return nil, fmt.Errorf("Error configuring the Vault client: %w", err)
		}
		all = append(all, vault)
	}
	return all, nil
}

// connection is the flags that Consul and Vault have in common.
type connection struct{ address, token, cert, key, caFile, caPath string }

func (c *connection) declare(f *cmd.Flags, product, addressFlag string) {
	prefix := strings.ToLower(product) + "-"
	f.StringVar(&c.address, prefix+addressFlag, "", "Also capture the state of the "+product+" at this `address`. The usual variables of its CLI work too.")
	f.StringVar(&c.token, prefix+"token", "", "The `token` for "+product+".")
	f.StringVar(&c.cert, prefix+"client-cert", "", "The `file` of the certificate to show "+product+".")
	f.StringVar(&c.key, prefix+"client-key", "", "The `file` of that certificate's key.")
	f.StringVar(&c.caFile, prefix+"ca-cert", "", "The `file` of the CA that vouches for "+product+".")
	f.StringVar(&c.caPath, prefix+"ca-path", "", "A `directory` of such CAs.")
}

type consulFlags struct {
	connection
	tokenFile, auth string
}

func (c *consulFlags) declare(f *cmd.Flags) {
	c.connection.declare(f, "Consul", "http-addr")
	f.StringVar(&c.tokenFile, "consul-token-file", "", "The `file` that holds the token for Consul.")
	f.StringVar(&c.auth, "consul-auth", "", "The `user:password` for Consul.")
}

func (c *consulFlags) connect() (integration, error) {
	config := capi.DefaultConfig()
	config.Address, config.TokenFile = cmp.Or(c.address, config.Address), cmp.Or(c.tokenFile, config.TokenFile)
	if user, password, _ := strings.Cut(c.auth, ":"); user != "" {
		config.HttpAuth = &capi.HttpBasicAuth{Username: user, Password: password}
	}
	tls := &config.TLSConfig
	tls.CertFile, tls.KeyFile = cmp.Or(c.cert, tls.CertFile), cmp.Or(c.key, tls.KeyFile)
	tls.CAFile, tls.CAPath = cmp.Or(c.caFile, tls.CAFile), cmp.Or(c.caPath, tls.CAPath)
	client, err := capi.NewClient(config)
	get := func(path string) func(context.Context) (any, error) {
		return func(ctx context.Context) (answer any, err error) {
			_, err = client.Raw().Query(path, &answer, (&capi.QueryOptions{Token: c.token}).WithContext(ctx))
			return answer, err
		}
	}
	return integration{
		once:     questions{"consul-agent-self.json": get("/v1/agent/self"), "consul-agent-members.json": get("/v1/agent/members")},
		repeated: questions{"consul-agent-metrics.json": get("/v1/agent/metrics"), "consul-leader.json": get("/v1/status/leader")},
	}, err
}

type vaultFlags struct{ connection }

func (v *vaultFlags) declare(f *cmd.Flags) { v.connection.declare(f, "Vault", "address") }

func (v *vaultFlags) connect() (integration, error) {
	config := vapi.DefaultConfig()
	config.Address = cmp.Or(v.address, config.Address)
	if err := config.ConfigureTLS(&vapi.TLSConfig{ClientCert: v.cert, ClientKey: v.key, CACert: v.caFile, CAPath: v.caPath}); err != nil {
		return integration{}, err
	}
	client, err := vapi.NewClient(config)
	if err != nil {
		return integration{}, err
	}
	client.SetToken(cmp.Or(v.token, client.Token()))
	return integration{once: questions{
		"vault-sys-health.json": func(ctx context.Context) (any, error) { return client.Sys().HealthWithContext(ctx) },
	}}, nil
}
