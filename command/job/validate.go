package job

import (
	"context"
	"fmt"
	"strings"

	"github.com/drover-sched/drover/command/cmd"
)

var validateCommand = cmd.Command{
	Name:     "job validate",
	Aliases:  []string{"validate"},
	Synopsis: "Check a jobspec without running it",
	Usage:    "<path>",
	Help:     pathHelp,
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
	if err != nil {
		return fmt.Errorf("Error validating job: %w", err)
	}
	if verdict.Error != "" {
		return fmt.Errorf("Job validation errors:\n%s", strings.TrimSpace(verdict.Error))
	}
	printWarnings(env.Printer, verdict.Warnings)
	env.Styled(cmd.Green, "Job validation successful")
	return nil
}
