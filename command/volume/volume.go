// Package volume has the commands below `nomad volume` and `nomad plugin`.
package volume

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

// Commands lists the groups and their commands.
var Commands = []cmd.Command{
	{
		Name:     "volume",
		Synopsis: "Manage dynamic host volumes",
		Help:     "A dynamic host volume is a directory of one node, which jobs mount by its name. Drover has no CSI volumes.",
	},
	createCommand, registerCommand, StatusCommand, deleteCommand, initCommand,
	{
		Name:     "volume claim",
		Synopsis: "Manage the claims on sticky volumes",
		Help:     "A claim keeps a group's allocations on the sticky volume that they have used.",
	},
	claimListCommand, claimDeleteCommand,
	{Name: "plugin", Synopsis: "Inspect CSI plugins", Help: "Drover runs no CSI plugins, so its servers list none."},
	pluginStatusCommand,
}

const (
	typeHost = "host"
	typeCSI  = "csi"
)

var (
	oneArg   = cmd.Args{Min: 1, Max: 1}
	errNoCSI = errors.New(`Drover does not support CSI volumes: the type must be "host"`)
)

// requireHost refuses every type of volume but host.
func requireHost(kind string) error {
	switch kind {
	case typeHost:
		return nil
	case typeCSI:
		return errNoCSI
	}
	return fmt.Errorf(`Unknown volume type %q: it must be "host"`, kind)
}

var hostVolumes = find.Kind[*api.HostVolumeStub]{
	Noun: "host volume", NotFound: "no volumes with prefix or ID %q found", UUID: true,
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.HostVolumeStub, *api.QueryMeta, error) {
		return c.HostVolumes().List(nil, q)
	},
	ID:    func(v *api.HostVolumeStub) string { return v.ID },
	Table: func(_ *cmd.Env, all []*api.HostVolumeStub) cmd.Table { return table(all, cmd.Detail{Verbose: true}) },
}

var deleteCommand = cmd.Command{
	Name:     "volume delete",
	Synopsis: "Delete a volume that no allocation uses",
	Usage:    "<id>",
	Help:     "The files of a volume that was created are deleted with it. Those of one that was registered stay.",
	Args:     oneArg,
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		// As in Nomad, the default never reaches a host volume, so no script deletes one by surprise.
		kind := f.String("type", typeCSI, "The volume's `type`. It must be given as host.")
		force := f.Bool("force", false, "Forget the volume even if its node cannot be reached.")
		f.RefuseValue("secret", cmd.NoCSI)
		return func(ctx context.Context, env *cmd.Env, args []string) error {
			if err := requireHost(*kind); err != nil {
				return fmt.Errorf("%w. Pass -type=host.", err)
			}
			volume, err := hostVolumes.One(ctx, env, args[0])
			if err != nil {
				return err
			}
			req := &api.HostVolumeDeleteRequest{ID: volume.ID, Force: *force}
			if _, _, err := env.Client.HostVolumes().Delete(req, cmd.Write(ctx, volume.Namespace)); err != nil {
				return fmt.Errorf("Error deleting volume: %w", err)
			}
			env.Printf("Successfully deleted volume %q!", volume.ID)
			return nil
		}
	},
}
