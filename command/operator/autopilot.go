package operator

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var autopilotCommands = []cmd.Command{
	{Name: "operator autopilot", Synopsis: "Show and set how servers are promoted and removed"},
	{
		Name: "operator autopilot get-config", Synopsis: "Show autopilot's settings", API: true,
		Setup: func(*cmd.Flags) cmd.Run { return getAutopilot },
	},
	{
		Name: "operator autopilot set-config", Synopsis: "Change autopilot's settings", API: true, Setup: setAutopilot,
		Help: "A setting that is not named stays as it is.",
	},
	{Name: "operator autopilot health", Synopsis: "Show the servers' health", API: true, Setup: autopilotHealth},
}

func readAutopilot(ctx context.Context, env *cmd.Env) (*api.AutopilotConfiguration, error) {
	config, _, err := env.Client.Operator().AutopilotGetConfiguration(cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error querying Autopilot configuration: %w", err)
	}
	return config, nil
}

func getAutopilot(ctx context.Context, env *cmd.Env, _ []string) error {
	c, err := readAutopilot(ctx, env)
	if err != nil {
		return err
	}
	env.Printf("CleanupDeadServers = %v\nLastContactThreshold = %v\nMaxTrailingLogs = %v\nMinQuorum = %v\nServerStabilizationTime = %v",
		c.CleanupDeadServers, c.LastContactThreshold, c.MaxTrailingLogs, c.MinQuorum, c.ServerStabilizationTime)
	env.Printf("EnableRedundancyZones = %v\nDisableUpgradeMigration = %v\nEnableCustomUpgrades = %v",
		c.EnableRedundancyZones, c.DisableUpgradeMigration, c.EnableCustomUpgrades)
	return nil
}

func setAutopilot(f *cmd.Flags) cmd.Run {
	var cleanup bool
	f.Setting("cleanup-dead-servers", "Whether to remove dead servers from the quorum.", func(on bool) { cleanup = on })
	contact := f.Duration("last-contact-threshold", 0, "The `time` without contact to the leader after which a server is unhealthy.")
	trailing := f.Uint64("max-trailing-logs", 0, "The `number` of entries by which a healthy server may be behind.")
	quorum := f.Uint("min-quorum", 0, "The `number` of servers below which no dead one is removed.")
	stable := f.Duration("server-stabilization-time", 0, "The `time` for which a new server must be healthy to get a vote.")
	for _, name := range []string{"enable-redundancy-zones", "disable-upgrade-migration", "enable-custom-upgrades", "redundancy-zone-tag", "upgrade-version-tag"} {
		f.RefuseValue(name, cmd.Enterprise)
	}
	return func(ctx context.Context, env *cmd.Env, _ []string) error {
		c, err := readAutopilot(ctx, env)
		if err != nil {
			return err
		}
		f.Visit(func(given *flag.Flag) {
			switch given.Name {
			case "cleanup-dead-servers":
				c.CleanupDeadServers = cleanup
			case "last-contact-threshold":
				c.LastContactThreshold = *contact
			case "max-trailing-logs":
				c.MaxTrailingLogs = *trailing
			case "min-quorum":
				c.MinQuorum = *quorum
			case "server-stabilization-time":
				c.ServerStabilizationTime = *stable
			}
		})
		applied, _, err := env.Client.Operator().AutopilotCASConfiguration(c, cmd.Write(ctx, ""))
		if err != nil {
			return fmt.Errorf("Error setting Autopilot configuration: %w", err)
		}
		if !applied {
			return errors.New("Someone else changed the configuration meanwhile. Try again.")
		}
		env.Printf("Configuration updated!")
		return nil
	}
}

func autopilotHealth(f *cmd.Flags) cmd.Run {
	asJSON := f.Bool("json", false, "Print the data as JSON.")
	return func(ctx context.Context, env *cmd.Env, _ []string) error {
		health, _, err := env.Client.Operator().AutopilotServerHealth(cmd.Query(ctx, ""))
		// An unhealthy cluster's report comes with an error's status.
		if answer, ok := errors.AsType[api.UnexpectedResponseError](err); ok && answer.StatusCode() == http.StatusTooManyRequests {
			if json.Unmarshal([]byte(answer.Body()), &health) == nil && health != nil {
				err = nil
			}
		}
		if err != nil {
			return fmt.Errorf("Error querying Autopilot health: %w", err)
		}
		if err := printHealth(env, health, *asJSON); err != nil || health.Healthy {
			return err
		}
		return cmd.Exit(1)
	}
}

func printHealth(env *cmd.Env, h *api.OperatorHealthReply, asJSON bool) error {
	if asJSON {
		text, err := json.Marshal(h)
		if err != nil {
			return err
		}
		return env.Document(string(text) + "\n")
	}
	env.Printf("Healthy: %v\nFailureTolerance: %d\nLeader: %s\nVoters:\n\t%s\nServers:", h.Healthy, h.FailureTolerance, h.Leader, strings.Join(h.Voters, "\n\t"))
	table := cmd.NewTable("ID", "Name", "Address", "SerfStatus", "Version", "Leader", "Voter", "Healthy", "LastContact", "LastTerm", "LastIndex", "StableSince")
	for _, s := range h.Servers {
		table.Add(s.ID, s.Name, s.Address, s.SerfStatus, s.Version, s.Leader, s.Voter, s.Healthy, s.LastContact, s.LastTerm, s.LastIndex, s.StableSince)
	}
	env.Table(table)
	return nil
}
