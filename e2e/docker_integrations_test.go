package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	capi "github.com/hashicorp/consul/api"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestDockerWithTheRestOfTheNode(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) {
		engine, consul, volume, programs := testhost.StartEngine(t), harness.StartConsul(t), t.TempDir(), t.TempDir()
		must.NoError(t, os.Setenv("PATH", programs+":"+os.Getenv("PATH"))) // this process runs no other test
		config := consul.Config() + engine.PluginConfig(`auth { helper = "test" }`) + fmt.Sprintf("client {\n host_volume \"data\" { path = %q }\n}", volume)
		r := dockerRig{engine, harness.Start(t, harness.Options{Server: true, Client: true, Config: config})}
		r.mountsAVolume(t, volume)
		r.isCheckedAndReachedInside(t, consul)
		r.pullsThroughAHelper(t, programs)
		if runtime.NumCPU() > 1 {
			r.sharesCores(t)
		}
	})
}

// The agent has not enabled Docker's volumes: a host volume is consent enough.
func (r dockerRig) mountsAVolume(t *testing.T, dir string) {
	must.NoError(t, os.WriteFile(filepath.Join(dir, "given"), []byte("given\n"), 0o644))
	run := func(id string, readOnly bool) string {
		job := inContainer(harness.Batch(id, `cat /ro/given; for d in ro rw; do touch /$d/`+id+`-$d 2>&1; done; true`), testhost.BusyboxImage)
		withVolume(job, api.VolumeRequest{Source: "data", ReadOnly: readOnly}).TaskGroups[0].Tasks[0].VolumeMounts = []*api.VolumeMount{
			{Volume: new("v"), Destination: new("/ro"), ReadOnly: new(true)}, {Volume: new("v"), Destination: new("/rw")},
		}
		r.Register(job)
		return r.Stdout(r.WaitForAllocs(id, api.AllocClientStatusComplete, 1)[0])
	}
	must.Eq(t, "given\ntouch: /ro/writer-ro: Read-only file system\n", run("writer", false))
	must.Eq(t, 2, strings.Count(run("reader", true), "Read-only file system"))
	written, err := filepath.Glob(filepath.Join(dir, "*-r?"))
	must.NoError(t, err)
	must.Eq(t, []string{filepath.Join(dir, "writer-rw")}, written)
}

func (r dockerRig) isCheckedAndReachedInside(t *testing.T, consul *harness.Consul) {
	job := inContainer(harness.Service("web", `mkdir /www; echo served >/www/index.html; exec httpd -f -p 8080 -h /www`), testhost.BusyboxImage)
	job.TaskGroups[0].Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http", To: 8080}}}}
	task := job.TaskGroups[0].Tasks[0]
	task.Config["ports"] = []string{"http"}
	inConsul(job, &api.Service{Name: "web", PortLabel: "http", AddressMode: "driver"},
		scriptCheck(`cat /www/index.html || exit 2`), api.ServiceCheck{Name: "http", Type: "http", Path: "/", AddressMode: "driver"})
	task.Services, job.TaskGroups[0].Services = job.TaskGroups[0].Services, nil
	alloc := r.RunJob(job)

	entry := consul.WaitForService("web", capi.HealthPassing, 1)[0]
	container := harness.TaskName + "-" + alloc.ID
	address := r.engine.Docker("inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", container) + ":8080"
	must.Eq(t, address, fmt.Sprintf("%s:%d", entry.Service.Address, entry.Service.Port))
	_, body, err := harness.Fetch(http.MethodGet, "http://"+address, "")
	must.NoError(t, err)
	must.Eq(t, "served\n", body)

	r.engine.Docker("exec", container, "rm", "/www/index.html")
	harness.WaitForText(t, "script critical", consulChecks(consul))
	r.Run("job", "stop", "-detach", "web")
	consul.WaitForService("web", capi.HealthPassing, 0)
}

func (r dockerRig) pullsThroughAHelper(t *testing.T, programs string) {
	registry := testhost.StartRegistry(t, testhost.RegistryOptions{Private: true}).Address
	pull := func(id, password, outcome string) {
		helper := fmt.Sprintf("#!/bin/sh\n[ \"$1 $(cat)\" = 'get %s' ] && echo '{\"Username\":%q,\"Secret\":%q}'\n", registry, testhost.RegistryUser, password)
		must.NoError(t, os.WriteFile(filepath.Join(programs, "docker-credential-test"), []byte(helper), 0o755))
		r.Register(inContainer(harness.Batch(id, "true"), registry+"/app:1"))
		alloc := r.WaitForAllocs(id, outcome, 1)[0]
		must.StrNotContains(t, r.Log()+taskEvents(r.Agent, alloc.ID)(), password)
	}
	pull("refused", "not:sesame", api.AllocClientStatusFailed)
	r.awaitEvent(t, "refused", "Failed to pull")
	pull("admitted", testhost.RegistryPassword, api.AllocClientStatusComplete)
}

func (r dockerRig) sharesCores(t *testing.T) {
	const report = `while :; do awk '/Cpus_allowed_list/ {print $2}' /proc/self/status; sleep 0.1; done`
	job := func(id, driver string) *api.Job {
		job := harness.Service(id, report)
		if driver == "docker" {
			inContainer(job, testhost.BusyboxImage)
		}
		job.TaskGroups[0].Tasks[0].Driver = driver
		return job
	}
	await := func(core uint16, allowed bool, allocs ...*api.Allocation) {
		for _, alloc := range allocs {
			harness.Eventually(t, fmt.Sprintf("%s may use core %d: %t", alloc.JobID, core, allowed), func() error {
				if last := lastLine(r.Stdout(alloc)); hasCore(last, core) != allowed || last == "" {
					return fmt.Errorf("it has %q", last)
				}
				return nil
			})
		}
	}
	sharers := []*api.Allocation{r.RunJob(job("container", "docker")), r.RunJob(job("process", "raw_exec"))}
	for _, driver := range []string{"docker", "raw_exec"} {
		owner := job("owner-"+driver, driver)
		owner.TaskGroups[0].Tasks[0].Resources = &api.Resources{Cores: new(1), MemoryMB: new(64)}
		alloc := r.RunJob(owner)
		var core uint16
		harness.Eventually(t, "the owner names its one core", func() error {
			_, err := fmt.Sscanf(r.Stdout(alloc), "%d\n", &core)
			return err
		})
		await(core, false, sharers...)
		if driver == "docker" {
			r.Kill()
			r.Start()
			sharers = append(sharers, r.RunJob(job("later-container", "docker")), r.RunJob(job("later-process", "raw_exec")))
			await(core, false, sharers...)
			must.Eq(t, fmt.Sprint(core), lastLine(r.Stdout(alloc)))
		}
		r.Run("job", "stop", "-detach", *owner.ID)
		await(core, true, sharers...)
	}
}

func lastLine(text string) string {
	text = text[:max(strings.LastIndex(text, "\n"), 0)]
	return text[strings.LastIndex(text, "\n")+1:]
}

// hasCore reads a list such as "0,2-5".
func hasCore(list string, core uint16) bool {
	for span := range strings.SplitSeq(list, ",") {
		var first, last uint16
		if n, _ := fmt.Sscanf(span, "%d-%d", &first, &last); n > 0 && first <= core && core <= max(first, last) {
			return true
		}
	}
	return false
}
