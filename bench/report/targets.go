package report

import (
	"fmt"
	"strings"
	"time"
)

// The targets, which hold at scale 1.
const (
	minSpeedup = 10
	maxWall    = 5 * time.Minute
	maxPeak    = 12 << 30
	maxRead    = 100 * time.Millisecond
	maxGrowth  = 12
)

// Outcome is how a target stands.
type Outcome string

const (
	Met     Outcome = "met"
	Missed  Outcome = "**not met**"
	Unknown Outcome = "unknown"
)

// Verdict is a target, and the figure by which it was judged.
type Verdict struct {
	Scenario, Target, Figure string
	Outcome                  Outcome
}

// Verdicts judges the targets of the scenarios that were run. A run that did not finish misses all of its own.
func (rep *Report) Verdicts() (verdicts []Verdict) {
	for _, r := range rep.Results {
		if r.Side != Drover {
			continue
		}
		for _, v := range rep.judge(r) {
			if v.Scenario = r.Scenario; !r.Finished() {
				v.Figure, v.Outcome = "it did not finish", Missed
			}
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

func (rep *Report) judge(r *Result) []Verdict {
	switch r.Case {
	case "place":
		return []Verdict{speedup(r, rep.find(r.Case, Nomad))}
	case "million":
		return []Verdict{
			verdict("Under 5 minutes", Duration(r.Wall), r.Wall < maxWall),
			verdict("Under 12 GiB", Bytes(r.Peak), r.Peak < maxPeak),
			noneDown(r),
			verdict("99% of reads under 100 ms", Duration(r.ReadP99), r.ReadP99 < maxRead),
		}
	case "reconnect", "die", "dispatch":
		return []Verdict{verdict("Settles in under 12 GiB", Bytes(r.Peak), r.Peak < maxPeak), noneDown(r)}
	case r.Scenario + Larger:
		small := rep.find(r.Scenario+Smaller, Drover)
		if small == nil || !small.Finished() {
			return []Verdict{{Target: "At most 12 times the cost", Figure: "the smaller run did not finish", Outcome: Missed}}
		}
		return []Verdict{
			verdict("At most 12 times the time", times(r.Wall, small.Wall)+"; CPU "+times(r.CPU, small.CPU), r.Wall <= maxGrowth*small.Wall),
			verdict("At most 12 times the memory", times(r.Peak, small.Peak), r.Peak <= maxGrowth*small.Peak),
		}
	}
	return nil
}

func verdict(target, figure string, met bool) Verdict {
	if met {
		return Verdict{Target: target, Figure: figure, Outcome: Met}
	}
	return Verdict{Target: target, Figure: figure, Outcome: Missed}
}

func speedup(ours, theirs *Result) Verdict {
	const target = "At least 10 times as fast as Nomad"
	if theirs == nil || theirs.Failure != "" {
		return Verdict{Target: target, Figure: "there is no figure for Nomad", Outcome: Unknown}
	}
	v := verdict(target, theirs.over()+times(theirs.Wall, ours.Wall), theirs.Wall >= minSpeedup*ours.Wall)
	if v.Outcome == Missed && !theirs.Finished() { // a bound can only prove that it is met
		v.Outcome = Unknown
	}
	return v
}

func noneDown(r *Result) Verdict {
	const target = "No live node is marked down"
	if r.MarkedDown == nil {
		return Verdict{Target: target, Figure: "they were not counted", Outcome: Unknown}
	}
	return verdict(target, Count(*r.MarkedDown-r.Killed), *r.MarkedDown == r.Killed)
}

func (rep *Report) targets(page *strings.Builder) {
	title := "Targets"
	if rep.Scale != 1 {
		title = fmt.Sprintf("Targets, at %g times the size for which they are set", rep.Scale)
	}
	var rows [][]string
	for _, v := range rep.Verdicts() {
		rows = append(rows, []string{v.Scenario, v.Target, v.Figure, string(v.Outcome)})
	}
	table(page, title, rows, "Scenario", "Target", "Figure", "Outcome")
}
