package drivertest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/supervisor"
	"github.com/drover-sched/drover/internal/model"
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

// EnforcesLimits holds a driver that runs its tasks under the supervisor to Spec.Resources.
func (s Subject) EnforcesLimits(t *testing.T) {
	testhost.Require(t, supervisor.CanLimit() == nil, "cgroups that it may write to")
	t.Run("memory", s.memoryLimit)
	t.Run("cpu", s.cpuLimit)
}

// Cgroups lists those that the task's run has, in all hierarchies.
func (k *Task) Cgroups() []string {
	name := "drover.slice/" + string(k.Spec.ID) + "*"
	v2, _ := filepath.Glob("/sys/fs/cgroup/" + name)
	v1, _ := filepath.Glob("/sys/fs/cgroup/*/" + name)
	return append(v2, v1...)
}

func (s Subject) memoryLimit(t *testing.T) {
	const hog = "exec tail /dev/zero"
	task := s.NewTask(t, Pause+hog)
	task.Spec.Resources.MemoryMB = 32
	task.Start()
	must.SliceNotEmpty(t, task.Cgroups())
	usage, err := task.Driver.Stats(t.Context(), task.Spec.ID)
	must.NoError(t, err)
	must.Between(t, 1, usage.Charged, 32<<20)
	task.Proceed()
	exit := task.Wait()
	must.Eq(t, 137, exit.Code)
	must.True(t, exit.OutOfMemory)
	must.SliceEmpty(t, task.Cgroups())

	// A command is held to the limit too, and its death is not the task's.
	task = s.NewTask(t, "exec sleep 600")
	task.Spec.Resources.MemoryMB = 32
	task.Start()
	_, exit, err = task.Exec(hog, false).Wait()
	must.NoError(t, err)
	must.Eq(t, 137, exit.Code)
	must.NoError(t, task.Driver.Kill(t.Context(), task.Spec.ID))
	must.False(t, task.Wait().OutOfMemory)
}

func (s Subject) cpuLimit(t *testing.T) {
	task := s.NewTask(t, "exec sleep 600")
	task.Spec.Resources.CPUMHz = 1024
	run := task.Start()
	var weight string
	for _, dir := range task.Cgroups() {
		for _, file := range []string{"cpu.shares", "cpu.weight"} {
			if text, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
				weight = file + " " + strings.TrimSpace(string(text))
			}
		}
	}
	must.SliceContains(t, []string{"cpu.shares 1024", "cpu.weight 39"}, weight)

	testhost.Require(t, runtime.NumCPU() > 1, "two cores")
	all := coresOf(t, run.PID)
	owner := task.Spec
	owner.ID += "-owner"
	owner.Resources.Cores = all[:1]
	ownersRun, err := task.Driver.Start(t.Context(), owner)
	must.NoError(t, err)
	release := func() { must.NoError(t, task.Driver.Release(context.Background(), owner.ID)) }
	t.Cleanup(release)
	must.Eq(t, all[:1], coresOf(t, ownersRun.PID))
	must.Eq(t, all[1:], coresOf(t, run.PID))
	release()
	Eventually(t, func() bool { return len(coresOf(t, run.PID)) == len(all) })
}

func coresOf(t *testing.T, pid int) []uint16 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "Cpus_allowed_list:")
	cores, err := model.ParseRanges(strings.Fields(rest)[0])
	must.NoError(t, err)
	return cores
}
