package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Report is the results of one run of the benchmark.
type Report struct {
	Scale   float64
	About   []string // lines about the command, the binaries and the machine
	Results []*Result
}

// find returns the result of a case, or nil.
func (rep *Report) find(name string, side Side) *Result {
	if i := slices.IndexFunc(rep.Results, func(r *Result) bool { return r.Case == name && r.Side == side }); i >= 0 {
		return rep.Results[i]
	}
	return nil
}

// Markdown returns the page.
func (rep *Report) Markdown() string {
	var page strings.Builder
	page.WriteString("# Fleet benchmark\n\n")
	for _, line := range rep.About {
		fmt.Fprintf(&page, "- %s\n", line)
	}
	var rows [][]string
	for _, r := range rep.Results {
		rows = append(rows, row(r))
	}
	table(&page, "Results", rows, "Scenario", "Size", "Program", "Time", "Agent's CPU", "Peak memory",
		"Driver's CPU", "Read, p99", "Marked down", "429s", "Errors", "Dials")
	table(&page, "Nomad's figure over Drover's", rep.ratios(), "Scenario", "Time", "Agent's CPU", "Peak memory")
	rep.targets(&page)
	table(&page, "Notes", rep.notes(), "Scenario", "Program", "Note")
	return page.String()
}

func table(page *strings.Builder, title string, rows [][]string, columns ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(page, "\n## %s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
	asText := strings.NewReplacer("|", `\|`, "\n", "; ", "<", `\<`)
	for _, cells := range rows {
		for i := range columns {
			if page.WriteString("| "); i < len(cells) {
				page.WriteString(asText.Replace(cells[i]) + " ")
			}
		}
		page.WriteString("|\n")
	}
}

func row(r *Result) []string {
	if r.Failure != "" {
		return []string{r.Case, r.Size, string(r.Side), "failed"}
	}
	var read, down string
	if r.ReadP99 > 0 {
		read = Duration(r.ReadP99)
	}
	if r.MarkedDown != nil {
		down = Count(*r.MarkedDown)
	}
	over := r.over()
	return []string{
		r.Case, r.Size, string(r.Side), over + Duration(r.Wall), over + Duration(r.CPU), over + Bytes(r.Peak),
		Duration(r.DriverCPU), read, down, Count(r.Trouble.Busy), Count(r.Trouble.Errors), Count(r.Trouble.Dials),
	}
}

// over marks the figures of a run that was stopped as lower bounds.
func (r *Result) over() string {
	if r.Stopped != "" {
		return "over "
	}
	return ""
}

func (rep *Report) ratios() (rows [][]string) {
	for _, ours := range rep.Results {
		theirs := rep.find(cmp.Or(ours.Against, ours.Case), Nomad)
		if ours.Side == Drover && ours.Finished() && theirs != nil && theirs.Failure == "" {
			over := theirs.over()
			rows = append(rows, []string{
				ours.Case, over + times(theirs.Wall, ours.Wall), over + times(theirs.CPU, ours.CPU), over + times(theirs.Peak, ours.Peak),
			})
		}
	}
	return rows
}

// times writes how many times a holds b.
func times[N ~int64](a, b N) string {
	if b == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%.1f×", float64(a)/float64(b))
}

func (rep *Report) notes() (rows [][]string) {
	for _, r := range rep.Results {
		note := func(format string, args ...any) {
			rows = append(rows, []string{r.Case, string(r.Side), fmt.Sprintf(format, args...)})
		}
		if r.Failure != "" {
			note("Failed: %s", r.Failure)
		}
		if r.Stopped != "" {
			note("It was %s, with %s of %s %s", r.Stopped, Count(r.Done), Count(r.Want), r.Counting)
		}
		for _, cause := range r.Trouble.Commonest(3) {
			note("%s × %s", Count(r.Trouble.Causes[cause]), cause)
		}
	}
	return rows
}
