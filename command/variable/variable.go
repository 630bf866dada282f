// Package variable has the commands below `nomad var`.
package variable

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "var",
		Synopsis: "Store and read secrets",
		Help:     "A variable is a set of named values at a path. The servers keep it encrypted.",
	},
	getCommand, initCommand, listCommand, lockCommand, purgeCommand, putCommand,
}

// explainConflict words the error of a checked change, and returns any other as the failure to do something.
func explainConflict(err error, doing, remedy string) error {
	conflict, ok := errors.AsType[api.ErrCASConflict](err)
	if !ok {
		return fmt.Errorf("Error %s variable: %w", doing, err)
	}
	const heading = "Check-and-Set conflict\n\n"
	if conflict.Conflict.ModifyIndex == 0 {
		return errors.New(heading + "The variable is locked, or does not exist.")
	}
	return fmt.Errorf(heading+"Your provided check-index (%d) does not match the server-side index (%d).\nThe variable last changed at %s. %s",
		conflict.CheckIndex, conflict.Conflict.ModifyIndex, unixTime(conflict.Conflict.ModifyTime), remedy)
}

// checkPath refuses what the api module would let through to the URL, where it would name another variable.
func checkPath(path string) error {
	if strings.ContainsAny(path, "?#%") {
		return fmt.Errorf("invalid path %q", path)
	}
	return nil
}

func unixTime(nanos int64) string { return cmd.Time(time.Unix(0, nanos)) }

// progress prints on standard error, if -verbose asks for it.
type progress bool

func (p *progress) declare(f *cmd.Flags) {
	f.BoolVar((*bool)(p), "verbose", false, "Tell each step on standard error.")
}

func (p progress) tell(env *cmd.Env, format string, args ...any) {
	if p {
		env.Err.Printf(format, args...)
	}
}
