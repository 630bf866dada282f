package check

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/drover-sched/drover/command/cmd"
)

// The exit codes, beside 0 and the 1 of an error.
const (
	exitUnsupported cmd.Exit = 2
	exitIncomplete  cmd.Exit = 3
)

// Drover is what only the agent's own code can say.
type Drover struct {
	Drivers Drivers
	// ReadConfig merges one agent's files and directories.
	ReadConfig func(paths []string) (AgentConfig, error)
}

// Command declares the command. It calls drover only when it runs.
func Command(drover func() Drover) cmd.Command {
	return cmd.Command{
		Name: "operator migrate check", Synopsis: "Say what of a Nomad cluster Drover supports",
		Usage: "[<config>...]", Args: cmd.Args{Max: cmd.Many}, API: true,
		Help: `It reads all namespaces of a live cluster, or a snapshot, and changes nothing. It gives a verdict
			on each job, node and configuration, and lists the failed allocations that Drover would start
			if their job were submitted again.

Each argument is the configuration of one agent: a file, a directory, or several joined by commas.

The exit code is 0 if all is supported, with or without warnings; 1 after an error; 2 if something
			is unsupported; and 3 if nothing is, but not all could be read, as with a narrow ACL token.`,
		Setup: func(f *cmd.Flags) cmd.Run {
			c := command{drover: drover}
			f.StringVar(&c.snapshot, "snapshot", "", "Read this `file`, which Nomad saved, and contact no agent.")
			f.BoolVar(&c.configOnly, "config-only", false, "Check only the configurations, and contact no agent.")
			f.Format(&c.format)
			f.Verbose(&c.detail)
			return c.run
		},
	}
}

type command struct {
	drover     func() Drover
	snapshot   string
	configOnly bool
	format     cmd.Format
	detail     cmd.Detail
}

func (c *command) run(ctx context.Context, env *cmd.Env, args []string) error {
	if c.configOnly && (c.snapshot != "" || len(args) == 0) {
		return cmd.UsageError("-config-only needs at least one configuration, and no -snapshot")
	}
	in, err := c.read(ctx, env, args)
	if err != nil {
		return err
	}
	report := Assess(in)
	if !c.format.Wanted() {
		printReport(env, c.detail, report)
	} else if err := env.Data(c.format, report); err != nil {
		return err
	}
	switch report.Verdict {
	case Unsupported:
		return exitUnsupported
	case Incomplete:
		return exitIncomplete
	default:
		return nil
	}
}

func (c *command) read(ctx context.Context, env *cmd.Env, configs []string) (in Input, err error) {
	drover := c.drover()
	in = Input{Drivers: drover.Drivers, Now: time.Now()}
	for _, arg := range configs {
		agent, err := drover.ReadConfig(splitPaths(arg))
		if err != nil {
			return in, fmt.Errorf("Error reading the configuration %s: %w", arg, err)
		}
		agent.Path = arg
		in.Agents = append(in.Agents, agent)
	}
	if c.snapshot != "" {
		in.Cluster, err = readSnapshot(c.snapshot)
	} else if !c.configOnly {
		in.Cluster, err = readLive(ctx, env.Client)
	}
	return in, err
}

// splitPaths splits at commas, unless they are part of a name.
func splitPaths(arg string) []string {
	if _, err := os.Stat(arg); err == nil {
		return []string{arg}
	}
	return strings.Split(arg, ",")
}
