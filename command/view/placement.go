package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Failure says how many of a group's allocations were not placed, and why, in lines after the first
// that start with indent.
func Failure(group string, m *api.AllocationMetric, indent string) string {
	noun := "allocation"
	if m.CoalescedFailures > 0 {
		noun += "s"
	}
	return fmt.Sprintf("Task Group %q (failed to place %d %s):\n%s", group, m.CoalescedFailures+1, noun, Reasons(m, indent))
}

// Reasons lists why nodes were passed over, a line for each cause.
func Reasons(m *api.AllocationMetric, indent string) string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, indent+"* "+fmt.Sprintf(format, args...)) }
	each := func(counts map[string]int, format string) {
		for name, count := range Sorted(counts) {
			add(format, name, count)
		}
	}
	if m.NodesEvaluated == 0 {
		add("No nodes were eligible for evaluation")
	}
	for datacenter, available := range Sorted(m.NodesAvailable) {
		if available == 0 {
			add("No nodes are available in datacenter %q", datacenter)
		}
	}
	each(m.ClassFiltered, "Class %q: %d nodes excluded by filter")
	each(m.ConstraintFiltered, "Constraint %q: %d nodes excluded by filter")
	if m.NodesExhausted > 0 {
		add("Resources exhausted on %d nodes", m.NodesExhausted)
	}
	each(m.ClassExhausted, "Class %q exhausted on %d nodes")
	each(m.DimensionExhausted, "Dimension %q exhausted on %d nodes")
	for _, dimension := range m.QuotaExhausted {
		add("Quota limit hit %q", dimension)
	}
	return strings.Join(lines, "\n")
}

// Scores shows how the best nodes scored, with a column for each term that any of them has.
func Scores(m *api.AllocationMetric) cmd.Table {
	all := map[string]float64{}
	for _, node := range m.ScoreMetaData {
		maps.Copy(all, node.Scores)
	}
	terms := slices.Sorted(maps.Keys(all))
	t := cmd.NewTable(slices.Concat([]string{"Node"}, terms, []string{"final score"})...)
	for _, node := range m.ScoreMetaData {
		t.Add(node.NodeID)
		for _, term := range terms {
			t.Extend(fmt.Sprintf("%.3g", node.Scores[term]))
		}
		t.Extend(fmt.Sprintf("%.3g", node.NormScore))
	}
	return t
}
