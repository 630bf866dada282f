package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// isolating starts an agent that can run exec tasks.
func isolating(t testing.TB, config string) *harness.Agent {
	testhost.Root(t)
	a := harness.Start(t, harness.Options{Server: true, Client: true, Config: config})
	node, err := a.Node()
	must.NoError(t, err)
	testhost.Require(t, node.Drivers["exec"].Healthy, "exec, which is undetected: "+node.Drivers["exec"].HealthDescription)
	return a
}

// underExec moves a job's task to exec, and returns the task.
func underExec(job *api.Job) *api.Task {
	task := job.TaskGroups[0].Tasks[0]
	task.Driver = "exec"
	return task
}

// serveBytes returns an artifact that is served until the test ends.
func serveBytes(t *testing.T, name string, content []byte, destination string) *api.TaskArtifact {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	t.Cleanup(server.Close)
	return &api.TaskArtifact{GetterSource: new(server.URL + "/" + name), RelativeDest: &destination}
}

// tarball holds one executable file.
func tarball(t *testing.T, name string, content []byte) []byte {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	must.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
	_, err := archive.Write(content)
	must.NoError(t, errors.Join(err, archive.Close(), zipped.Close()))
	return packed.Bytes()
}

// awaitNoRoot waits until only the task's secret directories are still mounted, as they are for any driver.
func awaitNoRoot(t *testing.T, alloc *api.Allocation) {
	harness.Eventually(t, "the root is unmounted", func() error {
		table, err := os.ReadFile("/proc/self/mounts")
		for line := range strings.Lines(string(table)) {
			if strings.Contains(line, alloc.ID) && !strings.Contains(line, "/secrets ") && !strings.Contains(line, "/private ") {
				return errors.New(line)
			}
		}
		return err
	})
}

func TestATaskWithARootOfItsOwn(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	etc := t.TempDir()
	must.NoError(t, os.WriteFile(filepath.Join(etc, "app.conf"), []byte("the host's"), 0o644))
	a := isolating(t, fmt.Sprintf(`client { chroot_env = { "/bin" = "/bin", "/lib" = "/lib", "/lib64" = "/lib64", "/usr" = "/usr", %q = "/etc" } }`, etc))
	set := func(value string) { setVariable(t, a, "nomad/jobs/rooted", value) }
	set("first")

	job := harness.Service("rooted", "echo written > /etc/own; trap 'cat /etc/app.conf' HUP; echo up; while :; do sleep 0.05; done")
	task := underExec(job)
	task.KillSignal, task.Identity = "SIGKILL", &api.WorkloadIdentity{File: true}
	task.Artifacts = []*api.TaskArtifact{
		serveBytes(t, "tool.tar.gz", tarball(t, "bin/drover-tool", []byte("#!/bin/sh\ncat /etc/app.conf > /alloc/data/seen\n")), "/"),
		serveBytes(t, "source", []byte(itemOf("nomad/jobs/rooted")), "${NOMAD_ALLOC_DIR}/data"),
	}
	scripted := promptTemplate("", "${NOMAD_SECRETS_DIR}/copy", "script")
	scripted.EmbeddedTmpl, scripted.SourcePath = nil, new("${NOMAD_ALLOC_DIR}/data/source")
	scripted.ChangeScript = &api.ChangeScript{Command: new("/bin/drover-tool"), Timeout: new(time.Minute), FailOnError: new(true)}
	task.Templates = []*api.Template{promptTemplate(itemOf("nomad/jobs/rooted"), "/etc/app.conf", "signal"), scripted}
	alloc := a.RunJob(job)
	file := func(path string) func() string {
		return func() string {
			_, text := a.HTTP(http.MethodGet, "/v1/client/fs/cat/"+alloc.ID+"?path="+path, "")
			return text
		}
	}
	harness.WaitForText(t, "up", func() string { return a.Stdout(alloc) })
	must.Eq(t, 1, a.PID(alloc))
	must.Eq(t, "firstfirst", a.Run("alloc", "exec", alloc.ID, "sh", "-c",
		"test -S /secrets/api.sock && test -s /secrets/nomad_token && cat /etc/app.conf /secrets/copy"))

	a.Kill()
	a.Start()
	set("second")
	harness.WaitForText(t, "second", func() string { return a.Stdout(alloc) })
	harness.WaitForText(t, "second", file("alloc/data/seen"))

	a.Run("job", "stop", "-detach", "rooted")
	awaitNoRoot(t, alloc)
	must.Eq(t, "written\n", file("task/etc/own")())
	must.FileContains(t, filepath.Join(etc, "app.conf"), "the host's")
	must.FileNotExists(t, filepath.Join(etc, "own"))
	must.FileNotExists(t, "/bin/drover-tool")
}

func TestAnIsolatedTaskThatFailsSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := isolating(t, `plugin "exec" { config { allow_caps = [] } }`)
	must.StrNotContains(t, a.Log(), "plugin.exec")
	for i, c := range []struct {
		want   string
		adjust func(*api.Task)
	}{
		{`"nowhere" could not be found`, func(task *api.Task) { task.Config["command"] = "nowhere" }},
		{`user "nobody-at-all"`, func(task *api.Task) { task.User = "nobody-at-all" }},
		{`Task hook failed: validate: running as user "root" is disallowed`, func(task *api.Task) { task.User = "root" }},
		{`running as user "0" is disallowed`, func(task *api.Task) { task.User = "0" }},
		{"following capabilities: chown", func(task *api.Task) { task.Config["cap_add"] = []string{"chown"} }},
		{"OOM Killed", func(*api.Task) {}},
	} {
		job := harness.Batch(fmt.Sprint("bad-", i), "exec tail /dev/zero")
		c.adjust(underExec(job))
		a.Register(job)
		alloc := a.WaitForAllocs(*job.ID, api.AllocClientStatusFailed, 1)[0]
		must.StrContains(t, eventsOf(alloc.TaskStates[harness.TaskName]), c.want)
		awaitNoRoot(t, alloc)
	}
}

// A JRE has no compiler, so the program is one that it brings along.
func TestJavaRunsAClassAndAJar(t *testing.T) {
	t.Parallel()
	testhost.Program(t, "java")
	const keytool = "sun.security.tools.keytool.Main"
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	manifest, err := archive.Create("META-INF/MANIFEST.MF")
	must.NoError(t, err)
	_, err = io.WriteString(manifest, "Main-Class: "+keytool+"\n")
	must.NoError(t, errors.Join(err, archive.Close()))

	a := isolating(t, `client { options = { "driver.allowlist" = "exec,java" } }`)
	for id, config := range map[string]map[string]any{
		"jar":   {"jar_path": "local/app.jar"},
		"class": {"class": keytool, "class_path": "local/app.jar"},
	} {
		job := harness.Batch(id, "")
		job.Constraints = []*api.Constraint{api.NewConstraint("${attr.driver.java.version}", "version", ">= 1.8")}
		task := job.TaskGroups[0].Tasks[0]
		task.Driver, task.Config, task.Resources.MemoryMB, task.Resources.CPU = "java", config, new(256), new(1000)
		task.Artifacts = []*api.TaskArtifact{serveBytes(t, "app.jar", jar.Bytes(), "local")}
		config["jvm_options"], config["args"] = []string{"-XshowSettings:properties"}, []string{"-help"}
		a.Register(job)
		said := a.Run("alloc", "logs", "-stderr", a.WaitForAllocs(id, api.AllocClientStatusComplete, 1)[0].ID)
		for _, want := range []string{"java.class.path = local/app.jar", "user.name = nobody", "user.dir = /\n", "-genkeypair"} {
			must.StrContains(t, said, want)
		}
	}
}

