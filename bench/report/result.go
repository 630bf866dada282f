// Package report turns the benchmark's results into a Markdown page and a plot.
package report

import (
	"fmt"
	"strconv"
	"time"

	"github.com/drover-sched/drover/bench/trouble"
)

// Side is the program that a result is of.
type Side string

const (
	Drover Side = "Drover"
	Nomad  Side = "Nomad"
)

// Smaller and Larger end the names of the two cases of a scenario that measures growth.
const Smaller, Larger = "-1x", "-10x"

// Result is what one run of a scenario measured.
type Result struct {
	Scenario string
	Case     string // the scenario's name, and which of its sizes this is if it has two
	Against  string // the case of Nomad's to compare with, if it has another name
	Side     Side
	Size     string

	Counting   string // what Done and Want are numbers of
	Done, Want int
	// Stopped names the limit that cut the run short, so that its figures are only bounds.
	Stopped string
	// Failure says why the run has no valid figures.
	Failure string

	Wall       time.Duration
	CPU        time.Duration // of the agent
	DriverCPU  time.Duration // of the benchmark, with its nodes
	Peak       int64         // of the agent's memory, in bytes
	Trouble    trouble.Counts
	ReadP99    time.Duration // 0 if it was not measured
	MarkedDown *int          // nil if they were not counted
	Killed     int           // nodes that deserved it
	Samples    []Sample
}

// Finished reports whether the run did all its work.
func (r *Result) Finished() bool { return r.Stopped == "" && r.Failure == "" }

// Sample is a run's progress, and the agent's memory, at one moment.
type Sample struct {
	At     time.Duration
	Done   int
	Memory int64
}

// Count writes a number with its thousands set off.
func Count(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Duration writes a time to about three digits.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	case d < 100*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}

// Bytes writes an amount of memory.
func Bytes(n int64) string {
	if n < 1<<30 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
}
