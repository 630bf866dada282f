// Package scenario holds the benchmark's workloads, and runs them against a binary.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/bench/report"
)

// Options hold for all scenarios of a run.
type Options struct {
	Scale    float64       // multiplies every size
	Limit    time.Duration // of each step
	Memory   int64         // the bytes at which an agent is stopped
	Out      string        // the directory for logs and profiles
	Profile  bool
	Progress io.Writer
}

// Scenario is a workload that can be asked for by name.
type Scenario struct {
	Name  string
	group string // another name, which it shares
	plan  func(scale float64) plan
	// against names the scenario that stands for this one on Nomad, if it is another.
	against string
}

// plan is a scenario at one size.
type plan struct {
	size string
	run  func(context.Context, *trial) error
}

// growth is the group of the scenarios that first run at a tenth of their size.
const growth = "growth"

// All lists the scenarios in the order in which they run.
var All = []Scenario{
	{Name: "place", plan: func(scale float64) plan { return place(loadOf(100, scale)) }},
	{Name: "signed", against: "place", plan: func(scale float64) plan {
		l := loadOf(100, scale)
		l.signed = true
		return place(l)
	}},
	{Name: "million", plan: func(scale float64) plan { return place(loadOf(1000, scale)) }},

	{Name: "reconnect", group: "storms", plan: reconnect},
	{Name: "die", group: "storms", plan: die},
	{Name: "dispatch", group: "storms", plan: dispatch},

	{Name: "nodes", group: growth, plan: growNodes},
	{Name: "jobs", group: growth, plan: growJobs},
	{Name: "variables", group: growth, plan: growVariables},
	{Name: "queries", group: growth, plan: growQueries},
	{Name: "tasks", group: growth, plan: growTasks},
}

func scaled(size int, scale float64) int { return max(1, int(math.Round(float64(size)*scale))) }

// Select returns the scenarios that a comma-separated list names: singly, by their group, or as "all".
func Select(list string) ([]Scenario, error) {
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for _, name := range names {
		if !slices.ContainsFunc(All, func(s Scenario) bool { return s.answersTo(name) }) {
			return nil, fmt.Errorf("no scenario is called %q: there are %s", name, Names())
		}
	}
	return slices.DeleteFunc(slices.Clone(All), func(s Scenario) bool { return !slices.ContainsFunc(names, s.answersTo) }), nil
}

func (s Scenario) answersTo(name string) bool {
	return name == s.Name || name == s.group || name == "all"
}

// Names lists all that Select accepts.
func Names() string {
	var names, groups []string
	for _, s := range All {
		if names = append(names, s.Name); s.group != "" {
			groups = append(groups, s.group)
		}
	}
	return strings.Join(slices.Concat(names, slices.Compact(groups), []string{"all"}), ", ")
}

// Run runs the scenario against a binary, once for each of its sizes. A run that goes wrong has a Failure.
func (s Scenario) Run(ctx context.Context, o Options, side report.Side, binary string) (results []*report.Result) {
	if side == report.Nomad && s.against != "" {
		return nil
	}
	run := func(name string, scale float64) {
		p := s.plan(scale)
		r := &report.Result{Scenario: s.Name, Case: name, Against: s.against, Side: side, Size: p.size}
		t := &trial{Options: o, binary: binary, result: r}
		if err := errors.Join(p.run(ctx, t), t.close()); err != nil {
			r.Failure = err.Error()
			fmt.Fprintf(o.Progress, "%s, %s: failed: %v\n", name, side, err)
		}
		results = append(results, r)
		debug.FreeOSMemory() // the next server may need what these nodes had
	}
	if s.group == growth {
		run(s.Name+report.Smaller, o.Scale/10)
		run(s.Name+report.Larger, o.Scale)
	} else {
		run(s.Name, o.Scale)
	}
	return results
}
