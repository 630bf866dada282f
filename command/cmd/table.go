package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drover-sched/drover/internal/quote"
)

// Blank is a cell that stays empty. An empty string is shown as <none>.
const Blank = " "

// Table is rows of cells, the header first.
type Table [][]string

// NewTable starts a table with its header.
func NewTable(header ...string) Table { return Table{header} }

// Add appends a row. Cells are printed as by [fmt.Sprint].
func (t *Table) Add(cells ...any) {
	*t = append(*t, nil)
	t.Extend(cells...)
}

// Extend appends cells to the last row, which may be the header.
func (t *Table) Extend(cells ...any) {
	row := &(*t)[len(*t)-1]
	for _, cell := range cells {
		*row = append(*row, fmt.Sprint(cell))
	}
}

// ExtendIf is Extend for columns that are not always shown.
func (t *Table) ExtendIf(shown bool, cells ...any) {
	if shown {
		t.Extend(cells...)
	}
}

// Without removes a column, if the table has it.
func (t Table) Without(heading string) Table {
	if column := slices.Index(t[0], heading); column >= 0 {
		for i, row := range t {
			t[i] = slices.Delete(row, column, column+1)
		}
	}
	return t
}

func (t Table) String() string { return align(t, "  ") }

// Pairs is a list of "key = value" lines.
type Pairs [][]string

// Add appends a line. The value is printed as by [fmt.Sprint].
func (p *Pairs) Add(key string, value any) { *p = append(*p, []string{key, fmt.Sprint(value)}) }

// AddIf is Add for lines that are not always shown.
func (p *Pairs) AddIf(shown bool, key string, value any) {
	if shown {
		p.Add(key, value)
	}
}

func (p Pairs) String() string { return p.Joined(" = ") }

// Joined is String with another sign between each key and its value.
func (p Pairs) Joined(sign string) string { return align(p, sign) }

// align pads cells into columns. A cell never spans lines, so it cannot forge a row.
func align(rows [][]string, gap string) string {
	shown := func(cell string) string { return quote.Controls(cmp.Or(strings.TrimRight(cell, "\r\n"), "<none>"), "") }
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(shown(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = fmt.Sprintf("%-*s", widths[i], shown(cell))
		}
		lines[n] = strings.TrimRight(strings.Join(cells, gap), " ")
	}
	return strings.Join(lines, "\n")
}
