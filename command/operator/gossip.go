package operator

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var gossipCommands = []cmd.Command{
	{Name: "operator gossip", Synopsis: "Manage the servers' gossip"},
	{Name: "operator gossip keyring", Synopsis: "Manage the keys that encrypt gossip"},
	{
		Name: "operator gossip keyring generate", Synopsis: "Print a new key for the server block's encrypt",
		Setup: func(*cmd.Flags) cmd.Run { return generateGossipKey },
	},
	{
		Name: "operator gossip keyring list", Synopsis: "List the keys that servers hold", API: true,
		Setup: func(*cmd.Flags) cmd.Run { return listGossipKeys },
	},
	{
		Name: "operator gossip keyring install", Synopsis: "Make all servers accept a key", API: true,
		Usage: "<key>", Args: cmd.Args{Min: 1, Max: 1}, Setup: changeGossipKey("Installed the key", (*api.Agent).InstallKey),
	},
	{
		Name: "operator gossip keyring use", Synopsis: "Make all servers encrypt with an installed key", API: true,
		Usage: "<key>", Args: cmd.Args{Min: 1, Max: 1}, Setup: changeGossipKey("Changed the primary key", (*api.Agent).UseKey),
	},
	{
		Name: "operator gossip keyring remove", Synopsis: "Make all servers forget a key", API: true,
		Usage: "<key>", Args: cmd.Args{Min: 1, Max: 1}, Setup: changeGossipKey("Removed the key", (*api.Agent).RemoveKey),
	},
}

func generateGossipKey(_ context.Context, env *cmd.Env, _ []string) error {
	key := make([]byte, 32)
	rand.Read(key)
	env.Printf("%s", base64.StdEncoding.EncodeToString(key))
	return nil
}

func listGossipKeys(_ context.Context, env *cmd.Env, _ []string) error {
	keyring, err := env.Client.Agent().ListKeys()
	if err != nil {
		return fmt.Errorf("Error listing the gossip keys: %w", err)
	}
	env.Printf("Gathering installed encryption keys...\nKey")
	for _, key := range slices.Sorted(maps.Keys(keyring.Keys)) {
		env.Printf("%s", key)
	}
	return nil
}

func changeGossipKey(done string, change func(*api.Agent, string) (*api.KeyringResponse, error)) func(*cmd.Flags) cmd.Run {
	return func(*cmd.Flags) cmd.Run {
		return func(_ context.Context, env *cmd.Env, args []string) error {
			keyring, err := change(env.Client.Agent(), args[0])
			if err != nil {
				return fmt.Errorf("Error changing the gossip keys: %w", err)
			}
			env.Printf("%s on %d servers", done, keyring.NumNodes)
			return nil
		}
	}
}
