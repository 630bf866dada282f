// Package cmd is the frame of the command line: how a command is declared, found, parsed and
// explained, how it reaches an agent, and how it prints.
//
// A command is a [Command] value in its noun's package:
//
//	var stopCommand = cmd.Command{
//		Name: "job stop", Synopsis: "Stop a job", Usage: "<job>", Args: cmd.Args{Min: 1, Max: 1}, API: true,
//		Setup: func(f *cmd.Flags) cmd.Run {
//			var c stop
//			f.BoolVar(&c.purge, "purge", false, "Remove the job's history too.")
//			return c.run
//		},
//	}
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// Command declares one command, or a group of them if Setup is nil.
// It is plain data, so that the commands that are not run cost nothing.
type Command struct {
	Name     string   // the whole path, such as "job status"
	Aliases  []string // other whole paths, such as "run"
	Synopsis string   // one line for lists of commands, without a full stop
	Usage    string   // the arguments, such as "<job> [<group>]"
	Help     string   // paragraphs, separated by empty lines; indented lines are not reflowed
	Args     Args

	// PassesArgs says that the arguments are for another program, so a -h among them does not ask for help.
	PassesArgs bool

	// API adds the general options, and sets Env.Client from them.
	API bool

	// FailCode is the exit code after an error, where that is not 1.
	FailCode int

	// Setup declares the flags and returns what runs once they are parsed.
	// It is also called for help, so it must do nothing else.
	Setup func(*Flags) Run
}

// Run is the body of a command. The frame prints the error that it returns, unless that is an [Exit].
type Run func(ctx context.Context, env *Env, args []string) error

// Args bounds the number of arguments. The zero value allows none.
type Args struct{ Min, Max int }

// Many is the Max of a command that takes any number of arguments.
const Many = 1 << 30

// Exit is an error that only sets the exit code: all that there is to say has been printed.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// UsageError is a mistake on the command line. The frame adds where to find help.
type UsageError string

func (e UsageError) Error() string { return string(e) }

func (c Command) execute(ctx context.Context, args []string, streams Streams) int {
	flags, run := c.declare()
	err := flags.parse(args)
	env := newEnv(streams, flags.color)
	env.commandName, env.commandArgs, env.wantsUI = c.Name, args, flags.ui
	if err == nil {
		err = c.start(ctx, env, flags, run)
	}
	if exit, ok := errors.AsType[Exit](err); ok || err == nil {
		return int(exit)
	}
	env.Report(err)
	if _, ok := errors.AsType[UsageError](err); ok {
		env.Err.Printf("For additional help try 'nomad %s -help'", c.Name)
	}
	return cmp.Or(c.FailCode, 1)
}

// Call runs c on behalf of another command, with that one's client and streams.
func (c Command) Call(ctx context.Context, env *Env, args ...string) error {
	flags, run := c.declare()
	if err := flags.parse(args); err != nil {
		return err
	}
	return run(ctx, env, flags.Args())
}

func (c Command) declare() (*Flags, Run) {
	flags := newFlags(c.API)
	return flags, c.Setup(flags)
}

func (c Command) start(ctx context.Context, env *Env, flags *Flags, run Run) error {
	if err := c.checkArgs(flags.Args()); err != nil {
		return err
	}
	if c.API {
		env.Config = flags.connection.config()
		client, err := newClient(env.Config)
		if err != nil {
			return fmt.Errorf("Error initializing client: %w", err)
		}
		defer client.Close()
		env.Client = client
	}
	return run(ctx, env, flags.Args())
}

func (c Command) checkArgs(args []string) error {
	switch {
	case len(args) < c.Args.Min:
		return UsageError("This command needs more arguments: " + c.Usage)
	case len(args) <= c.Args.Max:
		return nil
	case c.Args.Max == 0:
		return UsageError("This command takes no arguments")
	default:
		return UsageError(fmt.Sprintf("Unexpected argument %q: this command takes %s, after any options", args[c.Args.Max], c.Usage))
	}
}
