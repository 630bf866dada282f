package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
)

// The geometry of the plot, which has a row for each scenario and two panels in each row.
const (
	rowHeight               = 215
	panelWidth, panelHeight = 370, 125
	panelPitch              = 480
)

//go:embed plot.svg.tmpl
var plotSource string

var plotTemplate = template.Must(template.New("plot").Parse(plotSource))

type plotRow struct {
	Y           int
	Title, Size string
	Legend      []legendEntry
	Panels      []panel
}

type legendEntry struct {
	X            int
	Class, Label string
}

type panel struct {
	X, Width, Height int
	Title            string
	XTicks, YTicks   []tick
	Lines            []line
}

type tick struct {
	At    float64
	Label string
}

type line struct {
	Class, Points string
	EndX, EndY    float64
}

// SVG returns a plot of each scenario's progress and memory over time.
func (rep *Report) SVG() (string, error) {
	var names []string
	byName := map[string][]*Result{}
	for _, r := range rep.Results {
		if r.Failure != "" {
			continue
		}
		if byName[r.Scenario] = append(byName[r.Scenario], r); !slices.Contains(names, r.Scenario) {
			names = append(names, r.Scenario)
		}
	}
	var rows []plotRow
	for i, name := range names {
		rows = append(rows, rowOf(i*rowHeight, byName[name]))
	}
	var svg strings.Builder
	err := plotTemplate.Execute(&svg, struct {
		Height int
		Rows   []plotRow
	}{len(rows)*rowHeight + 10, rows})
	return svg.String(), err
}

func rowOf(y int, runs []*Result) plotRow {
	last := runs[len(runs)-1]
	row := plotRow{Y: y, Title: last.Scenario, Size: last.Size, Panels: []panel{
		panelOf(0, last.Counting, runs, func(s Sample) float64 { return float64(s.Done) }),
		panelOf(panelPitch, "memory in MiB", runs, func(s Sample) float64 { return float64(s.Memory) / (1 << 20) }),
	}}
	for i, r := range runs {
		label := string(r.Side) + strings.ReplaceAll(strings.TrimPrefix(r.Case, r.Scenario), "-", " ") + ": " + r.over() + Duration(r.Wall)
		row.Legend = append(row.Legend, legendEntry{X: i * 210, Class: classOf(r), Label: label})
	}
	return row
}

func classOf(r *Result) string {
	if strings.HasSuffix(r.Case, Smaller) {
		return string(r.Side) + " smaller"
	}
	return string(r.Side)
}

func panelOf(x int, title string, runs []*Result, value func(Sample) float64) panel {
	var longest, highest float64
	for _, r := range runs {
		for _, s := range r.Samples {
			longest, highest = max(longest, s.At.Seconds()), max(highest, value(s))
		}
	}
	p := panel{X: x, Width: panelWidth, Height: panelHeight, Title: title}
	across, up := axisFor(longest, 0.01), axisFor(highest, 1)
	toX := func(v float64) float64 { return math.Round(v/across[len(across)-1]*panelWidth*10) / 10 }
	toY := func(v float64) float64 { return math.Round((1-v/up[len(up)-1])*panelHeight*10) / 10 }
	for _, v := range across {
		p.XTicks = append(p.XTicks, tick{toX(v), fmt.Sprintf("%.4g s", v)})
	}
	for _, v := range up {
		p.YTicks = append(p.YTicks, tick{toY(v), Count(int(v))})
	}
	for _, r := range runs {
		l := line{Class: classOf(r)}
		for _, s := range r.Samples {
			l.EndX, l.EndY = toX(s.At.Seconds()), toY(max(value(s), 0))
			l.Points += fmt.Sprintf("%g,%g ", l.EndX, l.EndY)
		}
		p.Lines = append(p.Lines, l)
	}
	return p
}

// axisFor returns two to six round values, from 0 to at least top. Its step is at least unit, a power of ten.
func axisFor(top, unit float64) []float64 {
	for ; ; unit *= 10 {
		for _, step := range []float64{unit, 2 * unit, 5 * unit} {
			if top > 5*step {
				continue
			}
			values := []float64{0, step}
			for values[len(values)-1] < top {
				values = append(values, float64(len(values))*step)
			}
			return values
		}
	}
}
