package job

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
)

var startCommand = cmd.Command{
	Name:     "job start",
	Aliases:  []string{"start"},
	Synopsis: "Start a stopped job again",
	Usage:    "<job>",
	Help:     "The job gets a new version, with the scaling policies that its stop turned off turned on again.",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c start
		c.follow.Declare(f)
		return c.run
	},
}

type start struct{ follow monitor.Follow }

func (c *start) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	if !cmd.Value(job.Stop) {
		return fmt.Errorf("Job %q has not been stopped", *job.ID)
	}
	versions, err := readVersions(ctx, env, job, api.VersionsOptions{}, nil)
	if err != nil {
		return err
	}
	job.Stop = new(false)
	resumeScaling(job, versions)

	namespace := cmd.Value(job.Namespace)
	options := api.RegisterOptions{EnforceIndex: true, ModifyIndex: cmd.Value(job.JobModifyIndex)}
	// A job may well have no source, and starts just the same.
	options.Submission, _, _ = env.Client.Jobs().Submission(*job.ID, int(cmd.Value(job.Version)), cmd.Query(ctx, namespace))
	reply, _, err := env.Client.Jobs().RegisterOpts(job, &options, cmd.Write(ctx, namespace))
	if err != nil {
		return explainRefusal(err)
	}
	if c.follow.Detach || reply.EvalID == "" {
		env.Printf("Job start successful")
	}
	return c.follow.Eval(ctx, env, namespace, reply.EvalID)
}

// resumeScaling turns on the policies that were on in the newest version that was not stopped.
func resumeScaling(job *api.Job, newestFirst []version) {
	for _, v := range newestFirst {
		if cmd.Value(v.job.Stop) {
			continue
		}
		for _, group := range job.TaskGroups {
			if was := cmd.Value(v.job.LookupTaskGroup(*group.Name)).Scaling; was != nil && group.Scaling != nil {
				group.Scaling.Enabled = was.Enabled
			}
		}
		return
	}
}
