package exec

import (
	"os"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/drivertest"
)

func TestPropagation(t *testing.T) {
	task := subject(t, Config{AllowCaps: []string{"all"}}, nil).NewTask(t, `echo ready; `+drivertest.Pause+`
		ls /private-one/in /slave/in /shared/in; mount -t tmpfs none /slave/kept; mount -t tmpfs none /shared/out; touch /slave/kept/f /shared/out/f`)
	volume := t.TempDir()
	must.NoError(t, unix.Mount("tmpfs", volume, "tmpfs", 0, ""))
	t.Cleanup(func() { must.NoError(t, unix.Unmount(volume, unix.MNT_DETACH)) })
	must.NoError(t, unix.Mount("", volume, "", unix.MS_SHARED, ""))
	for _, name := range []string{"/in", "/kept", "/out"} {
		must.NoError(t, os.Mkdir(volume+name, 0o755))
	}
	task.Spec.User, task.Spec.Config["cap_add"] = "root", []any{"sys_admin"}
	task.Spec.Mounts = []driver.Mount{
		{Source: volume, Target: "/private-one"},
		{Source: volume, Target: "/slave", Propagation: driver.HostToTask},
		{Source: volume, Target: "/shared", Propagation: driver.Bidirectional},
	}
	task.Start()
	task.Await("ready")
	must.NoError(t, unix.Mount("tmpfs", volume+"/in", "tmpfs", 0, ""))
	must.NoError(t, os.WriteFile(volume+"/in/late", nil, 0o644))
	task.Proceed()
	must.True(t, task.Wait().Successful())
	must.Eq(t, "ready /private-one/in: /shared/in: late /slave/in: late", strings.Join(strings.Fields(task.Await("")), " "))
	must.FileNotExists(t, volume+"/kept/f")
	must.FileExists(t, volume+"/out/f")
}
