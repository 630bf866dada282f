package command

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api/contexts"

	"github.com/drover-sched/drover/command/alloc"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/deployment"
	"github.com/drover-sched/drover/command/eval"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/job"
	"github.com/drover-sched/drover/command/node"
	"github.com/drover-sched/drover/command/volume"
)

var statusCommand = cmd.Command{
	Name:     "status",
	Synopsis: "Show a job, allocation, evaluation, deployment, node or volume",
	Usage:    "[<id>]",
	Help:     "The ID, or the start of one, decides what is shown. Without one, the command lists the jobs.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

// statusKind is a kind of object that `nomad status` can show.
type statusKind struct {
	title   string
	context contexts.Context
	show    *cmd.Command
}

func statusKinds() []statusKind {
	return []statusKind{
		{"Jobs", contexts.Jobs, &job.StatusCommand},
		{"Allocs", contexts.Allocs, &alloc.StatusCommand},
		{"Evals", contexts.Evals, &eval.StatusCommand},
		{"Deployments", contexts.Deployments, &deployment.StatusCommand},
		{"Nodes", contexts.Nodes, &node.StatusCommand},
		{"Host volumes", contexts.HostVolumes, &volume.StatusCommand},
	}
}

// among returns the IDs that prefix stands for. One character is too few for a UUID, and Nomad's servers ignore an odd last digit.
func (k statusKind) among(found []string, prefix string) []string {
	if k.context == contexts.Jobs {
		return found
	}
	prefix = strings.ToLower(prefix)
	return slices.DeleteFunc(found, func(id string) bool { return !find.CouldBeUUID(prefix) || !strings.HasPrefix(id, prefix) })
}

type status struct{ cmd.Detail }

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	show := &job.StatusCommand
	if len(args) > 0 {
		kind, err := kindOf(ctx, env, args[0])
		if err != nil {
			return err
		}
		show = kind.show
	}
	return show.Call(ctx, env, slices.Concat([]string{"-verbose=" + strconv.FormatBool(c.Verbose), "--"}, args)...)
}

// kindOf finds the one kind that prefix matches, of those that the user may see.
func kindOf(ctx context.Context, env *cmd.Env, prefix string) (*statusKind, error) {
	result, _, err := env.Client.Search().PrefixSearch(prefix, contexts.All, cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error querying search with id: %w", err)
	}
	var found []*statusKind
	var candidates []string
	for _, kind := range statusKinds() {
		switch ids := kind.among(result.Matches[kind.context], prefix); {
		case slices.Contains(ids, prefix):
			return &kind, nil
		case len(ids) > 0:
			found = append(found, &kind)
			candidates = append(candidates, kind.title+":\n"+strings.Join(ids, ", "))
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("Unable to resolve ID: %q", prefix)
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("Multiple matches found for id %q\n\n%s", prefix, strings.Join(candidates, "\n\n"))
	}
}
