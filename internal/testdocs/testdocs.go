// Package testdocs keeps the tables of docs/compatibility.md true to the code. The package that
// owns a list checks its section in a test, and rewrites it if that is run with -update.
package testdocs

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shoenig/test/must"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/compatibility.md")

const howToUpdate = "docs/compatibility.md is out of date: run `make docs`"

// Rows is a table of two columns: a key, and the names that belong to it. Both are Markdown.
type Rows map[string][]string

// Add puts a name in a key's row.
func (r Rows) Add(key, name string) { r[key] = append(r[key], name) }

// Table lays the rows out, sorted, below two headings.
func (r Rows) Table(keys, names string) string {
	var table strings.Builder
	fmt.Fprintf(&table, "| %s | %s |\n|---|---|\n", keys, names)
	for _, key := range slices.SortedFunc(maps.Keys(r), byText) {
		fmt.Fprintf(&table, "| %s | %s |\n", key, strings.Join(slices.Compact(slices.SortedFunc(slices.Values(r[key]), byText)), ", "))
	}
	return table.String()
}

// byText sorts a name before those that start with it.
func byText(a, b string) int {
	return strings.Compare(strings.TrimRight(a, "`"), strings.TrimRight(b, "`"))
}

// Code marks text as code.
func Code(text string) string { return "`" + text + "`" }

// Section checks that the page has just these tables between the comments <!-- name --> and <!-- end -->.
func Section(t *testing.T, name string, tables ...string) {
	t.Helper()
	mode := os.O_RDONLY
	if *update {
		mode = os.O_RDWR
	}
	file, err := os.OpenFile(filepath.Join(moduleRoot(t), "docs", "compatibility.md"), mode, 0)
	must.NoError(t, err)
	defer file.Close()
	must.NoError(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX)) // packages are tested side by side
	page, err := io.ReadAll(file)
	must.NoError(t, err)

	start, end := "<!-- "+name+" -->\n", "<!-- end -->\n"
	before, rest, _ := strings.Cut(string(page), start)
	got, after, found := strings.Cut(rest, end)
	must.True(t, found, must.Sprintf("docs/compatibility.md has no section %q", name))
	want := "\n" + strings.Join(tables, "\n") + "\n"
	if !*update {
		must.Eq(t, strings.Split(want, "\n"), strings.Split(got, "\n"), must.Sprint(howToUpdate))
		return
	}
	n, err := file.WriteAt([]byte(before+start+want+end+after), 0)
	must.NoError(t, err)
	must.NoError(t, file.Truncate(int64(n)))
}

func moduleRoot(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	must.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}
