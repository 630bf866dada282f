// Nomad is Drover's one binary: the command line, the server and the client.
package main

import (
	"context"
	"os"

	"github.com/drover-sched/drover/client/supervisor"
	"github.com/drover-sched/drover/command"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/jobspec"
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	// The agent starts this binary again for work that needs a process of its own.
	if len(args) > 0 && args[0] == jobspec.ChildCommand {
		return jobspec.RunChild()
	}
	if len(args) > 0 && args[0] == supervisor.Command {
		return supervisor.Main(args[1:])
	}
	return command.Tree().Run(context.Background(), args, cmd.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}
