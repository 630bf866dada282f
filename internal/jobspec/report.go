package jobspec

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

// maxMessages bounds the errors, and the warnings, shown for one jobspec.
const maxMessages = 100

// Error says what is wrong with a jobspec, as opposed to a failure of the
// machine that was reading it.
type Error struct {
	Problems []string // each is "file:line,column: cause", in the order of the text
}

func (e *Error) Error() string { return strings.Join(e.Problems, "\n") }

// report gathers errors and warnings, so that the user sees all at once.
type report struct {
	diags  hcl.Diagnostics
	failed bool
}

// add records diags, and reports whether they are free of errors.
func (r *report) add(diags hcl.Diagnostics) bool {
	r.diags = append(r.diags, diags...)
	ok := !diags.HasErrors()
	r.failed = r.failed || !ok
	return ok
}

func (r *report) fail(at hcl.Range, summary, detail string, args ...any) {
	r.add(hcl.Diagnostics{{Severity: hcl.DiagError, Subject: &at, Summary: summary, Detail: fmt.Sprintf(detail, args...)}})
}

func (r *report) warn(at hcl.Range, summary, detail string, args ...any) {
	r.add(hcl.Diagnostics{{Severity: hcl.DiagWarning, Subject: &at, Summary: summary, Detail: fmt.Sprintf(detail, args...)}})
}

func (r *report) err() error {
	if !r.failed {
		return nil
	}
	return &Error{Problems: r.messages(hcl.DiagError)}
}

func (r *report) warnings() []string { return r.messages(hcl.DiagWarning) }

// messages gives each message once, although a dynamic block repeats its own.
func (r *report) messages(severity hcl.DiagnosticSeverity) []string {
	diags := slices.DeleteFunc(slices.Clone(r.diags), func(d *hcl.Diagnostic) bool { return d.Severity != severity })
	slices.SortStableFunc(diags, func(a, b *hcl.Diagnostic) int {
		x, y := cmp.Or(a.Subject, &hcl.Range{}), cmp.Or(b.Subject, &hcl.Range{})
		return cmp.Or(cmp.Compare(x.Filename, y.Filename), x.Start.Line-y.Start.Line, x.Start.Column-y.Start.Column,
			cmp.Compare(a.Detail, b.Detail))
	})
	diags = slices.CompactFunc(diags, func(a, b *hcl.Diagnostic) bool { return a.Error() == b.Error() })
	var messages []string
	for i, diag := range diags {
		if len(messages) == maxMessages {
			return append(messages, fmt.Sprintf("and %d more", len(diags)-i))
		}
		messages = append(messages, oneLine(diag))
	}
	return messages
}

// oneLine leaves out the stack trace that cty adds when a function panics on
// its arguments, as indent does on a negative count.
func oneLine(diag *hcl.Diagnostic) string {
	text, _, _ := strings.Cut(diag.Error(), "\ngoroutine ")
	return strings.NewReplacer("\n\n", " ", "\n", " ").Replace(text)
}

func startOf(name string) hcl.Range { return rangeAt(name, nil, 0) }

// rangeAt locates the character at a byte offset of text.
func rangeAt(name string, text []byte, offset int) hcl.Range {
	before := text[:min(max(offset, 0), len(text))]
	start := hcl.Pos{
		Line:   1 + bytes.Count(before, []byte("\n")),
		Column: 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]),
		Byte:   len(before),
	}
	end := start
	end.Column++
	return hcl.Range{Filename: name, Start: start, End: end}
}
