package cmd

import (
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
)

// unknownCommand is the exit code that shells use for the same thing.
const unknownCommand = 127

// Tree is a set of commands.
type Tree struct {
	Commands []Command
	Common   []string          // the names that the top-level help lists first
	Missing  map[string]string // why each known but absent command is refused
	Shell    Shell
}

// The options that stand in place of a command.
const (
	installFlag   = "autocomplete-install"
	uninstallFlag = "autocomplete-uninstall"
)

// Run runs the command that args name and returns the exit code.
func (t Tree) Run(ctx context.Context, args []string, streams Streams) int {
	if line := os.Getenv("COMP_LINE"); line != "" {
		t.complete(ctx, line, os.Getenv("COMP_POINT"), streams)
		return 0
	}
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch strings.TrimLeft(args[0], "-") {
		case "v", "version":
			args = []string{"version"}
		case installFlag:
			return t.shellCommand(ctx, args, streams, "Have bash, zsh and fish complete commands, options and IDs", t.Shell.Install)
		case uninstallFlag:
			return t.shellCommand(ctx, args, streams, "Take completion out of bash, zsh and fish", t.Shell.Uninstall)
		}
	}
	command, words := t.longestMatch(args)
	rest := args[words:]
	env := newEnv(streams, colorChoice{})

	name, reason := t.refusal(args, words)
	switch {
	case reason != "":
		env.Err.Printf("The command %q is not supported: %s.", "nomad "+name, reason)
		return 1
	case command.Setup == nil && len(rest) > 0 && !isHelp(rest[0]):
		env.Err.Printf("Unknown command %q.\n", "nomad "+strings.Join(args[:words+1], " "))
	case command.asksForHelp(rest):
		t.help(env.Printer, command)
		return 0
	case command.Setup != nil:
		return command.execute(ctx, rest, streams)
	}
	t.help(env.Err, command)
	if words == 0 {
		return unknownCommand
	}
	return 1
}

// shellCommand runs the option in args[0] as a command.
func (t Tree) shellCommand(ctx context.Context, args []string, streams Streams, synopsis string, act func(*Env) error) int {
	command := Command{Name: args[0], Synopsis: synopsis, Setup: func(*Flags) Run {
		return func(_ context.Context, env *Env, _ []string) error { return act(env) }
	}}
	if command.asksForHelp(args[1:]) {
		t.help(newPrinter(streams.Out, colorChoice{}), command)
		return 0
	}
	return command.execute(ctx, args[1:], streams)
}

// Lookup finds a command by its name or an alias.
func (t Tree) Lookup(name string) (Command, bool) {
	for _, c := range t.Commands {
		if c.Name == name || slices.Contains(c.Aliases, name) {
			return c, true
		}
	}
	return Command{}, false
}

// longestMatch returns the command that args start with, and how many words its name took.
// With no match that is the nameless root group.
func (t Tree) longestMatch(args []string) (command Command, words int) {
	for ; words < len(args); words++ {
		next, ok := t.Lookup(strings.Join(args[:words+1], " "))
		if !ok {
			break
		}
		command = next
	}
	return command, words
}

// refusal looks for a missing command whose name is longer than the matched words.
func (t Tree) refusal(args []string, matched int) (name, reason string) {
	for n := min(len(args), matched+2); n > matched && reason == ""; n-- {
		name = strings.Join(args[:n], " ")
		reason = t.Missing[name]
	}
	return name, reason
}

func isHelp(arg string) bool { return arg == "-h" || arg == "-help" || arg == "--help" }

func (c Command) asksForHelp(args []string) bool {
	if c.PassesArgs {
		flags, _ := c.declare()
		return errors.Is(flags.Parse(args), flag.ErrHelp)
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, isHelp)
}
