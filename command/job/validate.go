package job

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/model"
)

var validateCommand = cmd.Command{
	Name:     "job validate",
	Aliases:  []string{"validate"},
	Synopsis: "Check a jobspec without running it",
	Usage:    "<path>",
	Help:     pathHelp + "\n\nThe servers check the job. If no agent answers, the command checks it itself.",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c validate
		c.spec.declare(f)
		return c.run
	},
}

type validate struct{ spec spec }

func (c *validate) run(ctx context.Context, env *cmd.Env, args []string) error {
	parsed, err := c.spec.load(ctx, env, args[0])
	if err != nil {
		return err
	}
	verdict, _, err := env.Client.Jobs().Validate(parsed.Job, cmd.Write(ctx, ""))
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		env.Styled(cmd.Yellow, "No agent answered, so the job was checked here, against the default limits.\n")
		verdict = validateLocally(parsed.Job)
	} else if err != nil {
		return fmt.Errorf("Error validating job: %w", err)
	}
	if verdict.Error != "" {
		return fmt.Errorf("Job validation errors:\n%s", strings.TrimSpace(verdict.Error))
	}
	printWarnings(env.Printer, verdict.Warnings)
	env.Styled(cmd.Green, "Job validation successful")
	return nil
}

func validateLocally(submitted *api.Job) *api.JobValidateResponse {
	job, err := model.JobFromAPI(submitted)
	if err == nil {
		err = job.Normalize()
	}
	if err == nil {
		err = job.Validate()
	}
	if err != nil {
		return &api.JobValidateResponse{Error: err.Error()}
	}
	return &api.JobValidateResponse{Warnings: model.FormatWarnings(append(job.Warnings(), job.UnsupportedWarnings()...))}
}
