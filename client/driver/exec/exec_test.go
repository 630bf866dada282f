package exec

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/chroot"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/drivertest"
	"github.com/drover-sched/drover/client/driver/exec/exectest"
	"github.com/drover-sched/drover/client/supervisor"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestMain(m *testing.M) { exectest.Main(m) }

// subject's roots have the host's programs, and extra.
func subject(t *testing.T, config Config, extra chroot.Env) drivertest.Subject {
	err := Supported()
	testhost.Require(t, err == nil, fmt.Sprint("to isolate tasks: ", err))
	env := chroot.Env{"/bin": "/bin", "/lib": "/lib", "/lib64": "/lib64", "/usr": "/usr"}
	maps.Copy(env, extra)
	return drivertest.Subject{
		Open: func(t *testing.T, stateDir string) (driver.Driver, func()) {
			sup := supervisor.NewClient(stateDir, hclog.NewNullLogger())
			d, err := New(config, sup)
			must.NoError(t, err)
			return exectest.Rooted{Driver: d, Env: env}, sup.Close
		},
		Shell: func(script string) map[string]any {
			return map[string]any{"command": "sh", "args": []any{"-c", script}}
		},
	}
}

func TestConformance(t *testing.T)      { subject(t, Config{}, nil).Run(t) }
func TestLimits(t *testing.T)           { subject(t, Config{}, nil).EnforcesLimits(t) }
func TestNetworkNamespace(t *testing.T) { subject(t, Config{}, nil).JoinsNetwork(t) }

// said returns what a script prints as a task. It must print the same as a command beside that task.
func said(t *testing.T, s drivertest.Subject, script string, adjust func(*driver.Spec)) string {
	task := s.NewTask(t, "{ "+script+"; } 2>/dev/null; echo END; "+drivertest.Pause)
	adjust(&task.Spec)
	task.Start()
	output := strings.TrimSuffix(task.Await("END\n"), "END\n")
	beside, _, err := task.Exec(script, false).Wait()
	must.NoError(t, err)
	must.Eq(t, output, beside)
	return strings.Join(strings.Fields(output), " ")
}

func configured(keys map[string]any) func(*driver.Spec) {
	return func(spec *driver.Spec) { maps.Copy(spec.Config, keys) }
}

func TestIsolation(t *testing.T) {
	script := fmt.Sprintf(`id -u; pwd; cat /proc/1/comm; ls /proc/self/fd; [ -e %q ] || echo hidden; grep -E 'Cap(Eff|Bnd)' /proc/self/status
		for dir in / /alloc /dev /usr /secrets; do f=$dir/null$$; mknod $f c 1 3 && ! cat $f && echo inert; done
		grep -cE '^[a-z]+ (/proc/sys|/sys) [a-z]+ ro,' /proc/mounts`, t.TempDir())
	for _, noPivot := range []bool{false, true} {
		must.Eq(t, "65534 /new/dir sh 0 1 2 3 hidden CapEff: 00000000a80405fb CapBnd: 00000000a80405fb inert inert inert inert inert 2",
			said(t, subject(t, Config{NoPivotRoot: noPivot}, nil), script, configured(map[string]any{"work_dir": "/new/dir"})))
	}
}

func TestModesAndCapabilities(t *testing.T) {
	const script = "readlink /proc/self/ns/pid; readlink /proc/self/ns/ipc; grep CapEff /proc/self/status"
	pid, _ := os.Readlink("/proc/self/ns/pid")
	ipc, _ := os.Readlink("/proc/self/ns/ipc")
	s := subject(t, Config{DefaultIPCMode: "host", AllowCaps: []string{"CAP_CHOWN", "net_raw"}}, nil)

	usual := said(t, s, script, configured(nil))
	must.StrNotContains(t, usual, pid)
	must.StrHasSuffix(t, ipc+" CapEff: 0000000000000001", usual)

	chosen := said(t, s, script, configured(map[string]any{"pid_mode": "host", "ipc_mode": "private", "cap_drop": []any{"all"}, "cap_add": []any{"NET_RAW"}}))
	must.StrHasPrefix(t, pid, chosen)
	must.StrNotContains(t, chosen, ipc)
	must.StrHasSuffix(t, "0000000000002000", chosen)
}

func hostDir(t *testing.T, content string) string {
	dir := t.TempDir()
	must.NoError(t, os.WriteFile(filepath.Join(dir, "f"), []byte(content), 0o644))
	return dir
}

