// Nomad is Drover's one binary: the command line, the server and the client.
package main

import (
	"context"
	"os"

	"github.com/drover-sched/drover/command"
	"github.com/drover-sched/drover/command/cmd"
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	return command.Tree().Run(context.Background(), args, cmd.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}
