// Package snapshotstate has `nomad operator snapshot state`. It is below the agent because it loads a snapshot as a server does.
package snapshotstate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/filter"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/snapshot"
	"github.com/drover-sched/drover/nomad/state"
)

// Commands lists the command.
var Commands = []cmd.Command{{
	Name: "operator snapshot state", Synopsis: "Print what a snapshot holds, as JSON",
	Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1},
	Help: "It needs no agent, and reads Drover's format and Nomad's. It leaves out the secrets of tokens, nodes, variables and root keys.",
	Setup: func(f *cmd.Flags) cmd.Run {
		var c show
		f.StringVar(&c.filter, "filter", "", "Show only the records that match the `expression`. One that lacks a field in it does not.")
		return c.run
	},
}}

type show struct{ filter string }

func (c *show) run(_ context.Context, env *cmd.Env, args []string) (err error) {
	wanted, err := filter.Parse(c.filter)
	if err != nil {
		return fmt.Errorf("Invalid filter expression %q: %w", c.filter, err)
	}
	file, err := os.Open(args[0])
	if err != nil {
		return fmt.Errorf("Error opening snapshot file: %w", err)
	}
	defer file.Close()
	var records *nomadstate.State
	meta, err := snapshot.Read(file, func(saved io.Reader) (err error) {
		records, err = load(saved)
		return err
	})
	if err != nil {
		return fmt.Errorf("Failed to read archive file: %w", err)
	}
	text, err := json.MarshalIndent(lists(meta, records, wanted), "", "  ") // Env.Data would not leave the secrets out
	if err != nil {
		return fmt.Errorf("Error formatting the data: %w", err)
	}
	return env.Document(string(text) + "\n")
}

func load(saved io.Reader) (*nomadstate.State, error) {
	format, saved := snapshot.Sniff(saved)
	if format == snapshot.Nomads {
		return nomadstate.Read(saved)
	}
	loaded, err := state.LoadSnapshot(saved)
	if err != nil {
		return nil, err
	}
	return loaded.Export(), nil
}

// lists returns a list of each type of record, by name.
func lists(meta snapshot.Meta, s *nomadstate.State, wanted *filter.Filter) map[string]any {
	return map[string]any{
		"SnapshotMeta": []snapshot.Meta{meta},
		"Indexes":      matching(nil, s.Indexes),

		"ACLAuthMethods":       matching(wanted, each(s.ACLAuthMethods, (*model.ACLAuthMethod).Redacted)),
		"ACLBindingRules":      matching(wanted, s.ACLBindingRules),
		"ACLPolicies":          matching(wanted, s.ACLPolicies),
		"ACLRoles":             matching(wanted, s.ACLRoles),
		"ACLTokens":            matching(wanted, s.ACLTokens),
		"Allocs":               matching(wanted, each(s.Allocs, (*model.Allocation).WithOlderResources)),
		"CSIPlugins":           matching(wanted, s.CSIPlugins),
		"CSIVolumes":           matching(wanted, s.CSIVolumes),
		"Deployments":          matching(wanted, s.Deployments),
		"Evals":                matching(wanted, s.Evals),
		"HostVolumes":          matching(wanted, s.HostVolumes),
		"JobSummaries":         matching(wanted, s.JobSummaries),
		"JobVersions":          matching(wanted, s.JobVersions),
		"Jobs":                 matching(wanted, s.Jobs),
		"Namespaces":           matching(wanted, s.Namespaces),
		"NodePools":            matching(wanted, s.NodePools),
		"Nodes":                matching(wanted, s.Nodes),
		"PeriodicLaunches":     matching(wanted, s.PeriodicLaunches),
		"RootKeys":             matching(wanted, each(s.RootKeys, func(k *model.RootKey) *model.RootKeyMeta { return &k.RootKeyMeta })),
		"ScalingEvents":        matching(wanted, s.ScalingEvents),
		"ScalingPolicies":      matching(wanted, s.ScalingPolicies),
		"ServiceRegistrations": matching(wanted, s.Services),
		"Variables":            matching(wanted, each(s.Variables, withoutSecrets)),
	}
}

// withoutSecrets leaves out the lock too, since its ID is all that it takes to hold it.
func withoutSecrets(variable *model.SealedVariable) *model.VariableMetadata {
	shown := variable.VariableMetadata
	shown.Lock = nil
	return &shown
}

func each[T, Shown any](records []*T, show func(*T) *Shown) (shown []*Shown) {
	for _, record := range records {
		shown = append(shown, show(record))
	}
	return shown
}

// matching never returns nil.
func matching[T any](wanted *filter.Filter, records []*T) []*T {
	kept := []*T{}
	for _, record := range records {
		if matches, err := wanted.Matches(record); err == nil && matches { // it fails on a field that the type lacks
			kept = append(kept, record)
		}
	}
	return kept
}
