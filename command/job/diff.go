package job

import (
	"fmt"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// The values of a diff's Type.
const (
	same    = "None"
	added   = "Added"
	deleted = "Deleted"
	edited  = "Edited"
)

// diffPrinter prints how two versions of a job differ. Unless verbose, it only names
// a job, group or task that is added or deleted whole.
type diffPrinter struct {
	*cmd.Printer
	verbose bool
}

// margin is what precedes a line's text: an indent, then a marker in a column as wide as its siblings need.
type margin struct{ indent, markerWidth int }

func (m *margin) fit(change string) { m.markerWidth = max(m.markerWidth, len(marker(change).Text)) }

func (m margin) inner() margin { return margin{indent: m.indent + 2} }

func marker(change string) cmd.Span {
	switch change {
	case added:
		return cmd.Span{Style: cmd.Green, Text: "+ "}
	case deleted:
		return cmd.Span{Style: cmd.Red, Text: "- "}
	case edited:
		return cmd.Span{Style: cmd.Yellow, Text: "+/- "}
	default:
		return cmd.Span{}
	}
}

func (p diffPrinter) line(m margin, change string, text cmd.Span, notes []string) {
	mark := marker(change)
	mark.Text = fmt.Sprintf("%*s%-*s", m.indent, "", m.markerWidth, mark.Text)
	spans := []cmd.Span{mark, text}
	separator := " ("
	for _, note := range notes {
		spans = append(spans, cmd.Span{Text: separator}, cmd.Span{Style: noteStyle(note), Text: note})
		separator = ", "
	}
	if len(notes) > 0 {
		spans = append(spans, cmd.Span{Text: ")"})
	}
	p.Line(spans...)
}

func noteStyle(note string) cmd.Style {
	switch {
	case strings.HasSuffix(note, "create/destroy update"):
		return cmd.Yellow
	case strings.HasSuffix(note, "create"):
		return cmd.Green
	case strings.HasSuffix(note, "destroy"):
		return cmd.Red
	case strings.HasSuffix(note, "ignore"):
		return cmd.Plain
	default:
		return cmd.Cyan
	}
}

func title(kind, name string) cmd.Span {
	return cmd.Span{Style: cmd.Bold, Text: fmt.Sprintf("%s: %q", kind, name)}
}

func (p diffPrinter) job(job *api.JobDiff) {
	p.line(margin{}, job.Type, title("Job", job.ID), nil)
	m := fitted(margin{}, job.Fields, job.Objects)
	if job.Type != edited && !p.verbose {
		m = margin{}
	}
	for _, group := range job.TaskGroups {
		m.fit(group.Type)
	}
	if job.Type == edited || p.verbose {
		p.members(m, job.Fields, job.Objects)
	}
	for i, group := range job.TaskGroups {
		if i > 0 {
			p.Line()
		}
		p.group(m, group)
	}
}

func (p diffPrinter) group(outer margin, group *api.TaskGroupDiff) {
	var updates []string
	for kind, count := range view.Sorted(group.Updates) {
		updates = append(updates, fmt.Sprintf("%d %s", count, kind))
	}
	p.line(outer, group.Type, title("Task Group", group.Name), updates)

	m := fitted(outer.inner(), group.Fields, group.Objects)
	m.indent += outer.markerWidth - len(marker(group.Type).Text)
	for _, task := range group.Tasks {
		m.fit(task.Type)
	}
	if group.Type == edited || p.verbose {
		p.members(m, group.Fields, group.Objects)
	}
	for _, task := range group.Tasks {
		p.line(m, task.Type, title("Task", task.Name), task.Annotations)
		if task.Type == edited || p.verbose {
			p.members(fitted(m.inner(), task.Fields, task.Objects), task.Fields, task.Objects)
		}
	}
}

func fitted(m margin, fields []*api.FieldDiff, objects []*api.ObjectDiff) margin {
	for _, field := range fields {
		m.fit(field.Type)
	}
	for _, object := range objects {
		m.fit(object.Type)
	}
	return m
}

func (p diffPrinter) members(m margin, fields []*api.FieldDiff, objects []*api.ObjectDiff) {
	width := 0
	for _, field := range fields {
		width = max(width, len(field.Name))
	}
	for _, field := range fields {
		p.line(m, field.Type, cmd.Span{Text: fmt.Sprintf("%-*s %s", width+1, field.Name+":", values(field))}, field.Annotations)
	}
	for _, object := range objects {
		p.line(m, object.Type, cmd.Span{Text: object.Name + " {"}, nil)
		p.members(fitted(m.inner(), object.Fields, object.Objects), object.Fields, object.Objects)
		p.line(m, "", cmd.Span{Text: "}"}, nil)
	}
}

func values(field *api.FieldDiff) string {
	switch field.Type {
	case edited:
		return fmt.Sprintf("%q => %q", field.Old, field.New)
	case deleted:
		return fmt.Sprintf("%q", field.Old)
	default:
		return fmt.Sprintf("%q", field.New)
	}
}
