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
	harness.DroverOnly(t) // Nomad's example needs Docker
	const file = "example.nomad.hcl"
	a := harness.Dev(t)

	a.Run("job", "init")
	a.Run("job", "validate", file)
	a.Run("job", "run", file)
	first := a.WaitForAllocs("example", "running", 1)[0]
	must.StrContains(t, a.Run("job", "status", "example"), first.ID[:8])
	must.StrContains(t, a.Run("alloc", "status", first.ID[:8]), "Started")
	must.StrContains(t, a.Run("node", "status"), a.Name)
	harness.WaitForText(t, "Hello from", a.Command("alloc", "logs", "-f", "-stdout", first.ID).Stdout)

	spec, err := os.ReadFile(filepath.Join(a.Dir, file))
	must.NoError(t, err)
	a.WriteFile(file, strings.Replace(string(spec), `"Hello"`, `"Howdy"`, 1))
	plan := a.Command("job", "plan", file).Expect(1).Stdout()
	must.StrContains(t, plan, `"Hello" => "Howdy"`)
	must.StrContains(t, plan, "create/destroy update")

	a.Run("job", "run", file)
	a.WaitForAllocs("example", "complete", 1)
	second := a.WaitForAllocs("example", "running", 1)[0]
	harness.WaitForText(t, "Howdy from", func() string { return a.Run("alloc", "logs", second.ID) })
	a.Command("job", "plan", file).Expect(0)

	a.Run("job", "stop", "example")
	a.WaitForAllocs("example", "complete", 2)
	must.StrContains(t, a.Run("job", "status", "example"), "dead (stopped)")
}
