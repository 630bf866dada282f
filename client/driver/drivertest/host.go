package drivertest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/testhost"
)

// JoinsNetwork holds a driver that starts processes of this host to Spec.Network.
func (s Subject) JoinsNetwork(t *testing.T) {
	testhost.Root(t)
	holder := exec.CommandContext(t.Context(), testhost.Program(t, "unshare"), "--net", "sh", "-c", "echo; exec sleep 600")
	ready, err := holder.StdoutPipe()
	must.NoError(t, err)
	must.NoError(t, holder.Start())
	t.Cleanup(func() { _ = holder.Wait() })
	_, err = bufio.NewReader(ready).ReadString('\n')
	must.NoError(t, err)
	path := fmt.Sprintf("/proc/%d/ns/net", holder.Process.Pid)
	namespace, err := os.Readlink(path)
	must.NoError(t, err)

	const tell = "echo $(readlink /proc/self/ns/net) $(uname -n); "
	task := s.NewTask(t, tell+Pause)
	task.Spec.Network = driver.Network{Namespace: path + "-gone"}
	_, err = task.Driver.Start(t.Context(), task.Spec)
	must.ErrorContains(t, err, path+"-gone")

	task.Spec.Network = driver.Network{Namespace: path, Hostname: "inner"}
	task.Start()
	must.Eq(t, namespace+" inner\n", task.Await("\n"))
	output, _, err := task.Exec(tell, false).Wait()
	must.NoError(t, err)
	must.Eq(t, namespace+" inner\n", output)
}
