// Package acl has `nomad login` and the commands below `nomad acl`.
package acl

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/url"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/specfile"
)

// Commands lists the groups and their commands.
var Commands = slices.Concat(
	[]cmd.Command{
		{
			Name:     "acl",
			Synopsis: "Manage who may do what",
			Help:     "A token proves who a caller is. Its policies, and those of its roles, say what the caller may do.",
		},
		bootstrapCommand, loginCommand,
	},
	policyCommands, roleCommands, tokenCommands, methodCommands, ruleCommands,
)

var oneArg = cmd.Args{Min: 1, Max: 1}

const errNoChange = cmd.UsageError("Give at least one option that says what to change")

// kind is how the commands read and show one kind of object, which lists show as a Stub.
type kind[T, Stub any] struct {
	noun  string
	empty string // in place of an empty list
	get   func(c *api.Client, id string, q *api.QueryOptions) (*T, *api.QueryMeta, error)
	list  func(c *api.Client, q *api.QueryOptions) ([]*Stub, *api.QueryMeta, error)
	drop  func(c *api.Client, id string, w *api.WriteOptions) (*api.WriteMeta, error)
	table func([]*Stub) cmd.Table
	print func(*cmd.Env, *T)
}

func (k kind[T, Stub]) fetch(ctx context.Context, env *cmd.Env, id string) (*T, error) {
	// The api module does not escape what it puts in a path, so "a?b" would mean a.
	object, _, err := k.get(env.Client, url.PathEscape(id), cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error reading %s: %w", k.noun, err)
	}
	return object, nil
}

func (k kind[T, Stub]) show(env *cmd.Env, format cmd.Format, object *T) error {
	if format.Wanted() {
		return env.Data(format, object)
	}
	k.print(env, object)
	return nil
}

func (k kind[T, Stub]) info(f *cmd.Flags) cmd.Run {
	var format cmd.Format
	f.Format(&format)
	return func(ctx context.Context, env *cmd.Env, args []string) error {
		object, err := k.fetch(ctx, env, args[0])
		if err != nil {
			return err
		}
		return k.show(env, format, object)
	}
}

func (k kind[T, Stub]) all(f *cmd.Flags) cmd.Run {
	var format cmd.Format
	f.Format(&format)
	return func(ctx context.Context, env *cmd.Env, _ []string) error {
		stubs, _, err := k.list(env.Client, cmd.Query(ctx, ""))
		switch {
		case err != nil:
			return fmt.Errorf("Error reading the %s list: %w", k.noun, err)
		case format.Wanted():
			return env.Data(format, stubs)
		}
		env.List(k.table(stubs), k.empty)
		return nil
	}
}

// remove deletes an object, and prints the report, in which %s is its ID.
func (k kind[T, Stub]) remove(report string) func(*cmd.Flags) cmd.Run {
	return func(*cmd.Flags) cmd.Run {
		return func(ctx context.Context, env *cmd.Env, args []string) error {
			if _, err := k.drop(env.Client, url.PathEscape(args[0]), cmd.Write(ctx, "")); err != nil {
				return fmt.Errorf("Error deleting %s: %w", k.noun, err)
			}
			env.Printf(report, args[0])
			return nil
		}
	}
}

// given reports whether any of those flags is on the command line.
func given(f *cmd.Flags, names ...string) (found bool) {
	f.Visit(func(set *flag.Flag) { found = found || slices.Contains(names, set.Name) })
	return found
}

// readText reads a file, or standard input for "-", without its byte order mark.
func readText(env *cmd.Env, path string) (string, error) {
	text, err := specfile.Bytes(env, path)
	return string(bytes.TrimPrefix(text, []byte("\ufeff"))), err
}
