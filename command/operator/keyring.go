package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var rootKeyCommands = []cmd.Command{
	{Name: "operator root", Synopsis: "Manage the keys of variables and identities"},
	{
		Name:     "operator root keyring",
		Synopsis: "Manage root keys",
		Help:     "A root key encrypts variables, and signs the identities of nodes and tasks.",
	},
	{
		Name:     "operator root keyring list",
		Synopsis: "List root keys",
		API:      true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c keyList
			f.Verbose(&c.Detail)
			return c.run
		},
	},
	{
		Name:     "operator root keyring rotate",
		Synopsis: "Make a new root key",
		Help:     "Give -now or -prepublish. The earlier keys go on decrypting and verifying.",
		API:      true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c keyRotation
			f.BoolVar(&c.now, "now", false, "Use the key at once.")
			f.DurationVar(&c.prepublish, "prepublish", 0, "Publish the key now, and use it after this `time`, so that outside verifiers know it by then.")
			f.BoolVar(&c.full, "full", false, "Also encrypt every variable with the new key, in the background.")
			f.Verbose(&c.Detail)
			return c.run
		},
	},
	{
		Name:     "operator root keyring remove",
		Synopsis: "Remove a root key that is not in use",
		Usage:    "<whole key ID>",
		Args:     cmd.Args{Min: 1, Max: 1},
		API:      true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c keyRemoval
			f.BoolVar(&c.force, "force", false, "Revoke the identities that the key has signed. A key that encrypts a variable stays even so.")
			return c.run
		},
	},
}

type keyList struct{ cmd.Detail }

func (c *keyList) run(ctx context.Context, env *cmd.Env, _ []string) error {
	keys, _, err := env.Client.Keyring().List(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error listing root keys: %w", err)
	}
	env.Table(keyTable(c.Detail, keys...))
	return nil
}

type keyRotation struct {
	cmd.Detail
	now, full  bool
	prepublish time.Duration
}

func (c *keyRotation) run(ctx context.Context, env *cmd.Env, _ []string) error {
	if c.prepublish < 0 || c.now == (c.prepublish > 0) {
		return cmd.UsageError(`One of "-now" or "-prepublish" must be used.`)
	}
	options := &api.KeyringRotateOptions{Full: c.full}
	if !c.now {
		options.PublishTime = time.Now().Add(c.prepublish).UnixNano()
	}
	key, _, err := env.Client.Keyring().Rotate(options, cmd.Write(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error rotating the root key: %w", err)
	}
	env.Table(keyTable(c.Detail, key))
	return nil
}

type keyRemoval struct{ force bool }

func (c *keyRemoval) run(ctx context.Context, env *cmd.Env, args []string) error {
	if _, err := env.Client.Keyring().Delete(&api.KeyringDeleteOptions{KeyID: args[0], Force: c.force}, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error removing the root key: %w", err)
	}
	env.Printf("Removed encryption key %s", args[0])
	return nil
}

func keyTable(detail cmd.Detail, keys ...*api.RootKeyMeta) cmd.Table {
	table := cmd.NewTable("Key", "State", "Create Time", "Publish Time")
	for _, key := range keys {
		table.Add(detail.ID(key.KeyID), key.State, cmd.Time(time.Unix(0, key.CreateTime)), cmd.Time(time.Unix(0, key.PublishTime)))
	}
	return table
}
