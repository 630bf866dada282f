package job

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
	"github.com/drover-sched/drover/internal/model"
)

var dispatchCommand = cmd.Command{
	Name:     "job dispatch",
	Synopsis: "Launch a child of a parameterized job",
	Usage:    "<job> [<payload file>]",
	Help:     "The payload is read from the file, or from standard input if that is `-`. It may hold up to 16 KiB.",
	Args:     cmd.Args{Min: 1, Max: 2},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c dispatch
		f.StringsVar(&c.meta, "meta", "Give the child a `key=value` that the job declares. May be repeated.")
		f.StringVar(&c.token, "idempotency-token", "", "Launch nothing if a child with this `token` exists.")
		f.StringVar(&c.options.IdPrefixTemplate, "id-prefix-template", "", "Put this `text` in the child's ID.")
		f.IntVar(&c.options.Priority, "priority", 0, "Give the child another `priority` than its parent's.")
		f.BoolVar(&c.detach, "detach", false, "Print the IDs and return at once.")
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type dispatch struct {
	cmd.Detail
	options api.DispatchOptions
	meta    []string
	token   string
	detach  bool
}

func (c *dispatch) run(ctx context.Context, env *cmd.Env, args []string) (err error) {
	c.options.Meta = map[string]string{}
	for _, pair := range c.meta {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("Error parsing meta value: %q is not key=value", pair)
		}
		c.options.Meta[name] = value
	}
	if len(args) > 1 {
		if c.options.Payload, err = readPayload(env, args[1]); err != nil {
			return fmt.Errorf("Error reading input data: %w", err)
		}
	}
	parent, err := find.ParameterizedJob(ctx, env, args[0])
	if err != nil {
		return err
	}

	write := cmd.Write(ctx, *parent.Namespace)
	c.options.JobID, write.IdempotencyToken = *parent.ID, c.token
	child, _, err := env.Client.Jobs().DispatchOpts(&c.options, write)
	if err != nil {
		return fmt.Errorf("Failed to dispatch job: %w", err)
	}
	var ids cmd.Pairs
	ids.Add("Dispatched Job ID", child.DispatchedJobID)
	ids.AddIf(child.EvalID != "", "Evaluation ID", c.ID(child.EvalID))
	env.Pairs(ids)
	env.Offer(cmd.JobPage(child.DispatchedJobID, *parent.Namespace))
	if c.detach || child.EvalID == "" {
		return nil
	}
	env.Printf("")
	return monitor.Monitor{Env: env, Namespace: *parent.Namespace, Detail: c.Detail}.Eval(ctx, child.EvalID)
}

func readPayload(env *cmd.Env, path string) ([]byte, error) {
	from := env.Raw.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	payload, err := io.ReadAll(io.LimitReader(from, model.MaxPayloadSize+1))
	if len(payload) > model.MaxPayloadSize {
		return nil, fmt.Errorf("Payload exceeds maximum size of %d bytes", model.MaxPayloadSize)
	}
	return payload, err
}
