package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestANewUsersTour(t *testing.T) {
	t.Parallel()
	const file = "hello.nomad.hcl"
	spec, err := os.ReadFile(filepath.Join("..", "examples", file))
	must.NoError(t, err)
	a := harness.Dev(t)

	a.Run("job", "init")
	a.Run("job", "validate", "example.nomad.hcl")

	a.WriteFile(file, string(spec))
	a.Run("job", "validate", file)
	a.Run("job", "run", file)
	first := a.WaitForAllocs("hello", "running", 1)[0]
	must.StrContains(t, a.Run("job", "status", "hello"), first.ID[:8])
	must.StrContains(t, a.Run("alloc", "status", first.ID[:8]), "Started")
	must.StrContains(t, a.Run("node", "status"), a.Name)
	harness.WaitForText(t, "Hello from", a.Command("alloc", "logs", "-f", "-stdout", first.ID).Stdout)

	a.WriteFile(file, strings.Replace(string(spec), `"Hello"`, `"Howdy"`, 1))
	plan := a.Command("job", "plan", file).Expect(1).Stdout()
	must.StrContains(t, plan, `"Hello" => "Howdy"`)
	must.StrContains(t, plan, "create/destroy update")

	a.Run("job", "run", file)
	a.WaitForAllocs("hello", "complete", 1)
	second := a.WaitForAllocs("hello", "running", 1)[0]
	harness.WaitForText(t, "Howdy from", func() string { return a.Run("alloc", "logs", second.ID) })
	a.Command("job", "plan", file).Expect(0)

	a.Run("job", "stop", "hello")
	a.WaitForAllocs("hello", "complete", 2)
	must.StrContains(t, a.Run("job", "status", "hello"), "dead (stopped)")
}
