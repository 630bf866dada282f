package command

import (
	"context"
	"fmt"
	"net/url"

	"github.com/hashicorp/nomad/api/contexts"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var uiCommand = cmd.Command{
	Name:     "ui",
	Synopsis: "Open the web UI in a browser",
	Usage:    "[<id>]",
	Help:     "With the ID of a job, an allocation, an evaluation or a node, or the start of one, it opens that page.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c ui
		f.BoolVar(&c.authenticate, "authenticate", false, "Sign the browser in with your token, through a one-time token in the address.")
		f.BoolVar(&c.showURL, "show-url", false, "Print the address, and open no browser.")
		return c.run
	},
}

type ui struct{ authenticate, showURL bool }

func (c *ui) run(ctx context.Context, env *cmd.Env, args []string) (err error) {
	var page cmd.WebPage
	if len(args) > 0 {
		if page, err = pageFor(ctx, env, args[0]); err != nil {
			return err
		}
	}
	address, err := env.URL(page)
	if err != nil {
		return err
	}
	target, err := url.Parse(address)
	if err != nil {
		return fmt.Errorf("Error parsing the agent's address: %w", err)
	}
	query := target.Query()
	if env.Config.Namespace != "" && page == "" {
		query.Set("namespace", env.Config.Namespace)
	}
	target.RawQuery = query.Encode()
	announcement := fmt.Sprintf("Opening URL %q", target)
	if c.authenticate {
		oneTime, _, err := env.Client.ACLTokens().UpsertOneTimeToken(cmd.Write(ctx, ""))
		if err != nil {
			return fmt.Errorf("Could not get one-time token: %w", err)
		}
		query.Set("ott", oneTime.OneTimeSecretID)
		target.RawQuery = query.Encode()
		announcement += " with one-time token"
	}
	if c.showURL {
		env.Printf("URL for web UI: %s", target)
		return nil
	}
	env.Printf("%s", announcement)
	return cmd.Browse(target.String())
}

func pageFor(ctx context.Context, env *cmd.Env, prefix string) (cmd.WebPage, error) {
	kind, err := kindOf(ctx, env, prefix)
	if err != nil {
		return "", err
	}
	switch kind.context {
	case contexts.Jobs:
		job, err := find.Job(ctx, env, prefix)
		if err != nil {
			return "", err
		}
		return cmd.JobPage(*job.ID, cmd.Value(job.Namespace)), nil
	case contexts.Allocs:
		return pageOfOne(ctx, env, prefix, find.Allocs, cmd.AllocPage)
	case contexts.Evals:
		return pageOfOne(ctx, env, prefix, find.Evals, cmd.EvalPage)
	case contexts.Nodes:
		return pageOfOne(ctx, env, prefix, find.Nodes, cmd.NodePage)
	default:
		return "", fmt.Errorf("%s have no page in the web UI", kind.title)
	}
}

func pageOfOne[T any](ctx context.Context, env *cmd.Env, prefix string, kind find.Kind[T], page func(id string) cmd.WebPage) (cmd.WebPage, error) {
	found, err := kind.One(ctx, env, prefix)
	if err != nil {
		return "", err
	}
	return page(kind.ID(found)), nil
}
