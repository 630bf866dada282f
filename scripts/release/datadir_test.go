package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/shoenig/test/must"
)

func TestScriptsFindTheConfiguredDirectories(t *testing.T) {
	const plain = "/d/server\n/d/client\n"
	for name, tc := range map[string]struct {
		files map[string]string
		want  string
	}{
		"none":         {nil, ""},
		"hcl":          {map[string]string{"a.hcl": `data_dir = "/d"`}, plain},
		"as saved":     {map[string]string{"a.hcl": "\ufeff\tDATA_DIR=\"/d\"\r\n"}, plain},
		"spaces":       {map[string]string{"a b.hcl": `data_dir = "/d #1"`}, "/d #1/server\n/d #1/client\n"},
		"json":         {map[string]string{"a.json": "\ufeff" + `{"ports":{"http":1},"data_dir":` + "\n" + `"/d"}`}, plain},
		"comments":     {map[string]string{"a.hcl": "data_dir = \"/d\" # data_dir = \"/x\"\n// data_dir = \"/x\"\n/* {\ndata_dir = \"/x\" */"}, plain},
		"later file":   {map[string]string{"a.json": `{"data_dir":"/x"}`, "b.hcl": `data_dir = "/d"`, "c.hcl.old": `data_dir = "/x"`}, plain},
		"own for each": {map[string]string{"a.hcl": `server { data_dir = "/s" }` + "\n" + `data_dir = "/d" client { state_dir = "/c" }`}, "/s\n/c\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, content := range tc.files {
				must.NoError(t, replaceFile(filepath.Join(dir, file), []byte(content)))
			}
			out, err := exec.Command("sh", "-euc", `. files/datadir.sh; configured_dirs "$1"`, "sh", dir).CombinedOutput()
			must.NoError(t, err)
			must.Eq(t, tc.want, string(out))
		})
	}
}
