package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// printParent shows a periodic or parameterized job, whose work is done by the jobs that it launches.
func printParent(ctx context.Context, env *cmd.Env, job *api.Job, summary *api.JobSummary) error {
	query := cmd.Query(ctx, cmd.Value(job.Namespace))
	query.Prefix = *job.ID + "/"
	jobs, _, err := env.Client.Jobs().List(query)
	if err != nil {
		return fmt.Errorf("Error querying jobs: %w", err)
	}
	children := cmd.NewTable("ID", "Status")
	for _, child := range jobs {
		if child.ParentID == *job.ID {
			children.Add(child.ID, child.Status)
		}
	}
	n := cmd.Value(summary.Children)
	counts := cmd.NewTable("Pending", "Running", "Dead")
	counts.Add(n.Pending, n.Running, n.Dead)

	if !job.IsParameterized() {
		env.Section("Children Job Summary", counts, "")
		printChildren(env, "Previously Launched Jobs", children, "No instances of periodic job found")
		return nil
	}
	env.Heading("Parameterized Job")
	env.Pairs(cmd.Pairs{
		{"Payload", job.ParameterizedJob.Payload},
		{"Required Metadata", strings.Join(job.ParameterizedJob.MetaRequired, ", ")},
		{"Optional Metadata", strings.Join(job.ParameterizedJob.MetaOptional, ", ")},
	})
	env.Section("Parameterized Job Summary", counts, "")
	printChildren(env, "Dispatched Jobs", children, "No dispatched instances of parameterized job found")
	return nil
}

func printChildren(env *cmd.Env, heading string, children cmd.Table, none string) {
	if len(children) > 1 {
		env.Section(heading, children, "")
	} else {
		env.Printf("\n%s", none)
	}
}
