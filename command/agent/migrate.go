package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/client/handover"
	"github.com/drover-sched/drover/command/cmd"
)

var migrateClientCommand = cmd.Command{
	Name: "operator migrate client", Synopsis: "Prepare a data directory from that of a drained Nomad client",
	Usage: "<old data_dir> <new data_dir>", Args: cmd.Args{Min: 2, Max: 2},
	Help: `The node keeps its ID, its secret, its dynamic metadata and its dynamic host volumes,
		whose files stay where they are. Nothing is written to the old directory.

Drain the node and stop Nomad's agent first, and run this as the agent's user.
		docs/migrating.md gives all the steps, and the way back.`,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c migrateClient
		f.StringVar(&c.from, "old-state-dir", "", "The `directory` that client.state_dir names for Nomad, if it is set.")
		f.StringVar(&c.to, "new-state-dir", "", "The `directory` that client.state_dir will name for Drover, if it is set.")
		f.BoolVar(&c.keepPluginVolumes, "keep-plugin-volumes", false,
			"Keep the volumes of external plugins as registered directories. Nothing will mount, resize or delete them.")
		return c.run
	},
}

type migrateClient struct {
	from, to          string // state directories
	keepPluginVolumes bool
}

func (c *migrateClient) run(_ context.Context, env *cmd.Env, args []string) error {
	oldRoot, newRoot := args[0], args[1]
	if oldRoot == "" || newRoot == "" {
		return cmd.UsageError("A data directory's path cannot be empty")
	}
	c.from = cmp.Or(c.from, filepath.Join(oldRoot, "client"))
	c.to = cmp.Or(c.to, filepath.Join(newRoot, "client"))
	node, err := handover.Read(c.from)
	if err != nil {
		return err
	}
	err = cmp.Or(
		node.Check(c.keepPluginVolumes),
		keepOut(c.to, oldRoot), keepOut(c.to, c.from),
		refuseForeign(filepath.Join(newRoot, "server"), serverTraces),
	)
	if err != nil {
		return err
	}
	if err := fillStateDir(c.to, node); err != nil {
		return fmt.Errorf("Cannot prepare %s: %w", c.to, err)
	}

	env.Printf("Prepared %s for the node %s", c.to, node.ID)
	env.Printf("Keys of dynamic metadata: %d", len(node.Meta))
	env.Printf("Dynamic host volumes: %d", len(node.Volumes))
	for _, volume := range node.Volumes {
		env.Printf("  %s stays in %s: keep that directory", volume.Name, volume.Path)
	}
	env.Printf("Now set data_dir to %s, start Drover, and make the node eligible.", newRoot)
	return nil
}

// keepOut refuses a path, which need not exist, that is in one of Nomad's directories by whatever links.
func keepOut(path, nomads string) error {
	theirs, err := os.Stat(nomads)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	for ; ; dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, theirs) {
			return fmt.Errorf("%s is within Nomad's %s, which is to stay as it is: choose another place", path, nomads)
		}
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
}

// fillStateDir leaves the directory empty after a failure, so that no agent starts as half of a node.
func fillStateDir(dir string, node *handover.Node) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return errors.New("it is not empty")
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	marker, err := claim(dir)
	if err != nil {
		return err
	}
	defer marker.Close()
	if err = node.Write(dir); err != nil {
		written, _ := os.ReadDir(dir)
		for _, entry := range written {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
