package cmd

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/drover-sched/drover/internal/quote"
)

// Style is how text looks on a terminal: the parameters of an SGR escape sequence.
type Style string

// The styles in use.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is a piece of a line.
type Span struct {
	Style Style
	Text  string
}

// Printer writes lines for people. It shows control characters as escapes, so that no text
// from a job or an agent can drive the terminal.
type Printer struct {
	w     io.Writer
	color bool
}

type colorChoice struct{ never, always bool }

func (c *colorChoice) declare(f *Flags) {
	f.BoolVar(&c.never, "no-color", false, "Print no color, whatever else is set. Default: NOMAD_CLI_NO_COLOR.")
	f.BoolVar(&c.always, "force-color", false, "Print color even if the output is not a terminal. Default: NOMAD_CLI_FORCE_COLOR.")
}

func newPrinter(w io.Writer, choice colorChoice) *Printer {
	p := &Printer{w: w}
	_, _, terminal := p.Terminal()
	never := choice.never || os.Getenv("NOMAD_CLI_NO_COLOR") != ""
	always := choice.always || os.Getenv("NOMAD_CLI_FORCE_COLOR") != ""
	p.color = !never && (always || terminal && os.Getenv("NO_COLOR") == "")
	return p
}

// Terminal gives the size of the terminal, if p writes to one that can move its cursor.
func (p *Printer) Terminal() (width, height int, ok bool) {
	file, isFile := p.w.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil
}

// Erase takes back the last lines written to a terminal.
func (p *Printer) Erase(lines int) {
	if lines > 0 {
		fmt.Fprintf(p.w, "\x1b[%dF\x1b[J", lines)
	}
}

// Printf prints text and a line end.
func (p *Printer) Printf(format string, args ...any) { p.Styled(Plain, format, args...) }

// Styled prints text in a style, and a line end.
func (p *Printer) Styled(style Style, format string, args ...any) {
	p.Line(Span{style, fmt.Sprintf(format, args...)})
}

// Heading starts a section, after an empty line.
func (p *Printer) Heading(format string, args ...any) {
	p.Line(Span{Plain, "\n"}, Span{Bold, fmt.Sprintf(format, args...)})
}

// Line prints spans and a line end.
func (p *Printer) Line(spans ...Span) {
	var line strings.Builder
	for _, span := range spans {
		text := harmless(span.Text)
		if p.color && span.Style != Plain && text != "" {
			text = "\x1b[" + string(span.Style) + "m" + text + "\x1b[0m"
		}
		line.WriteString(text)
	}
	fmt.Fprintln(p.w, line.String())
}

// Table prints a table.
func (p *Printer) Table(t Table) { p.Printf("%s", t) }

// Pairs prints a list of keys and values.
func (p *Printer) Pairs(pairs Pairs) { p.Printf("%s", pairs) }

// Section prints a heading and a table, or the text for an empty one if the table has only its header.
// If that text is empty too, it prints nothing.
func (p *Printer) Section(heading string, t Table, empty string) {
	if len(t) > 1 || empty != "" {
		p.Heading("%s", heading)
		p.List(t, empty)
	}
}

// List prints a table, or the text for an empty one if the table has only its header.
func (p *Printer) List(t Table, empty string) {
	if len(t) > 1 {
		p.Table(t)
	} else {
		p.Printf("%s", empty)
	}
}

// harmless escapes the characters that a terminal would obey, other than line feed and tab.
func harmless(text string) string {
	return quote.Controls(strings.ReplaceAll(text, "\r\n", "\n"), "\n\t")
}
