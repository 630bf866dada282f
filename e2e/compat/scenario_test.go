package compat

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
)

// step is a line of the scenario, which is testdata/*.txt in the order of their names.
//
//	GET PATH                a request, compared. Also PUT, POST, DELETE and OPTIONS, with a body or @FILE after the path
//	STREAM PATH             a GET of which only the first JSON frame is read
//	SOCKET PATH             a websocket, read until its command exits
//	nomad ARG... [< FILE]   a command, compared. 'Quotes' keep spaces
//	header NAME VALUE       adds to the next request
//	as NAME                 sends that token from here on
//	keep NAME FIELD         names a field, such as 0.ID, of the last JSON that was read
//	await PATH FIELD VALUE  reads until the field has the value. A * collects from a list: *.Status is "a,b"
//
// <NAME> in a step or a file stands for a named value, and <NAME8> for the start of a UUID.
type step struct {
	place string // file and line
	text  string
}

// files are the scenario's jobspecs and bodies. Commands find them in their working directory.
var files = os.DirFS("testdata/files")

func readFile(t *testing.T, name string) string {
	text, err := fs.ReadFile(files, name)
	must.NoError(t, err)
	return string(text)
}

func readScenario(t *testing.T) (steps []step) {
	paths, err := filepath.Glob("testdata/*.txt")
	must.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must.NoError(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				steps = append(steps, step{fmt.Sprintf("%s:%d", filepath.Base(path), i+1), line})
			}
		}
	}
	must.SliceNotEmpty(t, steps)
	return steps
}

// cut splits a step into its verb, the word after that, and the rest.
func cut(text string) (verb, object, rest string) {
	verb, rest, _ = strings.Cut(text, " ")
	object, rest, _ = strings.Cut(rest, " ")
	return verb, object, rest
}

var wordPattern = regexp.MustCompile(`'([^']*)'|(\S+)`)

func words(text string) (all []string) {
	for _, match := range wordPattern.FindAllStringSubmatch(text, -1) {
		all = append(all, match[1]+match[2])
	}
	return all
}
