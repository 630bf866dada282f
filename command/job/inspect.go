package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

var inspectCommand = cmd.Command{
	Name:     "job inspect",
	Aliases:  []string{"inspect"},
	Synopsis: "Print a job as the servers hold it",
	Usage:    "<job>",
	Help:     "The output is JSON that job run -json accepts. With -json or -t and no argument, it lists all jobs.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c inspect
		f.OptionalUintVar(&c.version, "version", "Print the version with this `number`, not the newest.")
		f.BoolVar(&c.source, "hcl", false, "Print the jobspec as it was submitted.")
		f.BoolVar(&c.withVars, "with-vars", false, "With -hcl, print the variables' values on standard error.")
		f.Format(&c.format)
		return c.run
	},
}

type inspect struct {
	format           cmd.Format
	version          *uint64
	source, withVars bool
}

func (c *inspect) run(ctx context.Context, env *cmd.Env, args []string) error {
	switch {
	case c.source && c.format.Wanted():
		return cmd.UsageError("-hcl cannot be used with -json or -t")
	case c.withVars && !c.source:
		return cmd.UsageError("-with-vars can only be used with -hcl")
	case len(args) == 0 && !c.format.Wanted():
		return cmd.UsageError("This command takes a <job>, or -json or -t to list them all")
	case len(args) == 0:
		jobs, _, err := env.Client.Jobs().List(cmd.Query(ctx, ""))
		if err != nil {
			return fmt.Errorf("Error querying jobs: %w", err)
		}
		return env.Data(c.format, jobs)
	}
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	if c.version != nil {
		versions, err := readVersions(ctx, env, job, api.VersionsOptions{}, c.version)
		if err != nil {
			return err
		}
		job = versions[0].job
	}
	switch {
	case c.source:
		return c.printSource(ctx, env, job)
	case c.format.Wanted():
		return env.Data(c.format, job)
	default:
		return env.Data(c.format, struct{ Job *api.Job }{job})
	}
}

func (c *inspect) printSource(ctx context.Context, env *cmd.Env, job *api.Job) error {
	source, _, err := env.Client.Jobs().Submission(*job.ID, int(cmd.Value(job.Version)), cmd.Query(ctx, cmd.Value(job.Namespace)))
	if err != nil {
		return fmt.Errorf("Error getting the job's source: %w", err)
	}
	if c.withVars {
		var options []string
		for name, value := range view.Sorted(source.VariableFlags) {
			options = append(options, "-var", name+"="+value)
		}
		if len(options) > 0 {
			env.Err.Printf("Variables set by options:\n\n%s\n", cmd.ShellWords(options...))
		}
		if source.Variables != "" {
			env.Err.Printf("Variables set by files:\n\n%s\n", source.Variables)
		}
	}
	return env.Document(strings.TrimSuffix(source.Source, "\n") + "\n")
}
