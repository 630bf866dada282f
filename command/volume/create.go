package volume

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

const fileHelp = "The file may be - for standard input. 'nomad volume init' writes an example. One that has an id updates that volume."

var createCommand = cmd.Command{
	Name:     "volume create",
	Synopsis: "Have a node make a volume",
	Usage:    "<file>",
	Help:     fileHelp + " The command waits until the volume is ready.",
	Args:     oneArg,
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := newWriter(f)
		f.BoolVar(&c.detach, "detach", false, "Return without waiting for the volume to be ready.")
		f.Verbose(&c.Detail)
		return c.create
	},
}

var registerCommand = cmd.Command{
	Name:     "volume register",
	Synopsis: "Offer a node's existing directory as a volume",
	Usage:    "<file>",
	Help:     fileHelp + " It must name a node_id and a host_path.",
	Args:     oneArg,
	API:      true,
	Setup:    func(f *cmd.Flags) cmd.Run { return newWriter(f).register },
}

type writer struct {
	cmd.Detail
	id     string
	detach bool
}

func newWriter(f *cmd.Flags) *writer {
	var c writer
	f.StringVar(&c.id, "id", "", "Update the volume with this `id`, or the start of one.")
	f.Refuse("policy-override", cmd.Enterprise)
	return &c
}

func (c *writer) read(ctx context.Context, env *cmd.Env, path string) (*api.HostVolume, error) {
	volume, err := load(env, path)
	if err != nil {
		return nil, fmt.Errorf("Error reading the volume: %w", err)
	}
	if c.id == "" {
		return volume, nil
	}
	known, err := hostVolumes.One(ctx, env, c.id)
	if err != nil {
		return nil, err
	}
	if volume.ID != "" && volume.ID != known.ID {
		return nil, fmt.Errorf("-id names volume %s, and the file names %s", known.ID, volume.ID)
	}
	volume.ID = known.ID
	return volume, nil
}

func (c *writer) register(ctx context.Context, env *cmd.Env, args []string) error {
	volume, err := c.read(ctx, env, args[0])
	if err != nil {
		return err
	}
	reply, _, err := env.Client.HostVolumes().Register(&api.HostVolumeRegisterRequest{Volume: volume}, cmd.Write(ctx, volume.Namespace))
	if err != nil {
		return fmt.Errorf("Error registering volume: %w", err)
	}
	env.Printf("Registered host volume %s with ID %s", reply.Volume.Name, reply.Volume.ID)
	return nil
}

func (c *writer) create(ctx context.Context, env *cmd.Env, args []string) error {
	volume, err := c.read(ctx, env, args[0])
	if err != nil {
		return err
	}
	reply, _, err := env.Client.HostVolumes().Create(&api.HostVolumeCreateRequest{Volume: volume}, cmd.Write(ctx, volume.Namespace))
	if err != nil {
		return fmt.Errorf("Error creating volume: %w", err)
	}
	volume = reply.Volume
	if c.detach {
		env.Printf("Created host volume %s with ID %s", volume.Name, volume.ID)
		return nil
	}
	env.Printf("==> Created host volume %s with ID %s", volume.Name, volume.ID)
	env.Printf("==> %s: Monitoring volume %q...", cmd.Time(time.Now()), c.ID(volume.ID))
	for query := cmd.Query(ctx, volume.Namespace); volume.State == api.HostVolumeStatePending; {
		var meta *api.QueryMeta
		if volume, meta, err = env.Client.HostVolumes().Get(volume.ID, query); err != nil {
			return fmt.Errorf("Error monitoring volume: %w", err)
		}
		query.WaitIndex = meta.LastIndex
	}
	if volume.State != api.HostVolumeStateReady {
		return fmt.Errorf("Volume %q is %s", volume.Name, volume.State)
	}
	env.Printf("==> %s: Volume %q ready", cmd.Time(time.Now()), volume.Name)
	return nil
}
