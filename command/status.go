package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/command/alloc"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/deployment"
	"github.com/drover-sched/drover/command/eval"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/job"
	"github.com/drover-sched/drover/command/node"
)

var statusCommand = cmd.Command{
	Name:     "status",
	Synopsis: "Show a job, allocation, evaluation, deployment or node",
	Usage:    "[<id>]",
	Help:     "The ID, or the start of one, decides what is shown. Without one, the command lists the jobs.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.Verbose(&c.Detail)
		f.RefuseUI()
		return c.run
	},
}

// statusKind is a kind of object that `nomad status` searches.
type statusKind struct {
	title string
	ids   func(context.Context, *cmd.Env, string) ([]string, error)
	show  *cmd.Command
}

func statusKinds() []statusKind {
	return []statusKind{
		{"Jobs", find.Jobs.MatchingIDs, &job.StatusCommand},
		{"Allocs", find.Allocs.MatchingIDs, &alloc.StatusCommand},
		{"Evals", find.Evals.MatchingIDs, &eval.StatusCommand},
		{"Deployments", find.Deployments.MatchingIDs, &deployment.StatusCommand},
		{"Nodes", find.Nodes.MatchingIDs, &node.StatusCommand},
	}
}

type status struct{ cmd.Detail }

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) (err error) {
	show := &job.StatusCommand
	if len(args) > 0 {
		if show, err = commandFor(ctx, env, args[0]); err != nil {
			return err
		}
	}
	return show.Call(ctx, env, slices.Concat([]string{"-verbose=" + strconv.FormatBool(c.Verbose), "--"}, args)...)
}

// commandFor finds the one kind that prefix matches. A kind that the user may not list does not hide the others.
func commandFor(ctx context.Context, env *cmd.Env, prefix string) (*cmd.Command, error) {
	var found []*cmd.Command
	var candidates []string
	var failure error
	for _, kind := range statusKinds() {
		switch ids, err := kind.ids(ctx, env, prefix); {
		case err != nil && failure == nil:
			failure = err
		case slices.Contains(ids, prefix):
			return kind.show, nil
		case len(ids) > 0:
			found = append(found, kind.show)
			candidates = append(candidates, kind.title+":\n"+strings.Join(ids, ", "))
		}
	}
	switch len(found) {
	case 0:
		return nil, errors.Join(fmt.Errorf("Unable to resolve ID: %q", prefix), failure)
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("Multiple matches found for id %q\n\n%s", prefix, strings.Join(candidates, "\n\n"))
	}
}
