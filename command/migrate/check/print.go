package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/command/cmd"
)

var conclusions = map[Verdict]string{
	Supported:   "Drover supports all of it.",
	Warning:     "Drover supports all of it, with the warnings above.",
	Incomplete:  "Drover supports what was read, but not all could be read.",
	Unsupported: "Drover does not support all of it.",
}

func printReport(env *cmd.Env, detail cmd.Detail, r Report) {
	var summary cmd.Pairs
	if r.Source != "" {
		summary.Add("Source", r.Source)
		summary.Add("Jobs", tally(r.Jobs))
		summary.Add("Nodes", tally(r.Nodes))
	}
	summary.Add("Configurations", tally(r.Configs))
	env.Pairs(summary)

	if len(r.Cluster) > 0 && r.Cluster[0].Verdict != Supported {
		printSubjects(env, "Cluster", r.Cluster, func(s Subject) string { return s.ID })
	}
	printSubjects(env, "Jobs", r.Jobs, func(s Subject) string { return s.Namespace + "/" + s.ID })
	printSubjects(env, "Nodes", r.Nodes, func(s Subject) string { return s.Name + " (" + detail.ID(s.ID) + ")" })
	printSubjects(env, "Configurations", r.Configs, func(s Subject) string { return s.ID })

	held := cmd.NewTable("ID", "Namespace", "Name", "Node", "Failed", "On Resubmission")
	for _, a := range r.Held {
		outcome := "stays: revive_on_resubmit is off"
		if a.Starts {
			outcome = "starts again"
		}
		held.Add(detail.ID(a.ID), a.Namespace, a.Name, a.NodeName, cmd.Time(a.FailedAt), outcome)
	}
	env.Section("Failed Allocations With No Attempts Left", held, "")
	if len(r.Unread) > 0 {
		env.Heading("Not Checked")
		for _, what := range r.Unread {
			env.Table(cmd.Table{{what}})
		}
	}
	env.Printf("\n%s", conclusions[r.Verdict])
}

func tally(subjects []Subject) string {
	counts := map[Verdict]int{}
	for _, s := range subjects {
		counts[s.Verdict]++
	}
	return fmt.Sprintf("%d supported, %d with warnings, %d unsupported", counts[Supported], counts[Warning], counts[Unsupported])
}

// printSubjects puts the worst last, nearest to the prompt. Cells of tables keep a name from forging a line.
func printSubjects(env *cmd.Env, heading string, subjects []Subject, name func(Subject) string) {
	if len(subjects) == 0 {
		return
	}
	env.Heading("%s", heading)
	for _, verdict := range []Verdict{Supported, Warning, Unsupported} {
		for _, s := range slices.DeleteFunc(slices.Clone(subjects), func(s Subject) bool { return s.Verdict != verdict }) {
			lines := cmd.Table{{fmt.Sprintf("%-11s  %s", verdict, name(s))}}
			for _, f := range s.Findings {
				label := cmp.Or(map[Step]string{Clients: "blocks clients", Servers: "blocks servers", Agent: "stops the agent"}[f.Blocks], "warning")
				lines.Add(fmt.Sprintf("%-11s    %s: %s", "", label, f.Message))
			}
			env.Table(lines)
		}
	}
}
