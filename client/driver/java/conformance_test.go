package java

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/chroot"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/drivertest"
	"github.com/drover-sched/drover/client/driver/exec"
	"github.com/drover-sched/drover/client/driver/exec/exectest"
	"github.com/drover-sched/drover/client/supervisor"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestMain(m *testing.M) { exectest.Main(m) }

// The suite's tasks are shell scripts, so here "java" is a shell. The e2e tests run a real one.
func TestConformance(t *testing.T) {
	err := exec.Supported()
	testhost.Require(t, err == nil, fmt.Sprint("to isolate tasks: ", err))
	dir := t.TempDir()
	must.NoError(t, os.WriteFile(filepath.Join(dir, "java"), []byte("#!/bin/sh\n[ \"$1\" = -version ] || exec /bin/sh \"$@\"\n"), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	drivertest.Subject{
		Open: func(t *testing.T, stateDir string) (driver.Driver, func()) {
			sup := supervisor.NewClient(stateDir, hclog.NewNullLogger())
			d, err := New(exec.Config{}, sup)
			must.NoError(t, err)
			return exectest.Rooted{Driver: d, Env: chroot.Env{"/bin": "/bin", "/lib": "/lib", "/lib64": "/lib64", "/usr": "/usr", dir: dir}}, sup.Close
		},
		Shell: func(script string) map[string]any {
			return map[string]any{"jvm_options": []any{"-c", script}, "class": "sh"}
		},
	}.Run(t)
}
