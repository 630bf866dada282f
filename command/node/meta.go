package node

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

var metaGroup = cmd.Command{
	Name:     "node meta",
	Synopsis: "Read and change a node's metadata",
	Help:     "Dynamic metadata overrides that of the agent's configuration. The client stores it, and constraints see it at once.",
}

var metaReadCommand = cmd.Command{
	Name:     "node meta read",
	Synopsis: "Show a node's metadata, and where each key comes from",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := newMeta(f)
		f.Format(&c.format)
		return c.read
	},
}

var metaApplyCommand = cmd.Command{
	Name:     "node meta apply",
	Synopsis: "Set or unset keys of a node's metadata",
	Usage:    "[<key>=<value>...]",
	Args:     cmd.Args{Max: cmd.Many},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := newMeta(f)
		f.StringVar(&c.unset, "unset", "", "Unset these `keys`, separated by commas.")
		return c.apply
	},
}

type meta struct {
	node, unset string
	format      cmd.Format
}

func newMeta(f *cmd.Flags) *meta {
	var c meta
	f.StringVar(&c.node, "node-id", "", "Act on the node with this `id`. Default: the agent's own.")
	return &c
}

// nodeID is empty for the agent's own node.
func (c *meta) nodeID(ctx context.Context, env *cmd.Env) (string, error) {
	if c.node == "" {
		return "", nil
	}
	node, err := find.Nodes.One(ctx, env, c.node)
	return cmd.Value(node).ID, err
}

func (c *meta) read(ctx context.Context, env *cmd.Env, _ []string) error {
	id, err := c.nodeID(ctx, env)
	if err != nil {
		return err
	}
	reply, err := env.Client.Nodes().Meta().Read(id, cmd.Query(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error reading dynamic node metadata: %w", err)
	case c.format.Wanted():
		return env.Data(c.format, reply)
	}
	dynamic := map[string]string{}
	for key, value := range reply.Dynamic {
		if dynamic[key] = "<unset>"; value != nil {
			dynamic[key] = *value
		}
	}
	env.Styled(cmd.Bold, "All Meta")
	env.Pairs(view.Strings(reply.Meta))
	env.Heading("Dynamic Meta")
	env.Pairs(view.Strings(dynamic))
	env.Heading("Static Meta")
	env.Pairs(view.Strings(reply.Static))
	return nil
}

func (c *meta) apply(ctx context.Context, env *cmd.Env, args []string) error {
	set, err := keyValues(args)
	if err != nil {
		return err
	}
	req := &api.NodeMetaApplyRequest{Meta: map[string]*string{}}
	for key, value := range set {
		req.Meta[key] = &value
	}
	for key := range strings.SplitSeq(c.unset, ",") {
		if key = strings.TrimSpace(key); key != "" {
			req.Meta[key] = nil
		}
	}
	if len(req.Meta) == 0 {
		return cmd.UsageError("Must specify -unset or at least 1 key=value pair")
	}
	if req.NodeID, err = c.nodeID(ctx, env); err != nil {
		return err
	}
	if _, err := env.Client.Nodes().Meta().Apply(req, cmd.Query(ctx, "")); err != nil {
		return fmt.Errorf("Error applying dynamic node metadata: %w", err)
	}
	return nil
}

// keyValues reads words of the form key=value. A bare key has an empty value.
func keyValues(words []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		if key == "" || strings.HasPrefix(key, "-") {
			return nil, cmd.UsageError(fmt.Sprintf("%q is not of the form key=value. Options come before arguments.", word))
		}
		pairs[key] = value
	}
	return pairs, nil
}
