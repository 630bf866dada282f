package docker

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/drivertest"
	"github.com/drover-sched/drover/internal/testhost"
)

// rig is an engine, and the settings of the drivers that use it.
type rig struct {
	*testhost.Engine
	config Config
}

func newRig(t *testing.T, flags ...string) rig {
	r := rig{Engine: testhost.StartEngine(t, flags...), config: DefaultConfig()}
	r.config.Endpoint, r.config.InfraImage = r.Endpoint, testhost.PauseImage
	return r
}

func (r rig) subject() drivertest.Subject {
	return drivertest.Subject{
		Open: func(t *testing.T, stateDir string) (driver.Driver, func()) {
			d, err := New(r.config, stateDir, hclog.NewNullLogger())
			must.NoError(t, err)
			return d, func() { must.NoError(t, d.Close()) }
		},
		Shell: func(script string) map[string]any {
			return map[string]any{
				"image": testhost.BusyboxImage, "command": "sh", "args": []any{"-c", script},
				"volumes": []any{".:/task"}, "work_dir": "/task", "network_mode": "none",
			}
		},
	}
}

// task prepares a script, with more of its config in JSON.
func (r rig) task(t *testing.T, script, config string) *drivertest.Task {
	task := r.subject().NewTask(t, script)
	maps.Copy(task.Spec.Config, object(t, config))
	return task
}

func (r rig) containersOf(task *drivertest.Task) []string {
	return strings.Fields(r.Docker("ps", "--all", "--quiet", "--filter", "label="+allocLabel+"="+allocID(task.Spec.Dir)))
}

func TestConformance(t *testing.T) {
	testhost.Isolated(t, func(t *testing.T) { newRig(t).subject().Run(t) })
}

