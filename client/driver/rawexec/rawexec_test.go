package rawexec

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/drivertest"
	"github.com/drover-sched/drover/client/supervisor"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == supervisor.Command {
		os.Exit(supervisor.Main(os.Args[2:]))
	}
	os.Exit(m.Run())
}

var subject = drivertest.Subject{
	Open: func(t *testing.T, stateDir string) (driver.Driver, func()) {
		// The directory is too long for a socket's address.
		sup := supervisor.NewClient(filepath.Join(stateDir, strings.Repeat("x", 110)), hclog.NewNullLogger())
		d, err := New(Config{Enabled: true, DeniedEnvvars: []string{"HOST_*"}}, sup)
		must.NoError(t, err)
		return d, sup.Close
	},
	Shell: func(script string) map[string]any {
		return map[string]any{"command": "sh", "args": []any{"-c", script}}
	},
}

func TestConformance(t *testing.T) { subject.Run(t) }

// started runs a script after a line that names a child and the supervisor.
func started(t *testing.T, script string) (task *drivertest.Task, child, supervisor int) {
	task = subject.NewTask(t, "sleep 600 & echo $! $PPID; "+script)
	task.Start()
	_, err := fmt.Sscan(task.Await("\n"), &child, &supervisor)
	must.NoError(t, err)
	return task, child, supervisor
}

// awaitEnd accepts a zombie: reaping may be up to an init that does not.
func awaitEnd(t *testing.T, pid int) {
	drivertest.Eventually(t, func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return strings.Contains(string(stat), ") Z") || err != nil && syscall.Kill(pid, 0) != nil
	})
}

func TestChildrenAndIdleSupervisorEnd(t *testing.T) {
	task, child, supervisor := started(t, "exit 5")
	must.Eq(t, 5, task.Wait().Code)
	awaitEnd(t, child)
	task.WithoutAgent(func() { awaitEnd(t, supervisor) })
	must.Eq(t, 5, task.Wait().Code)
}

func TestSupervisorKilled(t *testing.T) {
	task, child, supervisor := started(t, drivertest.Pause+"seq 100000") // more than a FIFO holds
	must.NoError(t, syscall.Kill(supervisor, syscall.SIGKILL))
	must.Nil(t, task.Start().Exit)
	task.Proceed()
	must.True(t, task.Wait().Unknown)
	must.Eq(t, 100001, strings.Count(task.Log(allocdir.Stdout, 0), "\n"))
	awaitEnd(t, child)
}

func TestTaskEndsWithoutSupervisor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("finding a lost task's children needs /proc")
	}
	task, child, supervisor := started(t, "echo $$ .; "+drivertest.Pause+"echo last")
	var main int
	_, err := fmt.Sscan(task.Await("."), &child, &supervisor, &main)
	must.NoError(t, err)
	task.WithoutAgent(func() {
		must.NoError(t, syscall.Kill(supervisor, syscall.SIGKILL))
		task.Proceed()
		awaitEnd(t, main)
	})
	must.True(t, task.Wait().Unknown)
	must.StrHasSuffix(t, "last\n", task.Log(allocdir.Stdout, 0))
	awaitEnd(t, child)
}

func TestCleanStart(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	task := subject.NewTask(t, `cat /proc/self/oom_score_adj; ls /proc/self/fd; pwd; echo "$HOST_A$B$C"; exec grep -E 'Sig(Ign|Blk)' /proc/self/status`)
	task.Spec.Config["oom_score_adj"], task.Spec.Config["work_dir"], task.Spec.Config["denied_envvars"] = 1000.0, "/", []any{"B"}
	task.Spec.Env["HOST_A"], task.Spec.Env["B"], task.Spec.Env["C"] = "a", "b", "\xff"
	task.Start()
	task.Wait()
	const none = "0000000000000000"
	said := strings.Fields(task.Log(allocdir.Stdout, 0))
	must.Eq(t, []string{"1000", "0", "1", "2", "3", "/", "\xff", "SigBlk:", none, "SigIgn:"}, said[:len(said)-1])

	// Signals 32 and 33 are the C library's own. It leaves them ignored in what it spawns, as under make, and Go cannot catch them.
	ignored, err := strconv.ParseUint(said[len(said)-1], 16, 64)
	must.NoError(t, err)
	must.Zero(t, ignored&^(0b11<<31))
}

func TestUser(t *testing.T) {
	task := subject.NewTask(t, "id -un > /dev/stdout")
	task.Spec.User, task.Spec.Config["work_dir"] = "nobody", "/"
	if self, _ := exec.Command("id", "-un").Output(); os.Geteuid() != 0 {
		task.Spec.User = strings.TrimSpace(string(self))
	}
	task.Start()
	task.Wait()
	must.Eq(t, task.Spec.User+"\n", task.Log(allocdir.Stdout, 0))
}

func TestNetworkNamespace(t *testing.T) { subject.JoinsNetwork(t) }

func TestLimits(t *testing.T) { subject.EnforcesLimits(t) }

func TestCommandInTaskDirectory(t *testing.T) {
	task := subject.NewTask(t, "")
	must.NoError(t, os.WriteFile(filepath.Join(task.Spec.Dir.Local(), "true"), []byte("#!/bin/sh\nexit $1\n"), 0o644))
	task.Spec.Config = map[string]any{"command": "true", "args": []any{42}}
	task.Start()
	must.Eq(t, 42, task.Wait().Code)
}

func TestPlantedLogIsSkipped(t *testing.T) {
	task, victim := subject.NewTask(t, "echo out; echo err >&2"), filepath.Join(t.TempDir(), "victim")
	logs := filepath.Join(string(task.Spec.Dir.Alloc), allocdir.LogsPath)
	must.NoError(t, os.WriteFile(victim, nil, 0o600))
	must.NoError(t, os.Symlink(victim, filepath.Join(logs, "t.stdout.0")))
	must.NoError(t, syscall.Mkfifo(filepath.Join(logs, "t.stderr.0"), 0o600))
	task.Start()
	task.Wait()
	must.Eq(t, "out\nerr\n", task.Log(allocdir.Stdout, 0)+task.Log(allocdir.Stdout, 1)+task.Log(allocdir.Stderr, 1))
}

func TestRefusals(t *testing.T) {
	task := subject.NewTask(t, "")
	for want, config := range map[string]map[string]any{
		`"command" is required`:       {},
		`"nowhere" could not be foun`: {"command": "nowhere"},
		"permission denied":           {"command": os.DevNull},
		`"args": a list is required`:  {"command": "sh", "args": "x"},
		"cgroup_v2_override":          {"command": "sh", "cgroup_v2_override": "x"},
		"must be an absolute path":    {"command": "sh", "work_dir": "x"},
		`work_dir "/no/where"`:        {"command": "sh", "work_dir": "/no/where"},
	} {
		task.Spec.Config = config
		_, err := task.Driver.Start(t.Context(), task.Spec)
		must.ErrorContains(t, err, want)
		must.False(t, driver.IsRecoverable(err))
	}
}