// This is the set-up of hashicorp/nomad#5459, where a template's signal failed a task that was waiting to restart.
const reportedProxy = `
job "proxy" {
  type = "system"
  update {
    max_parallel     = 1
    stagger          = "1s"
    min_healthy_time = "10ms"
  }
  group "group" {
    restart {
      attempts = 3
      interval = "10m"
      delay    = "5s"
      mode     = "fail"
    }
    task "task" {
      driver = "exec"
      constraint {
        attribute = "${attr.consul.version}"
        operator  = "semver"
        value     = ">= 1.7.0"
      }
      config {
        command = "/usr/local/sbin/reported-haproxy"
        args    = ["-n", "100", "-f", "/etc/haproxy/reported.cfg"]
      }
      artifact {
        source      = %q
        destination = "/"
      }
      template {
        source        = %q
        destination   = "/etc/haproxy/reported.cfg"
        change_mode   = "signal"
        change_signal = "SIGUSR1"
        splay         = "0s"
        wait {
          min = "0s"
          max = "0s"
        }
      }
      resources {
        network {
          port "http" { static = %d }
        }
      }
      service {
        name = "proxy"
        port = "http"
        check {
          type     = "tcp"
          interval = "1s"
          timeout  = "1s"
        }
      }
    }
  }
}`

func TestTheReportedProxyOutlivesAChangeDuringItsRestartDelay(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	haproxy, err := os.ReadFile(testhost.Program(t, "haproxy"))
	must.NoError(t, err)
	consul := harness.StartConsul(t)
	consul.Put("page", "first")
	a := isolating(t, consul.Config()+`client { template { disable_file_sandbox = true } }`)
	port := harness.FreePort(t)
	artifact := serveBytes(t, "haproxy.tar.gz", tarball(t, "usr/local/sbin/reported-haproxy", haproxy), "/")
	source := a.WriteFile("haproxy.tpl", fmt.Sprintf(haproxyConfig, `{{ key "page" }}`))
	a.Run("job", "run", "-detach", a.WriteFile("proxy.hcl", fmt.Sprintf(reportedProxy, *artifact.GetterSource, source, port)))
	alloc := a.WaitForAllocs("proxy", api.AllocClientStatusRunning, 1)[0]

	events := func() string {
		state := taskState(t, a, "proxy")
		must.False(t, state.Failed, must.Sprint(eventsOf(state)))
		return eventsOf(state)
	}
	page := func() string {
		_, text, _ := harness.Fetch(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d", port), "")
		return text + "\n" + events()
	}
	harness.WaitForText(t, "first", page)
	must.Eq(t, port, consul.WaitForService("proxy", "passing", 1)[0].Service.Port)

	consul.Put("page", "second") // on its signal, haproxy exits
	harness.WaitForText(t, "Restarting", events)
	consul.Put("page", "during the delay")
	harness.WaitForText(t, "Task hook message", events) // the signal is held back
	harness.WaitForText(t, "during the delay", page)
	consul.WaitForService("proxy", "passing", 1)
	must.Eq(t, alloc.ID, a.WaitForAllocs("proxy", api.AllocClientStatusRunning, 1)[0].ID)
	must.Eq(t, 1, taskState(t, a, "proxy").Restarts)
	must.FileNotExists(t, "/etc/haproxy/reported.cfg")
}

// BenchmarkExecLaunch reports the time from a job's submission to its process,
// with the default chroot_env. NOMAD_E2E_BIN chooses the binary.
func BenchmarkExecLaunch(b *testing.B) {
	a := isolating(b, "")
	var total time.Duration
	launches := 0
	for b.Loop() {
		launches++
		job := harness.Batch(fmt.Sprint("launch-", launches), "exec date +%s%N")
		underExec(job)
		submitted := time.Now()
		a.Register(job)
		// Nomad can take longer to fill a root than the harness waits for anything.
		must.Wait(b, wait.InitialSuccess(wait.Timeout(20*time.Minute), wait.Gap(50*time.Millisecond), wait.BoolFunc(func() bool {
			allocs, _, _ := a.API.Jobs().Allocations(*job.ID, false, nil)
			return len(allocs) > 0 && allocs[0].ClientStatus != api.AllocClientStatusPending
		})))
		alloc := a.WaitForAllocs(*job.ID, api.AllocClientStatusComplete, 1)[0]
		began, err := strconv.ParseInt(strings.TrimSpace(a.Stdout(alloc)), 10, 64)
		must.NoError(b, err)
		total += time.Unix(0, began).Sub(submitted)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total.Seconds()*1000/float64(launches), "ms/launch")
}
