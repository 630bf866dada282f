package variable

import (
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"
)

func TestHCLReadsBackWhatWasPrinted(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOfN(rapid.RuneFrom([]rune("${}\"\\\n\r#a1-")), 0, 6, -1), rapid.Just("true"))
	rapid.Check(t, func(t *rapid.T) {
		want := &api.Variable{Namespace: "default", Path: "a/b", ModifyIndex: 7, Items: rapid.MapOf(text, text).Draw(t, "items")}
		got, err := parseHCL([]byte(hclText(want)))
		must.NoError(t, err)
		must.Eq(t, want, got)
	})
}

func TestParseHCL(t *testing.T) {
	v, err := parseHCL([]byte("items {\r\n port = 80\r\n \"a.b\" = \"${x}\"\r\n text = <<END\r\nline\r\nEND\r\n}\r\n"))
	must.NoError(t, err)
	must.Eq(t, api.VariableItems{"port": "80", "a.b": "${x}", "text": "line\n"}, v.Items)

	for text, want := range map[string]string{
		`item { a = "b" }`:      "line 1: item: invalid key",
		`items = "a"`:           "must be a block",
		`items { a = ["b"] }`:   "a: must be a string",
		`items "x" { a = "b" }`: "takes no label",
		`modify_index = "x"`:    "invalid syntax",
		`items { a = "\400" }`:  "invalid syntax",
	} {
		_, err := parseHCL([]byte(text))
		must.ErrorContains(t, err, want)
	}
}
