package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
)

const module = "github.com/drover-sched/drover"

// layers lists directories from the top down. A package may import its own
// directory and lower layers. Directories that share a layer are kept apart.
var layers = [][]string{
	{"command", "bench", "sim"},
	{"internal/httpapi", "internal/ui"},
	{"nomad", "client"},
	{"scheduler"},
	{"internal"}, // the rest, whose order the compiler keeps free of cycles
}

// notForTheCLI could reach an agent in other ways than through the api module.
var notForTheCLI = []string{"nomad", "client", "internal/httpapi", "internal/op", "internal/wire"}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func place(path string) (layer int, dir string) {
	for layer, dirs := range layers {
		for _, dir := range dirs {
			if within(path, dir) {
				return layer, dir
			}
		}
	}
	return -1, ""
}

// importFault says why one package may not import another, or returns "".
func importFault(from, to string) string {
	fromLayer, fromDir := place(from)
	toLayer, toDir := place(to)
	switch {
	case from == "":
		return ""
	case within(from, "e2e"):
		if !within(to, "e2e") && to != "internal/testhost" && to != "internal/promise" {
			return "e2e sees the binary only from outside"
		}
	case toLayer < fromLayer:
		return "imports point down"
	case toLayer == fromLayer && toDir != fromDir:
		return "they are kept apart"
	case within(from, "internal/model") && slices.ContainsFunc(aboveTheModel, func(dir string) bool { return within(to, dir) }):
		return "imports point down"
	case fromDir == "command" && !within(from, "command/agent") && slices.ContainsFunc(notForTheCLI, func(dir string) bool { return within(to, dir) }):
		return "the CLI reaches agents only through the api module"
	}
	return ""
}

var aboveTheModel = []string{"internal/op", "internal/jobspec", "internal/acl", "internal/wire"}

func TestImportRules(t *testing.T) {
	for _, pair := range [][2]string{
		{"nomad/state", "client"}, {"client/driver", "nomad/state"}, {"scheduler", "nomad/state"},
		{"internal/op", "internal/httpapi"}, {"internal/model", "internal/jobspec"},
		{"command/job", "internal/op"}, {"e2e/harness", "internal/model"}, {"nomad", "e2e/harness"},
	} {
		must.NotEq(t, "", importFault(pair[0], pair[1]), must.Sprint(pair))
	}
}

func TestLayout(t *testing.T) {
	out, err := exec.Command("go", "list", "-buildvcs=false", "-json=ImportPath,Doc,GoFiles,Imports", "./...").Output()
	must.NoError(t, err)
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p struct {
			ImportPath, Doc  string
			GoFiles, Imports []string
		}
		must.NoError(t, packages.Decode(&p))
		if p.Doc == "" && len(p.GoFiles) > 0 {
			t.Errorf("%s has no package comment", p.ImportPath)
		}
		from := strings.TrimPrefix(strings.TrimPrefix(p.ImportPath, module), "/")
		if layer, _ := place(from); layer < 0 && from != "" && !within(from, "e2e") && !within(from, "scripts") {
			t.Errorf("%s is in no layer", from)
		}
		for _, imported := range p.Imports {
			to, ours := strings.CutPrefix(imported, module+"/")
			if fault := importFault(from, to); ours && fault != "" {
				t.Errorf("%s imports %s, but %s", from, to, fault)
			}
		}
	}
}
