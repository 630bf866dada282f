package pool

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/specfile"
)

var applyCommand = cmd.Command{
	Name:     "node pool apply",
	Synopsis: "Create or replace a node pool from a file",
	Usage:    "<file>",
	Help:     "The file may be - for standard input. 'nomad node pool init' writes an example.",
	Args:     oneArg,
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		isJSON := f.Bool("json", false, "The file is JSON.")
		return func(ctx context.Context, env *cmd.Env, args []string) error {
			pool, err := load(env, args[0], *isJSON)
			if err != nil {
				return fmt.Errorf("Error reading the node pool: %w", err)
			}
			if _, err := env.Client.NodePools().Register(pool, cmd.Write(ctx, "")); err != nil {
				return fmt.Errorf("Error applying node pool: %w", err)
			}
			env.Printf("Successfully applied node pool %q!", pool.Name)
			return nil
		}
	},
}

// spec is a node pool in HCL.
type spec struct {
	Pool struct {
		Name        string                              `hcl:"name,label"`
		Description string                              `hcl:"description,optional"`
		Meta        map[string]string                   `hcl:"meta,optional"`
		IdentityTTL string                              `hcl:"node_identity_ttl,optional"`
		Scheduler   *api.NodePoolSchedulerConfiguration `hcl:"scheduler_config,block"`
	} `hcl:"node_pool,block"`
}

func load(env *cmd.Env, path string, isJSON bool) (*api.NodePool, error) {
	file, err := specfile.Read(env, path)
	if err != nil {
		return nil, err
	}
	if isJSON || file.IsJSON() {
		pool := &api.NodePool{}
		return pool, file.DecodeJSON(pool)
	}
	var s spec
	if err := file.DecodeHCL(&s); err != nil {
		return nil, err
	}
	ttl, err := time.ParseDuration(cmp.Or(s.Pool.IdentityTTL, "0"))
	if err != nil {
		return nil, fmt.Errorf("node_identity_ttl: %w", err)
	}
	return &api.NodePool{
		Name: s.Pool.Name, Description: s.Pool.Description, Meta: s.Pool.Meta,
		NodeIdentityTTL: ttl, SchedulerConfiguration: s.Pool.Scheduler,
	}, nil
}

var examples = map[string]string{
	"hcl": `node_pool "example" {
  description = "Machines set aside for one kind of work"

  meta {
    owner = "platform"
  }

  # How long a node's identity is valid. Nodes renew it by themselves.
  node_identity_ttl = "24h"

  # These override the cluster's settings for the jobs of this pool.
  # scheduler_config {
  #   scheduler_algorithm             = "spread"
  #   memory_oversubscription_enabled = true
  # }
}
`,
	"json": `{
  "Name": "example",
  "Description": "Machines set aside for one kind of work",
  "Meta": {"owner": "platform"},
  "NodeIdentityTTL": "24h"
}
`,
}

var initCommand = cmd.Command{
	Name:     "node pool init",
	Synopsis: "Write an example of a node pool",
	Usage:    "[<file>]",
	Help:     "The file is pool.nomad.hcl or pool.nomad.json unless another is named. An existing file is never replaced.",
	Args:     cmd.Args{Max: 1},
	Setup: func(f *cmd.Flags) cmd.Run {
		syntax := f.String("out", "hcl", "Write this `syntax`: hcl or json.")
		quiet := f.Bool("quiet", false, "Print nothing on success.")
		return func(_ context.Context, env *cmd.Env, args []string) error {
			text, ok := examples[*syntax]
			if !ok {
				return cmd.UsageError(fmt.Sprintf("-out is %q, and must be hcl or json", *syntax))
			}
			path := "pool.nomad." + *syntax
			if len(args) > 0 {
				path = args[0]
			}
			if err := specfile.Create(path, text); err != nil {
				return fmt.Errorf("Error writing the example: %w", err)
			}
			if !*quiet {
				env.Printf("Example node pool specification written to %s", path)
			}
			return nil
		}
	},
}
