package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// inContainer has a job of the harness run its script in an image of busybox.
func inContainer(job *api.Job, image string) *api.Job {
	task := job.TaskGroups[0].Tasks[0]
	task.Driver, task.Config["image"], task.KillTimeout = "docker", image, new(100*time.Millisecond)
	return job
}

// dockerRig is an engine, and an agent that uses it.
type dockerRig struct {
	engine *testhost.Engine
	*harness.Agent
}

func newDockerRig(t testing.TB, settings string) dockerRig {
	engine := testhost.StartEngine(t)
	return dockerRig{engine, harness.Start(t, harness.Options{Server: true, Client: true, Config: engine.PluginConfig(settings)})}
}

func (r dockerRig) awaitEvent(t *testing.T, jobID, text string) {
	harness.WaitForText(t, text, func() string {
		_, body := r.HTTP(http.MethodGet, "/v1/job/"+jobID+"/allocations", "")
		return body
	})
}

func (r dockerRig) awaitEngine(t *testing.T, want string, args ...string) {
	harness.Eventually(t, fmt.Sprintf("docker %v prints %q", args, want), func() error {
		if got := r.engine.Docker(args...); got != want {
			return fmt.Errorf("it prints %q", got)
		}
		return nil
	})
}

func TestDocker(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // Nomad would collect the engine's own image
	harness.Isolated(t, func(t *testing.T) {
		r := newDockerRig(t, `gc { image_delay = "0s" }`)
		r.pullsServesAndCollects(t)
		r.stopEndsAPull(t)
		r.explainsPulls(t)
		r.logsSurviveKills(t)
		r.healthFollowsTheEngine(t)
	})
}

func (r dockerRig) pullsServesAndCollects(t *testing.T) {
	image := testhost.StartRegistry(t, testhost.RegistryOptions{Private: true}).Address + "/app:1"
	r.Run("job", "run", "-detach", r.WriteFile("web.nomad.hcl", fmt.Sprintf(`
job "web" {
  group "g" {
    task "t" {
      driver       = "docker"
      kill_timeout = "100ms"
      config {
        image   = %q
        command = "sh"
        args    = ["-c", "echo served > /www/index.html; exec httpd -f -p $NOMAD_PORT_http -h /www"]
        auth {
          username = %q
          password = %q
        }
        port_map {
          http = 8080
        }
        mounts = [{ type = "tmpfs", target = "/www", tmpfs_options = { size = 100000 } }]
      }
      resources {
        network {
          port "http" {}
        }
      }
    }
  }
}`, image, testhost.RegistryUser, testhost.RegistryPassword)))
	alloc := r.WaitForAllocs("web", api.AllocClientStatusRunning, 1)[0]
	r.awaitEvent(t, "web", `"DriverMessage":"Downloading image"`)
	port := alloc.AllocatedResources.Tasks["t"].Networks[0].DynamicPorts[0].Value
	harness.WaitForText(t, "served", func() string {
		_, body, _ := harness.Fetch(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d", port), "")
		return body
	})
	usage, err := r.API.Allocations().Stats(alloc, nil)
	must.NoError(t, err)
	must.Positive(t, usage.ResourceUsage.MemoryStats.Usage)
	r.Run("job", "stop", "-detach", "web")
	r.awaitEngine(t, "", "images", "--quiet", image)
	must.SliceEmpty(t, r.engine.Containers())

	missing := strings.TrimSuffix(image, "1") + "2"
	r.Register(inContainer(harness.Batch("missing", "true"), missing))
	r.WaitForAllocs("missing", api.AllocClientStatusFailed, 1)
	r.awaitEvent(t, "missing", "Failed to pull `"+missing)
}

func (r dockerRig) stopEndsAPull(t *testing.T) {
	registry := testhost.StartRegistry(t, testhost.RegistryOptions{Stalled: true})
	r.Register(inContainer(harness.Service("slow", "true"), registry.Address+"/app:1"))
	r.awaitEvent(t, "slow", "Downloading image")
	r.Run("job", "stop", "-detach", "slow")
	r.WaitForAllocs("slow", api.AllocClientStatusComplete, 1)
}

func (r dockerRig) logsSurviveKills(t *testing.T) {
	script := `i=0; until [ -e /local/go ]; do echo $((i+=1)); usleep 500; done; echo end`
	alloc := r.RunJob(inContainer(harness.Batch("count", script), testhost.BusyboxImage))
	containers := r.engine.Containers()
	for range 2 {
		r.Kill()
		r.Start()
	}
	must.Eq(t, containers, r.engine.Containers())
	must.NoError(t, os.WriteFile(filepath.Join(r.DataDir(), "alloc", alloc.ID, harness.TaskName, "local/go"), nil, 0o644))
	r.WaitForAllocs("count", api.AllocClientStatusComplete, 1)
	lines := strings.Fields(r.Stdout(alloc))
	must.Eq(t, "end", lines[len(lines)-1])
	for i, line := range lines[:len(lines)-1] {
		must.Eq(t, fmt.Sprint(i+1), line)
	}
}

func (r dockerRig) healthFollowsTheEngine(t *testing.T) {
	await := func(healthy bool) {
		harness.Eventually(t, fmt.Sprint("the driver's health is ", healthy), func() error {
			node, err := r.Node()
			if err == nil && node.Drivers["docker"].Healthy != healthy {
				err = fmt.Errorf("it is %+v", node.Drivers["docker"])
			}
			return err
		})
	}
	r.engine.Stop()
	await(false)
	r.Register(inContainer(harness.Batch("later", "true"), testhost.BusyboxImage))
	r.engine.Start()
	await(true)
	r.WaitForAllocs("later", api.AllocClientStatusComplete, 1)
}

// BenchmarkDockerLaunch measures the time from a job's submission to its process, with an image that the engine has.
func BenchmarkDockerLaunch(b *testing.B) {
	harness.IsolatedBenchmark(b, func(b *testing.B) {
		r := newDockerRig(b, `gc { image = false }`) // Nomad would collect the engine's own image
		var times []time.Duration
		for b.Loop() {
			job := inContainer(harness.Batch(fmt.Sprint("launch-", len(times)), "true"), testhost.BusyboxImage)
			submitted := time.Now()
			r.Register(job)
			alloc := r.WaitForAllocs(*job.ID, api.AllocClientStatusComplete, 1)[0]
			first, err := os.Stat(filepath.Join(r.DataDir(), "alloc", alloc.ID, harness.TaskName, "local/pid"))
			must.NoError(b, err)
			times = append(times, first.ModTime().Sub(submitted))
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
	})
}