func TestWithAnEngine(t *testing.T) {
	testhost.Isolated(t, func(t *testing.T) {
		r := newRig(t)
		for name, test := range map[string]func(*testing.T){
			"settings": r.settings, "out of memory": r.outOfMemory, "failed start": r.failedStart, "restarts": r.logsAcrossRestarts,
			"removal": r.removalByAUser, "reboot": r.reboot, "strays": r.strays, "namespace": r.namespace, "load": r.load,
			"credentials": r.credentials, "slow pull": r.slowPull, "image collection": r.imageCollection,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
}

func (r rig) settings(t *testing.T) {
	task := r.task(t, `hostname; cat /sys/class/net/eth0/address; ulimit -n; grep -h 'db\|192.0' /etc/hosts /etc/resolv.conf
		touch /a/x /b/x && ! touch /x && test -c /dev/nothing && echo $NOMAD_PORT_web; grep CapEff /proc/self/status; `+drivertest.Pause, `
		"network_mode": "bridge", "hostname": "box", "mac_address": "02:42:ac:11:00:99", "ulimit": {"nofile": "100:200"},
		"extra_hosts": ["db:127.0.0.9"], "dns_servers": ["192.0.2.1"], "port_map": [{"web": 80}], "readonly_rootfs": true,
		"tmpfs": ["/a:size=1m"], "mount": [{"type": "tmpfs", "target": "/b"}], "cap_drop": ["ALL"], "cap_add": ["CAP_CHOWN"],
		"devices": [{"host_path": "/dev/null", "container_path": "/dev/nothing"}], "init": true`)
	task.Spec.Network.Ports = []driver.Port{{Label: "web", HostIP: "127.0.0.1", Value: 28080, OfTask: true}}
	run := task.Start()
	must.Eq(t, "box 02:42:ac:11:00:99 100 127.0.0.9 db nameserver 192.0.2.1 80 CapEff: 0000000000000001",
		strings.Join(strings.Fields(task.Await("CapEff")), " "))
	name := containerName(task.Spec.Dir)
	must.Eq(t, "127.0.0.1:28080", r.Docker("port", name, "80/udp"))
	must.Eq(t, &driver.Address{IP: r.Docker("inspect", "-f", "{{.NetworkSettings.IPAddress}}", name), Ports: map[string]int{"web": 80}}, run.Address)
}

func (r rig) outOfMemory(t *testing.T) {
	task := r.task(t, "echo ready; "+drivertest.Pause+"exec tail /dev/zero", "")
	task.Spec.Resources.MemoryMB = 16
	task.Start()
	task.Await("ready")
	task.Proceed()
	exit := task.Wait()
	must.Eq(t, 137, exit.Code)
	must.True(t, exit.OutOfMemory)
}

func (r rig) failedStart(t *testing.T) {
	for want, spoil := range map[string]func(*driver.Spec){
		"/nowhere": func(s *driver.Spec) { s.Config["command"] = "/nowhere" },
		"nemo":     func(s *driver.Spec) { s.User = "nemo" },
		"absent":   func(s *driver.Spec) { s.Mounts = []driver.Mount{{Source: s.Dir.Local() + "/absent", Target: "/m"}} },
	} {
		task := r.task(t, "true", "")
		spoil(&task.Spec)
		_, err := task.Driver.Start(t.Context(), task.Spec)
		must.ErrorContains(t, err, want)
		must.SliceEmpty(t, r.containersOf(task))
	}
}

func (r rig) logsAcrossRestarts(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		task := r.task(t, `i=0; until [ -e go ]; do echo $((i+=1)); usleep 1000; done; printf %40000s; echo; echo $i > count`,
			fmt.Sprintf(`"tty": %t`, terminal))
		task.Start()
		for range 4 {
			before := len(task.Log(allocdir.Stdout, 0))
			drivertest.Eventually(t, func() bool { return len(task.Log(allocdir.Stdout, 0)) > before })
			task.WithoutAgent(func() {})
			task.Start()
		}
		task.Proceed()
		task.Wait()
		count, err := os.ReadFile(filepath.Join(task.Spec.Dir.Path(), "count"))
		must.NoError(t, err)
		var want strings.Builder
		for i := 1; !strings.HasSuffix(want.String(), string(count)); i++ {
			fmt.Fprintln(&want, i)
		}
		fmt.Fprintf(&want, "%40000s\n", "")
		must.Eq(t, want.String(), strings.ReplaceAll(task.Log(allocdir.Stdout, 0), "\r", ""))
	}
}

func (r rig) removalByAUser(t *testing.T) {
	task := r.task(t, drivertest.Pause, "")
	task.Start()
	r.Docker("rm", "--force", containerName(task.Spec.Dir))
	must.False(t, task.Wait().Successful())
}

func (r rig) reboot(t *testing.T) {
	task := r.task(t, "exit 255", "")
	task.Start()
	task.Wait()
	task.WithoutAgent(func() {})
	task.Driver.(*Driver).records.boot = "another"
	_, err := task.Driver.Recover(t.Context(), task.Spec.ID)
	must.ErrorIs(t, err, driver.ErrNoRun)
	task.Spec.Config["args"] = []any{"-c", "true"}
	task.Start() // in place of the container that has its name
	must.True(t, task.Wait().Successful())
}

func (r rig) strays(t *testing.T) {
	r.config.GC.StrayGrace = 0
	stray, other := r.task(t, drivertest.Pause, ""), r.task(t, drivertest.Pause, "")
	stray.Start()
	other.Start()
	d := stray.Driver.(*Driver)
	must.NoError(t, d.sweep(t.Context()))
	must.Len(t, 1, r.containersOf(stray))
	stray.WithoutAgent(func() { must.NoError(t, d.records.remove(stray.Spec.ID)) })
	drivertest.Eventually(t, func() bool { return len(r.containersOf(stray)) == 0 })
	must.Len(t, 1, r.containersOf(other))
}

func (r rig) namespace(t *testing.T) {
	task := r.task(t, "hostname; readlink /proc/self/ns/net; cat /etc/hosts", `"network_mode": "", "extra_hosts": ["db:::1"]`)
	ctx, id := t.Context(), allocID(task.Spec.Dir)
	maker := func() driver.NetworkMaker { return task.Driver.(driver.NetworkMaker) }
	_, err := maker().MakeNetwork(ctx, driver.Owner{AllocID: id}, "")
	must.NoError(t, err)
	made, err := maker().MakeNetwork(ctx, driver.Owner{AllocID: id}, "box")
	must.NoError(t, err)
	task.WithoutAgent(func() {})
	found, err := maker().FindNetwork(ctx, id)
	must.NoError(t, err)
	must.Eq(t, made, found)

	var namespace syscall.Stat_t
	must.NoError(t, syscall.Stat(made, &namespace))
	task.Spec.Network.Namespace = made
	task.Spec.Mounts = []driver.Mount{{Source: writeFile(t, "127.0.0.1 box", 0o644), Target: hostsPath}}
	task.Start()
	task.Wait()
	must.Eq(t, fmt.Sprintf("box\nnet:[%d]\n127.0.0.1 box\n::1 db\n", namespace.Ino), task.Log(allocdir.Stdout, 0))

	must.NoError(t, task.Driver.Release(ctx, task.Spec.ID))
	for range 2 {
		must.NoError(t, maker().DestroyNetwork(ctx, id))
	}
	_, err = maker().FindNetwork(ctx, id)
	must.ErrorIs(t, err, driver.ErrNoNetwork)

	task.Driver.(*Driver).config.InfraImage = testhost.BusyboxImage // which has no command
	_, err = maker().MakeNetwork(ctx, driver.Owner{AllocID: id}, "")
	must.ErrorContains(t, err, testhost.BusyboxImage)
	must.SliceEmpty(t, r.containersOf(task))
}

func (r rig) load(t *testing.T) {
	const name = "local/loaded:1"
	task := r.task(t, "true", `"image": "`+name+`", "load": "image.tar"`)
	_, err := task.Driver.Start(t.Context(), task.Spec)
	must.ErrorContains(t, err, "image.tar")
	r.Import(name)
	r.Docker("save", "--output", filepath.Join(task.Spec.Dir.Local(), "image.tar"), name)
	r.Docker("rmi", name)
	task.Start()
	must.True(t, task.Wait().Successful())
}

func TestARunOutlivesItsEngine(t *testing.T) {
	testhost.Isolated(t, func(t *testing.T) {
		r := newRig(t, "--live-restore")
		task := r.task(t, "echo before; "+drivertest.Pause+"echo after; exit 4", "")
		task.Start()
		task.Await("before")
		look := func() driver.Fingerprint {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			return task.Driver.Fingerprint(ctx)
		}
		up := look()
		must.True(t, up.Healthy)
		must.MapContainsKeys(t, up.Attributes, []string{"driver.docker.version", "driver.docker.runtimes"})
		r.Stop()
		must.Eq(t, driver.Fingerprint{Detected: true, Description: "Failed to connect to docker daemon", Attributes: up.Attributes}, look())
		_, err := task.Driver.Recover(t.Context(), task.Spec.ID)
		must.True(t, driver.IsRecoverable(err))
		r.Start()
		must.True(t, look().Healthy)
		task.Proceed()
		must.Eq(t, 4, task.Wait().Code)
		must.Eq(t, "before\nafter\n", task.Log(allocdir.Stdout, 0))
	})
}

func TestAnAbsentEngineIsNotDetected(t *testing.T) {
	r := rig{config: DefaultConfig()}
	r.config.Endpoint = "unix://" + t.TempDir() + "/absent"
	d, detach := r.subject().Open(t, t.TempDir())
	defer detach()
	must.Eq(t, driver.Fingerprint{Description: "Failed to connect to docker daemon"}, d.Fingerprint(t.Context()))
}
