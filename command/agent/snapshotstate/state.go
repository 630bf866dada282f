// Package snapshotstate has `nomad operator snapshot state`. It is below the agent because it loads a snapshot as a server does.
package snapshotstate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/go-bexpr"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/op"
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
	var filter *bexpr.Evaluator
	if c.filter != "" {
		if filter, err = bexpr.CreateEvaluator(c.filter); err != nil {
			return fmt.Errorf("Invalid filter expression %q: %w", c.filter, err)
		}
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
	text, err := json.MarshalIndent(lists(meta, records, filter), "", "  ") // Env.Data would not leave the secrets out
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
func lists(meta snapshot.Meta, s *nomadstate.State, filter *bexpr.Evaluator) map[string]any {
	return map[string]any{
		"SnapshotMeta": []snapshot.Meta{meta},
		"Indexes":      matching(nil, s.Indexes),

		"ACLAuthMethods":       matching(filter, each(s.ACLAuthMethods, (*model.ACLAuthMethod).Redacted)),
		"ACLBindingRules":      matching(filter, s.ACLBindingRules),
		"ACLPolicies":          matching(filter, s.ACLPolicies),
		"ACLRoles":             matching(filter, s.ACLRoles),
		"ACLTokens":            matching(filter, s.ACLTokens),
		"Allocs":               matching(filter, each(s.Allocs, (*model.Allocation).WithOlderResources)),
		"CSIPlugins":           matching(filter, s.CSIPlugins),
		"CSIVolumes":           matching(filter, s.CSIVolumes),
		"Deployments":          matching(filter, s.Deployments),
		"Evals":                matching(filter, s.Evals),
		"HostVolumes":          matching(filter, s.HostVolumes),
		"JobSummaries":         matching(filter, s.JobSummaries),
		"JobVersions":          matching(filter, s.JobVersions),
		"Jobs":                 matching(filter, s.Jobs),
		"Namespaces":           matching(filter, s.Namespaces),
		"NodePools":            matching(filter, s.NodePools),
		"Nodes":                matching(filter, s.Nodes),
		"PeriodicLaunches":     matching(filter, s.PeriodicLaunches),
		"RootKeys":             matching(filter, each(s.RootKeys, func(k *model.RootKey) *model.RootKeyMeta { return &k.RootKeyMeta })),
		"ScalingEvents":        matching(filter, s.ScalingEvents),
		"ScalingPolicies":      matching(filter, s.ScalingPolicies),
		"ServiceRegistrations": matching(filter, s.Services),
		"Variables":            matching(filter, each(s.Variables, withoutSecrets)),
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

// matching never returns nil. The filter may be nil.
func matching[T any](filter *bexpr.Evaluator, records []*T) []*T {
	kept := []*T{}
	for _, record := range records {
		matches := filter == nil
		if !matches {
			// It fails on a field that the type lacks, and panics at some operators on one that is null.
			_ = op.Contain(func() (err error) { matches, err = filter.Evaluate(record); return err })
		}
		if matches {
			kept = append(kept, record)
		}
	}
	return kept
}
