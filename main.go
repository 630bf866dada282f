// Nomad is Drover's one binary: the command line, the server and the client.
package main

import (
	"context"
	"os"

	"github.com/drover-sched/drover/client/artifact"
	"github.com/drover-sched/drover/client/sandbox"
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
	if len(args) > 0 {
		switch args[0] {
		case artifact.ChildCommand:
			return artifact.RunChild()
		case jobspec.ChildCommand:
			return jobspec.RunChild()
		case sandbox.Command:
			return sandbox.Main()
		case supervisor.Command:
			return supervisor.Main(args[1:])
		}
	}
	return command.Tree().Run(context.Background(), args, cmd.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}
