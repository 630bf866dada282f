package report

import (
	"encoding/xml"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/bench/trouble"
)

func TestVerdicts(t *testing.T) {
	const s = time.Second
	ours := func(name string, wall time.Duration) *Result { return &Result{Case: name, Side: Drover, Wall: wall} }
	theirs := func(wall time.Duration, stopped string) *Result {
		return &Result{Case: "place", Side: Nomad, Wall: wall, Stopped: stopped}
	}
	million := func(wall, read time.Duration, peak int64, down int) *Result {
		return &Result{Case: "million", Side: Drover, Wall: wall, ReadP99: read, Peak: peak, MarkedDown: &down}
	}
	jobs := func(size string, wall time.Duration, peak int64) *Result {
		return &Result{Scenario: "jobs", Case: "jobs" + size, Side: Drover, Wall: wall, Peak: peak}
	}
	die := func(down int) *Result { return &Result{Case: "die", Side: Drover, Killed: 500, MarkedDown: &down} }

	for name, c := range map[string]struct {
		results []*Result
		want    []Outcome
	}{
		"ten times":           {[]*Result{ours("place", s), theirs(10*s, "")}, []Outcome{Met}},
		"nine times":          {[]*Result{ours("place", s), theirs(9*s, "")}, []Outcome{Missed}},
		"over ten times":      {[]*Result{ours("place", s), theirs(10*s, "stopped")}, []Outcome{Met}},
		"over nine times":     {[]*Result{ours("place", s), theirs(9*s, "stopped")}, []Outcome{Unknown}},
		"without Nomad":       {[]*Result{ours("place", s)}, []Outcome{Unknown}},
		"ours is stopped":     {[]*Result{{Case: "place", Side: Drover, Wall: s, Stopped: "stopped"}, theirs(99*s, "")}, []Outcome{Missed}},
		"a good million":      {[]*Result{million(299*s, 99*time.Millisecond, 11<<30, 0)}, []Outcome{Met, Met, Met, Met}},
		"a bad million":       {[]*Result{million(300*s, 100*time.Millisecond, 12<<30, 1)}, []Outcome{Missed, Missed, Missed, Missed}},
		"time grows too fast": {[]*Result{jobs(Smaller, s, 100), jobs(Larger, 13*s, 1200)}, []Outcome{Missed, Met}},
		"memory does":         {[]*Result{jobs(Smaller, s, 100), jobs(Larger, 12*s, 1201)}, []Outcome{Met, Missed}},
		"only the dead":       {[]*Result{die(500)}, []Outcome{Met, Met}},
		"a live one too":      {[]*Result{die(501)}, []Outcome{Met, Missed}},
	} {
		var got []Outcome
		for _, v := range (&Report{Results: c.results}).Verdicts() {
			got = append(got, v.Outcome)
		}
		must.Eq(t, c.want, got, must.Sprint(name))
	}
}

func TestAStoppedRunIsShownAsABound(t *testing.T) {
	rep := &Report{Scale: 1, Results: []*Result{
		{Scenario: "signed", Case: "signed", Against: "place", Side: Drover, Wall: 20 * time.Second, CPU: 30 * time.Second, Peak: 1 << 30},
		{
			Scenario: "place", Case: "place", Side: Nomad, Wall: 10 * time.Minute, CPU: 15 * time.Minute, Peak: 3 << 30,
			Stopped: "stopped at the limit", Counting: "things", Done: 61_000, Want: 100_000,
			Trouble: trouble.Counts{Errors: 1, Causes: map[string]int{"a | b\n<c>": 1}},
			Samples: []Sample{{}, {At: 10 * time.Minute, Done: 61_000}},
		},
	}}
	page := rep.Markdown()
	must.StrContains(t, page, "| Nomad | over 600 s | over 900 s | over 3.0 GiB |")
	must.StrContains(t, page, "| signed | over 30.0× | over 30.0× | over 3.0× |")
	must.StrContains(t, page, "with 61,000 of 100,000 things |")
	must.StrContains(t, page, `a \| b; \<c> |`)

	plot, err := rep.SVG()
	must.NoError(t, err)
	must.NoError(t, xml.Unmarshal([]byte(plot), new(struct{})))
	must.StrContains(t, plot, `points="0,125 370,29.7 "`) // 61,000 on an axis of 80,000
}

func TestAxes(t *testing.T) {
	must.Eq(t, []float64{0, 1}, axisFor(0, 1))
	must.Eq(t, []float64{0, 2, 4, 6}, axisFor(6, 1))
	must.Eq(t, []float64{0, 500, 1000, 1500}, axisFor(1001, 1))
}
