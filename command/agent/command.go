// Package agent is the long-running process: it loads the configuration, wires
// a server, a client and the HTTP API together, and obeys signals.
package agent

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/migrate/check"
	"github.com/drover-sched/drover/internal/tlsconfig"
)

// Commands are the commands that read an agent's configuration or write its data directory.
var Commands = []cmd.Command{
	{
		Name: "agent", Synopsis: "Run a server, a client or both",
		Help: `The agent runs until it gets SIGINT or SIGTERM. Its tasks keep running after that,
			except with -dev. SIGHUP makes it read its log level and TLS settings again.

Later configuration files win over earlier ones, and options win over files.`,
		Setup: func(f *cmd.Flags) cmd.Run {
			var source config.Source
			source.AddFlags(f.FlagSet)
			f.Refuse("dev-connect", cmd.NoConnect)
			return func(ctx context.Context, env *cmd.Env, _ []string) error { return run(ctx, env, &source) }
		},
	},
	check.Command(abilities),
	{Name: "config", Synopsis: "Work with agent configurations"},
	{
		Name: "config validate", Synopsis: "Check an agent's configuration",
		Usage: "<path>...", Args: cmd.Args{Min: 1, Max: cmd.Many},
		Help: `The files and directories are merged as the agent would, so together they must be complete.
			The exit code is 0 if Nomad 1.11 accepts the result. Settings that Drover lacks are listed as warnings.`,
		Setup: func(*cmd.Flags) cmd.Run { return validate },
	},
	migrateClientCommand,
}

func validate(_ context.Context, env *cmd.Env, paths []string) error {
	c, err := load(&config.Source{Paths: paths})
	if err != nil {
		return errors.Join(err, errors.New("Configuration is invalid"))
	}
	warnings, unsupported := c.Unsupported()
	if _, err := tlsconfig.New(tlsSettings(c)); err != nil {
		warnings = append(warnings, err.Error()) // the files may be on another machine
	}
	for _, warning := range warnings {
		env.Err.Printf("WARNING: %s", warning)
	}
	if unsupported != nil {
		env.Err.Printf("WARNING: the agent will refuse to start:\n%s", unsupported)
	}
	env.Printf("Configuration is valid!")
	return nil
}

func load(source *config.Source) (*config.Config, error) {
	c, err := source.Load()
	if err != nil {
		return nil, err
	}
	return c, c.Validate()
}

func tlsSettings(c *config.Config) tlsconfig.Settings {
	t := c.TLSConfig
	return tlsconfig.Settings{
		Region: c.Region, HTTP: t.EnableHTTP, RPC: t.EnableRPC,
		CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile,
		VerifyServerHostname: t.VerifyServerHostname, VerifyHTTPSClient: t.VerifyHTTPSClient, RPCUpgradeMode: t.RPCUpgradeMode,
		MinVersion: t.TLSMinVersion, CipherSuites: config.SplitList(t.TLSCipherSuites),
	}
}
