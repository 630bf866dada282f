package volume

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/specfile"
	"github.com/drover-sched/drover/command/view"
)

// spec is a volume specification file.
type spec struct {
	Type         string       `hcl:"type"`
	ID           string       `hcl:"id,optional"`
	Namespace    string       `hcl:"namespace,optional"`
	Name         string       `hcl:"name,optional"`
	PluginID     string       `hcl:"plugin_id,optional"`
	NodePool     string       `hcl:"node_pool,optional"`
	NodeID       string       `hcl:"node_id,optional"`
	HostPath     string       `hcl:"host_path,optional"`
	Capacity     string       `hcl:"capacity,optional"`
	CapacityMin  string       `hcl:"capacity_min,optional"`
	CapacityMax  string       `hcl:"capacity_max,optional"`
	Capabilities []capability `hcl:"capability,block"`
	Constraints  []constraint `hcl:"constraint,block"`
	Parameters   *struct {
		Values map[string]string `hcl:",remain"`
	} `hcl:"parameters,block"`
}

type capability struct {
	AttachmentMode api.HostVolumeAttachmentMode `hcl:"attachment_mode,optional"`
	AccessMode     api.HostVolumeAccessMode     `hcl:"access_mode,optional"`
}

type constraint struct {
	Attribute string `hcl:"attribute,optional"`
	Operator  string `hcl:"operator,optional"`
	Value     string `hcl:"value,optional"`
	// Short has an operator as its key, as in regexp = "...". The servers refuse an unknown one.
	Short map[string]string `hcl:",remain"`
}

func load(env *cmd.Env, path string) (*api.HostVolume, error) {
	file, err := specfile.Read(env, path)
	if err != nil {
		return nil, err
	}
	return parse(file)
}

func parse(file specfile.File) (*api.HostVolume, error) {
	// The type comes first, so that a CSI volume is refused as that, and not for its keys.
	var head struct {
		Type string   `hcl:"type"`
		Rest hcl.Body `hcl:",remain"`
	}
	if err := file.DecodePlain(&head); err != nil {
		return nil, err
	}
	var s spec
	if err := cmp.Or(requireHost(head.Type), file.DecodePlain(&s)); err != nil {
		return nil, err
	}
	v := &api.HostVolume{
		ID: s.ID, Namespace: s.Namespace, Name: s.Name, PluginID: s.PluginID, NodePool: s.NodePool, NodeID: s.NodeID, HostPath: s.HostPath,
	}
	if s.Parameters != nil {
		v.Parameters = s.Parameters.Values
	}
	for _, c := range s.Capabilities {
		v.RequestedCapabilities = append(v.RequestedCapabilities, new(api.HostVolumeCapability(c)))
	}
	for _, c := range s.Constraints {
		if c.Operator != "" || c.Value != "" || len(c.Short) == 0 {
			v.Constraints = append(v.Constraints, api.NewConstraint(c.Attribute, cmp.Or(c.Operator, "="), c.Value))
		}
		for operator, value := range view.Sorted(c.Short) {
			v.Constraints = append(v.Constraints, api.NewConstraint(c.Attribute, operator, value))
		}
	}
	return v, errors.Join(
		readSize("capacity", s.Capacity, &v.CapacityBytes),
		readSize("capacity_min", s.CapacityMin, &v.RequestedCapacityMinBytes),
		readSize("capacity_max", s.CapacityMax, &v.RequestedCapacityMaxBytes),
	)
}

func readSize(key, text string, into *int64) error {
	var ok bool
	if *into, ok = config.ParseSize(cmp.Or(text, "0")); !ok {
		return fmt.Errorf(`%s: %q is not a size, such as "500MB" or "10GiB"`, key, text)
	}
	return nil
}

const exampleHCL = `type      = "host"
name      = "database"
plugin_id = "mkdir"

# Without node_id, the servers choose a node that meets these.
# node_pool = "default"
constraint {
  attribute = "${attr.kernel.name}"
  operator  = "is_set"
}

# Each way in which jobs may use the volume.
capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}

# The directory's mode. Its owner can be set with uid and gid.
parameters {
  mode = "0755"
}
`

const exampleJSON = `{
  "type": "host",
  "name": "database",
  "plugin_id": "mkdir",
  "constraint": [{"attribute": "${attr.kernel.name}", "operator": "is_set"}],
  "capability": [{"access_mode": "single-node-writer", "attachment_mode": "file-system"}],
  "parameters": [{"mode": "0755"}]
}
`

var initCommand = cmd.Command{
	Name:     "volume init",
	Synopsis: "Write an example of a volume",
	Usage:    "[<file>]",
	Help:     "The file is volume.hcl or volume.json unless another is named. An existing file is never replaced.",
	Args:     cmd.Args{Max: 1},
	Setup: func(f *cmd.Flags) cmd.Run {
		asJSON := f.Bool("json", false, "Write JSON.")
		kind := f.String("type", typeHost, "The volume's `type`. Only host is supported.")
		return func(_ context.Context, env *cmd.Env, args []string) error {
			if err := requireHost(*kind); err != nil {
				return err
			}
			path, text := "volume.hcl", exampleHCL
			if *asJSON {
				path, text = "volume.json", exampleJSON
			}
			if len(args) > 0 {
				path = args[0]
			}
			if err := specfile.Create(path, text); err != nil {
				return fmt.Errorf("Error writing the example: %w", err)
			}
			env.Printf("Example volume specification written to %s", path)
			return nil
		}
	},
}
