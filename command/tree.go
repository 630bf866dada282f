// Package command assembles the command line from the packages below it, one per noun.
package command

import (
	"slices"

	"github.com/drover-sched/drover/command/cmd"
)

// Tree returns every command of the binary.
func Tree() cmd.Tree {
	return cmd.Tree{
		Commands: slices.Concat(
			[]cmd.Command{versionCommand},
		),
		Common:  []string{"run", "stop", "status", "alloc", "job", "node", "agent"},
		Missing: missing,
	}
}
