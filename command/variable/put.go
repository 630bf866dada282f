package variable

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// wordCharacters make up the names that a template can write after a dot.
const wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

var putCommand = cmd.Command{
	Name:     "var put",
	Synopsis: "Create or replace a variable",
	Usage:    "[<path>] [@<file> | -] [<key>=<value>]...",
	Help: `The items come from a specification (see 'nomad var init'), from the arguments, or from both, and replace all that the variable had. Arguments count before the specification.

A value of @<file> is that file's content, and one of - is standard input. Write \@ for a value that starts with @.

A variable that exists is replaced only with -force, or with its current index in -check-index or in the specification.`,
	Args: cmd.Args{Min: 1, Max: cmd.Many},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := put{input: input{flags: f}}
		f.OptionalUintVar(&c.checkIndex, "check-index", "Write only if the variable has this `index`, or with 0 if there is none.")
		f.BoolVar(&c.force, "force", false, "Write whatever the variable's index is.")
		c.input.format.declare(f, "in", "Read the specification in this `format`: %s. Default: the file's extension, or else json.", asHCL, asJSON)
		c.output.declare(f, asNothing, asHCL, asNothing)
		c.progress.declare(f)
		return c.run
	},
}

type put struct {
	input      input
	output     output
	progress   progress
	checkIndex *uint64
	force      bool
}

func (c *put) run(ctx context.Context, env *cmd.Env, args []string) error {
	if err := c.output.settle(env); err != nil {
		return err
	}
	if c.force && c.checkIndex != nil {
		return cmd.UsageError("-force and -check-index cannot be used together")
	}
	v, pairs, err := c.input.variable(env, args)
	if err != nil {
		return err
	}
	if err := c.addItems(env, v, pairs); err != nil {
		return fmt.Errorf("Failed to parse K=V data: %w", err)
	}
	if len(v.Items) == 0 {
		return cmd.UsageError("Must supply data")
	}
	if c.checkIndex != nil {
		v.ModifyIndex = *c.checkIndex
	}

	write := env.Client.Variables().CheckedUpdate
	if c.force {
		write = env.Client.Variables().Update
	}
	c.progress.tell(env, "Writing to path %q", v.Path)
	if v, _, err = write(v, cmd.Write(ctx, v.Namespace)); err != nil {
		return explainConflict(err, "creating", "To replace it all the same, pass -force.")
	}
	warnOfNames(env, v.Items)
	const done = "Created variable %q with modify index %d"
	if c.output.format == asNothing {
		env.Printf(done, v.Path, v.ModifyIndex)
		return nil
	}
	c.progress.tell(env, done, v.Path, v.ModifyIndex)
	return c.output.print(env, v)
}

func (c *put) addItems(env *cmd.Env, v *api.Variable, pairs []string) error {
	if v.Items == nil {
		v.Items = api.VariableItems{}
	}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		switch {
		case !ok:
			return fmt.Errorf("invalid key/value pair %q: format must be key=value", pair)
		case isSource(value):
			data, err := c.input.read(env, value)
			if err != nil {
				return fmt.Errorf("the value of %q: %w", name, err)
			}
			value = string(data)
		case strings.HasPrefix(value, `\@`):
			value = value[1:]
		}
		if !utf8.ValidString(name) || !utf8.ValidString(value) { // JSON would replace the odd bytes
			return fmt.Errorf("item %q is not UTF-8 text: encode it first, as with base64", name)
		}
		v.Items[name] = value
	}
	return nil
}

func warnOfNames(env *cmd.Env, items api.VariableItems) {
	for _, name := range slices.Sorted(maps.Keys(items)) {
		if strings.Trim(name, wordCharacters) != "" {
			env.Err.Styled(cmd.Yellow, "Warning: a template can read the item %q only through the 'index' function", name)
		}
	}
}
