package namespace

import (
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/specfile"
)

var applyCommand = cmd.Command{
	Name:     "namespace apply",
	Synopsis: "Create or update a namespace",
	Usage:    "<name or file>",
	Help:     "A file, or - for standard input, replaces the whole namespace. With a name, only what the options give changes.",
	Args:     oneArg,
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c apply
		f.Func("description", "Set the description to this `text`.", func(text string) error { c.description = &text; return nil })
		f.RefuseValue("quota", cmd.Enterprise)
		f.BoolVar(&c.json, "json", false, "The file is JSON.")
		return c.run
	},
}

type apply struct {
	description *string
	json        bool
}

func (c *apply) run(ctx context.Context, env *cmd.Env, args []string) (err error) {
	var namespace *api.Namespace
	if info, statErr := os.Stat(args[0]); args[0] == "-" || c.json || statErr == nil && !info.IsDir() {
		namespace, err = c.fromFile(env, args[0])
	} else {
		namespace, err = storedOrNew(ctx, env, args[0])
	}
	if err != nil {
		return err
	}
	if c.description != nil {
		namespace.Description = *c.description
	}
	if _, err := env.Client.Namespaces().Register(namespace, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error applying namespace: %w", err)
	}
	env.Printf("Successfully applied namespace %q!", namespace.Name)
	return nil
}

func storedOrNew(ctx context.Context, env *cmd.Env, name string) (*api.Namespace, error) {
	matches, err := namespaces.Matches(ctx, env, name)
	if len(matches) == 1 && matches[0].Name == name {
		return matches[0], nil
	}
	return &api.Namespace{Name: name}, err
}

// spec is a namespace in HCL. Its blocks convert to the api module's, whose tags do not suit gohcl.
type spec struct {
	Name         string            `hcl:"name"`
	Description  string            `hcl:"description,optional"`
	Quota        string            `hcl:"quota,optional"`
	Meta         map[string]string `hcl:"meta,optional"`
	Capabilities *struct {
		EnabledTaskDrivers   []string `hcl:"enabled_task_drivers,optional"`
		DisabledTaskDrivers  []string `hcl:"disabled_task_drivers,optional"`
		EnabledNetworkModes  []string `hcl:"enabled_network_modes,optional"`
		DisabledNetworkModes []string `hcl:"disabled_network_modes,optional"`
	} `hcl:"capabilities,block"`
	NodePools *choice `hcl:"node_pool_config,block"`
	Vault     *choice `hcl:"vault,block"`
	Consul    *choice `hcl:"consul,block"`
}

type choice struct {
	Default string   `hcl:"default,optional"`
	Allowed []string `hcl:"allowed,optional"`
	Denied  []string `hcl:"denied,optional"`
}

func (c *apply) fromFile(env *cmd.Env, path string) (*api.Namespace, error) {
	file, err := specfile.Read(env, path)
	if err != nil {
		return nil, fmt.Errorf("Error reading the namespace: %w", err)
	}
	if c.json || file.IsJSON() {
		namespace := &api.Namespace{}
		return namespace, file.DecodeJSON(namespace)
	}
	var s spec
	err = file.DecodeHCL(&s)
	return &api.Namespace{
		Name: s.Name, Description: s.Description, Quota: s.Quota, Meta: s.Meta,
		Capabilities:          (*api.NamespaceCapabilities)(s.Capabilities),
		NodePoolConfiguration: (*api.NamespaceNodePoolConfiguration)(s.NodePools),
		VaultConfiguration:    (*api.NamespaceVaultConfiguration)(s.Vault),
		ConsulConfiguration:   (*api.NamespaceConsulConfiguration)(s.Consul),
	}, err
}
