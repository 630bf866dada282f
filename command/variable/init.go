package variable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/specfile"
)

const exampleHCL = `# Store this with: nomad var put <path> @<this file>
# The path and the namespace may be given here instead.

# path      = "path/to/variable"
# namespace = "default"

# Items are encrypted together. Templates read a name most easily if it has
# only letters, digits and underscores.
items {
  key1 = "value 1"
  key2 = "value 2"
}
`

const exampleJSON = `{
  "Namespace": "default",
  "Path": "path/to/variable",
  "Items": {
    "key1": "value 1",
    "key2": "value 2"
  }
}
`

var initCommand = cmd.Command{
	Name:     "var init",
	Synopsis: "Write an example of a variable's specification",
	Usage:    "[<file>]",
	Help:     "The file is spec.nv.hcl or spec.nv.json, unless one is named.",
	Args:     cmd.Args{Max: 1},
	Setup: func(f *cmd.Flags) cmd.Run {
		var c initialize
		c.format.declare(f, "out", "Write this `format`: %s. Default: hcl.", asHCL, asJSON)
		f.BoolVar(&c.quiet, "quiet", false, "Print nothing on success.")
		return c.run
	},
}

type initialize struct {
	format format
	quiet  bool
}

func (c *initialize) run(_ context.Context, env *cmd.Env, args []string) error {
	path, text := "spec.nv."+string(cmp.Or(c.format, asHCL)), exampleHCL
	if len(args) > 0 {
		path = args[0]
	}
	if c.format == asJSON {
		text = exampleJSON
	}
	switch err := specfile.Create(path, text); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("File %q already exists", path)
	case err != nil:
		return fmt.Errorf("Error writing the specification: %w", err)
	case !c.quiet:
		env.Printf("Example variable specification written to %s", path)
	}
	return nil
}