func TestMounts(t *testing.T) {
	etc, writable, readOnly := hostDir(t, "etc "), hostDir(t, "rw "), hostDir(t, "ro ")
	must.NoError(t, os.Symlink("/gone/resolv.conf", filepath.Join(etc, "resolv.conf")))
	got := said(t, subject(t, Config{}, chroot.Env{etc: "/etc"}),
		"cat /etc/f /etc/resolv.conf /a/b/f /local/ro/f; touch /a/b/new /etc/new /alloc/data/new; touch /local/ro/new || echo refused",
		func(spec *driver.Spec) {
			spec.Mounts = []driver.Mount{
				{Source: writable, Target: "/a/b"},
				{Source: readOnly, Target: "local/ro", ReadOnly: true},
				{Source: filepath.Join(readOnly, "f"), Target: "/etc/resolv.conf", ReadOnly: true},
			}
		})
	must.Eq(t, "etc ro rw ro refused", got)
	must.FileExists(t, filepath.Join(writable, "new"))
	must.FileNotExists(t, filepath.Join(etc, "new"))
}

func TestTheSandboxOutlivesItsSupervisor(t *testing.T) {
	task := subject(t, Config{}, nil).NewTask(t, "echo inside > /dev/shm/mark; echo ready; "+drivertest.Pause)
	run := task.Start()
	task.Await("ready")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", run.PID))
	must.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "PPid:")
	var parent int
	_, err = fmt.Sscan(rest, &parent)
	must.NoError(t, err)
	must.NoError(t, syscall.Kill(parent, syscall.SIGKILL))
	drivertest.Eventually(t, func() bool { return syscall.Kill(parent, 0) != nil })

	output, _, err := task.Exec("cat /dev/shm/mark", false).Wait()
	must.NoError(t, err)
	must.Eq(t, "inside\n", output)
	task.Proceed()
	must.True(t, task.Wait().Unknown)
	must.SliceEmpty(t, task.Cgroups())
}

func TestADownloadIsMadeExecutable(t *testing.T) {
	task := subject(t, Config{}, nil).NewTask(t, "")
	must.NoError(t, os.WriteFile(filepath.Join(task.Spec.Dir.Local(), "true"), []byte("#!/bin/sh\necho $0 $1 > /dev/stdout\n"), 0o644))
	task.Spec.Config = map[string]any{"command": "true", "args": []any{"\xff"}}
	task.Start()
	task.Wait()
	must.Eq(t, "/local/true \xff\n", task.Log(allocdir.Stdout, 0))
}

func TestRefusalsLeaveNoCgroup(t *testing.T) {
	s := subject(t, Config{DeniedHostUIDs: "0"}, nil)
	task := s.NewTask(t, "")
	must.NoError(t, os.WriteFile(filepath.Join(task.Spec.Dir.Local(), "script"), []byte("#!/bin/nowhere\n"), 0o644))
	missing := filepath.Join(t.TempDir(), "volume")
	for want, adjust := range map[string]func(*driver.Spec){
		`"command" is required`:           configured(map[string]any{"command": ""}),
		`"nowhere" could not be found`:    configured(map[string]any{"command": "nowhere"}),
		`"/local/script": its interpret`:  configured(map[string]any{"command": "script"}),
		`pid_mode must be`:                configured(map[string]any{"pid_mode": "x"}),
		`must be an absolute path`:        configured(map[string]any{"work_dir": "x"}),
		`work_dir "/local/script"`:        configured(map[string]any{"work_dir": "/local/script"}),
		`no capability is named "fly"`:    configured(map[string]any{"cap_drop": []any{"fly"}}),
		`following capabilities: net_raw`: configured(map[string]any{"cap_add": []any{"kill", "net_raw"}}),
		`user "nobody-at-all"`:            func(spec *driver.Spec) { spec.User = "nobody-at-all" },
		`uid 0 is disallowed`:             func(spec *driver.Spec) { spec.User = "root" },
		`cpuset.cpus`:                     func(spec *driver.Spec) { spec.Resources.Cores = []uint16{60000} },
		"/proc would hide it":             func(spec *driver.Spec) { spec.Mounts = []driver.Mount{{Source: t.TempDir(), Target: "proc/x"}} },
		missing:                           func(spec *driver.Spec) { spec.Mounts = []driver.Mount{{Source: missing, Target: "/v"}} },
	} {
		spec := task.Spec
		spec.Config = s.Shell("")
		adjust(&spec)
		_, err := task.Driver.Start(t.Context(), spec)
		must.ErrorContains(t, err, want)
		must.False(t, driver.IsRecoverable(err))
		must.SliceEmpty(t, task.Cgroups())
	}
}

func TestBadPluginConfig(t *testing.T) {
	_, err := New(Config{DefaultPIDMode: "shared", AllowCaps: []string{"fly"}, DeniedHostGIDs: "x"}, nil)
	for _, key := range []string{"default_pid_mode", "allow_caps", "denied_host_gids"} {
		must.ErrorContains(t, err, key)
	}
}
