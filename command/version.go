package command

import (
	"context"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/version"
)

var versionCommand = cmd.Command{
	Name:     "version",
	Synopsis: "Print the version",
	Help:     "The first line names the Nomad release that this build stands in for, then Drover's own version.",
	Setup:    func(*cmd.Flags) cmd.Run { return printVersion },
}

func printVersion(_ context.Context, env *cmd.Env, _ []string) error {
	env.Printf("Nomad v%s", version.Full)
	env.Printf("Drover %s, an independent implementation of Nomad's interfaces, not a HashiCorp product", version.Drover)
	env.Printf("Revision %s", version.Revision)
	return nil
}
