package command

import (
	"os"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/command/cmd"
)

func TestEveryCommandIsReachableAndExplained(t *testing.T) {
	tree := Tree()
	manual, err := os.ReadFile("../docs/cli.md")
	must.NoError(t, err)
	for _, c := range tree.Commands {
		for _, name := range append([]string{c.Name}, c.Aliases...) {
			var out strings.Builder
			code := tree.Run(t.Context(), append(strings.Fields(name), "-h"), cmd.Streams{Out: &out, Err: &out})
			must.Zero(t, code, must.Sprint(name))
			must.StrHasPrefix(t, "Usage: nomad "+c.Name+" ", out.String())
			must.MapNotContainsKey(t, tree.Missing, name)
		}
		must.NotEq(t, "", c.Synopsis, must.Sprint(c.Name))
		if c.Setup != nil {
			must.True(t, strings.Contains(string(manual), "`"+c.Name+"`"), must.Sprintf("docs/cli.md lacks %q", c.Name))
		}
	}
}
