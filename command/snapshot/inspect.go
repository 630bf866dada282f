package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/snapshot"
)

var inspectCommand = cmd.Command{
	Name: "operator snapshot inspect", Synopsis: "Check a snapshot, and show what it holds",
	Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1},
	Help: "It needs no agent, and reads Drover's format and Nomad's. It fails if the file is cut short or does not match its checksums.",
	Setup: func(f *cmd.Flags) cmd.Run {
		var c inspect
		f.BoolVar(&c.format.JSON, "json", false, "Print the data as JSON.")
		return c.run
	},
}

// recordTypes gives Nomad's name for the rows of each table that it has too.
var recordTypes = map[string]string{
	"acl_policies": "ACLPolicy", "acl_roles": "ACLRole", "acl_tokens": "ACLToken",
	"acl_auth_methods": "ACLAuthMethod", "acl_binding_rules": "ACLBindingRule",
	"host_volumes": "HostVolumeSnapshot", "services": "ServiceRegistration",
	"scaling_events": "ScalingEvents", "scaling_policies": "ScalingPolicy",
	"allocs": "Alloc", "cluster": "ClusterMetadata", "deployments": "Deployment", "evals": "Eval",
	"job_submissions": "JobSubmission", "job_summaries": "JobSummary", "job_versions": "JobVersion", "jobs": "Job",
	"namespaces": "Namespace", "node_pools": "NodePool", "nodes": "Node", "root_keys": "WrappedRootKeys",
	"scheduler_config": "SchedulerConfig", "schedules": "PeriodicLaunch", "variables": "Variables", "watermark": "Index",
}

type inspect struct{ format cmd.Format }

// contents is what -json prints.
type contents struct {
	Meta  snapshot.Meta
	Stats []typeStats
}

type typeStats struct {
	Name       string
	Count, Sum int
}

func (c *inspect) run(_ context.Context, env *cmd.Env, args []string) error {
	file, err := os.Open(args[0])
	if err != nil {
		return fmt.Errorf("Error opening snapshot file: %w", err)
	}
	defer file.Close()
	var tables []snapshot.Table
	meta, err := snapshot.Read(file, func(state io.Reader) (err error) {
		if format, in := snapshot.Sniff(state); format == snapshot.Nomads {
			tables, err = nomadstate.Survey(in)
		} else {
			tables, err = snapshot.Survey(in)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("Error inspecting snapshot: %w", err)
	}

	found := contents{Meta: meta}
	for _, table := range tables {
		if table.Rows > 0 {
			found.Stats = append(found.Stats, typeStats{Name: cmp.Or(recordTypes[table.Name], table.Name), Count: table.Rows, Sum: table.Bytes})
		}
	}
	slices.SortStableFunc(found.Stats, func(a, b typeStats) int { return cmp.Compare(b.Sum, a.Sum) })
	if c.format.Wanted() {
		return env.Data(c.format, found)
	}
	env.Printf("%s\n\n%s", describe(meta), tabulate(found.Stats))
	return nil
}

func describe(meta snapshot.Meta) (pairs cmd.Pairs) {
	var term, index, created int64
	_, err := fmt.Sscanf(meta.ID, "%d-%d-%d", &term, &index, &created)
	pairs.AddIf(err == nil, "Created", time.UnixMilli(created).Format(time.RFC3339))
	pairs.Add("ID", meta.ID)
	pairs.Add("Size", cmd.Bytes(uint64(meta.Size)))
	pairs.Add("Index", meta.Index)
	pairs.Add("Term", meta.Term)
	pairs.Add("Version", meta.Version)
	return pairs
}

func tabulate(stats []typeStats) cmd.Table {
	table := cmd.NewTable("Type", "Count", "Size")
	var total typeStats
	for _, s := range stats {
		table.Add(s.Name, s.Count, cmd.Bytes(uint64(s.Sum)))
		total.Count, total.Sum = total.Count+s.Count, total.Sum+s.Sum
	}
	table.Add(cmd.Blank, cmd.Blank, cmd.Blank)
	table.Add("Total", total.Count, cmd.Bytes(uint64(total.Sum)))
	return table
}
