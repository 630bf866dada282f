package volume

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
	"github.com/drover-sched/drover/internal/uuid"
)

// StatusCommand is also what `nomad status` runs for a volume.
var StatusCommand = cmd.Command{
	Name:     "volume status",
	Synopsis: "List volumes, or show one",
	Usage:    "[<id>]",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.StringVar(&c.kind, "type", "", "Only volumes of this `type`: host or csi.")
		f.StringVar(&c.node, "node", "", "List only the volumes of the node with this `id`.")
		f.StringVar(&c.pool, "node-pool", "", "List only the volumes in this `pool`.")
		f.BoolVar(&c.short, "short", false, "Leave out a volume's capabilities and allocations.")
		f.Verbose(&c.Detail)
		f.Format(&c.format)
		return c.run
	},
}

type status struct {
	cmd.Detail
	format           cmd.Format
	kind, node, pool string
	short            bool
}

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	switch {
	case c.kind == "", c.kind == typeCSI && len(args) == 0:
	case c.kind != typeHost:
		return requireHost(c.kind)
	}
	if len(args) > 0 {
		if c.node != "" || c.pool != "" {
			return cmd.UsageError("-node and -node-pool cannot be used with a volume's ID")
		}
		return c.show(ctx, env, args[0])
	}
	if c.kind != typeCSI {
		if err := c.listHost(ctx, env); err != nil || c.kind == typeHost || c.format.Wanted() {
			return err
		}
		env.Printf("")
	}
	volumes, _, err := env.Client.CSIVolumes().List(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error listing CSI volumes: %w", err)
	}
	t := cmd.NewTable("ID", "Name", "Namespace", "Plugin ID", "Schedulable", "Access Mode")
	for _, v := range volumes {
		t.Add(v.ID, v.Name, v.Namespace, v.PluginID, v.Schedulable, v.AccessMode)
	}
	return printList(env, c.format, volumes, csiHeading, t, "No CSI volumes")
}

func (c *status) listHost(ctx context.Context, env *cmd.Env) error {
	req := &api.HostVolumeListRequest{NodePool: c.pool}
	if c.node != "" {
		req.NodeID = c.node
		if len(c.node) < uuid.Len { // a whole ID may be that of a node which is gone
			node, err := find.Nodes.One(ctx, env, c.node)
			if err != nil {
				return err
			}
			req.NodeID = node.ID
		}
	}
	volumes, _, err := env.Client.HostVolumes().List(req, cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error listing host volumes: %w", err)
	}
	return printList(env, c.format, volumes, "Dynamic Host Volumes", table(volumes, c.Detail), "No dynamic host volumes")
}

const csiHeading = "Container Storage Interface"

func printList(env *cmd.Env, format cmd.Format, data any, heading string, t cmd.Table, empty string) error {
	if format.Wanted() {
		return env.Data(format, data)
	}
	env.Styled(cmd.Bold, "%s", heading)
	env.List(t, empty)
	return nil
}

func table(volumes []*api.HostVolumeStub, d cmd.Detail) cmd.Table {
	t := cmd.NewTable("ID", "Name", "Namespace", "Plugin ID", "Node ID", "Node Pool", "State")
	for _, v := range volumes {
		t.Add(d.ID(v.ID), v.Name, v.Namespace, v.PluginID, d.ID(v.NodeID), v.NodePool, v.State)
	}
	return t
}

func (c *status) show(ctx context.Context, env *cmd.Env, prefix string) error {
	stub, err := hostVolumes.One(ctx, env, prefix)
	if err != nil {
		return err
	}
	v, _, err := env.Client.HostVolumes().Get(stub.ID, cmd.Query(ctx, stub.Namespace))
	if err != nil {
		return fmt.Errorf("Error querying volume: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, v)
	}
	env.Pairs(cmd.Pairs{
		{"ID", v.ID}, {"Name", v.Name}, {"Namespace", v.Namespace}, {"Plugin ID", v.PluginID}, {"Node ID", v.NodeID},
		{"Node Pool", v.NodePool}, {"Capacity", cmd.Bytes(v.CapacityBytes)}, {"State", string(v.State)}, {"Host Path", v.HostPath},
	})
	if c.short {
		return nil
	}
	capabilities := cmd.NewTable("Access Mode", "Attachment Mode")
	for _, capability := range v.RequestedCapabilities {
		capabilities.Add(capability.AccessMode, capability.AttachmentMode)
	}
	env.Section("Capabilities", capabilities, "")
	env.Section("Allocations", view.Allocs(v.Allocations, c.Detail), "No allocations placed")
	return nil
}

var pluginStatusCommand = cmd.Command{
	Name:     "plugin status",
	Synopsis: "List CSI plugins",
	Usage:    "[<id>]",
	Help:     "With an ID, or the start of one, the command lists the plugins that match.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.StringVar(&c.kind, "type", typeCSI, "The plugins' `type`. There is only csi.")
		f.BoolVar(&c.short, "short", false, "Leave out the heading.")
		f.Verbose(&c.Detail)
		f.Format(&c.format)
		return c.plugins
	},
}

func (c *status) plugins(ctx context.Context, env *cmd.Env, args []string) error {
	if c.kind != typeCSI {
		return fmt.Errorf("Unsupported plugin type: %s", c.kind)
	}
	query := cmd.Query(ctx, "")
	if len(args) > 0 {
		query.Prefix = args[0]
	}
	plugins, _, err := env.Client.CSIPlugins().List(query)
	if err != nil {
		return fmt.Errorf("Error listing plugins: %w", err)
	}
	if len(args) > 0 && len(plugins) == 0 {
		return fmt.Errorf("Error listing plugins: no plugins with prefix or ID %q found", args[0])
	}
	t := cmd.NewTable("ID", "Provider", "Controllers Healthy/Expected", "Nodes Healthy/Expected")
	for _, p := range plugins {
		t.Add(c.ID(p.ID), p.Provider,
			fmt.Sprintf("%d/%d", p.ControllersHealthy, p.ControllersExpected), fmt.Sprintf("%d/%d", p.NodesHealthy, p.NodesExpected))
	}
	if c.short && !c.format.Wanted() {
		env.List(t, "No CSI plugins")
		return nil
	}
	return printList(env, c.format, plugins, csiHeading, t, "No CSI plugins")
}
