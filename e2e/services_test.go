package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func native(name string, tags ...string) *api.Service {
	return &api.Service{Name: name, Provider: "nomad", PortLabel: "http", Tags: tags}
}

// serving returns a job whose group has the service "outer", and whose task has "inner".
func serving(script string) *api.Job {
	job := harness.Service("app", script)
	group := job.TaskGroups[0]
	group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	group.Services, group.Tasks[0].Services = []*api.Service{native("outer")}, []*api.Service{native("inner")}
	return job
}

// waitForServices waits until the instances of the job "app" are just these, each as its name and its tags.
func waitForServices(t *testing.T, a *harness.Agent, want ...string) (instances []*api.ServiceRegistration) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("the services are %q", want), func() (err error) {
		instances, _, err = a.API.Jobs().Services("app", nil)
		var got []string
		for _, s := range instances {
			got = append(got, strings.Join(append([]string{s.ServiceName}, s.Tags...), " "))
		}
		if slices.Sort(got); err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("they are %q", got)
		}
		return err
	})
	return instances
}

func TestServicesFollowTheirJob(t *testing.T) {
	t.Parallel()
	job := serving(sleeper)
	group := job.TaskGroups[0]
	group.Services[0].Tags = []string{"${NOMAD_GROUP_NAME}-${NOMAD_ALLOC_INDEX}"}
	group.Tasks[0].Env, group.Tasks[0].Services[0].Tags = map[string]string{"COLOUR": "red"}, []string{"${COLOUR}"}
	j := track(t, harness.Dev(t), job)
	waitForServices(t, j.Agent, "inner red", "outer group-0")
	alloc := j.firstRunning()
	address := fmt.Sprint("127.0.0.1:", alloc.AllocatedResources.Shared.Ports[0].Value)

	must.Eq(t, "Service Name  Tags\ninner         [red]\nouter         [group-0]\n", j.Run("service", "list"))
	must.StrContains(t, j.Run("service", "info", "inner"), address+"  [red]  "+alloc.NodeID[:8]+"  "+alloc.ID[:8])
	outerID := "_nomad-task-" + alloc.ID + "-group-group-outer-http"
	must.StrContains(t, j.Run("service", "info", "-verbose", "outer"), outerID)
	j.Command("service", "info", "nothing").Expect(1)

	j.deployment(0, "successful")
	group.Services[0].Tags, group.Tasks[0].Services[0].Name = []string{"new"}, "renamed"
	j.Register(job)
	must.Eq(t, alloc.ID, waitForServices(t, j.Agent, "outer new", "renamed red")[0].AllocID)

	j.deployment(1, "successful")
	j.Run("service", "delete", "outer", outerID)
	must.StrContains(t, j.Command("service", "delete", "outer", outerID).Expect(1).Stderr(), "service registration not found")
	j.Run("job", "stop", "-detach", "app")
	waitForServices(t, j.Agent)
	must.Eq(t, "No service registrations found\n", j.Run("service", "list"))
	must.StrContains(t, j.Command("service", "info", "outer").Expect(1).Stderr(), `No service registrations with prefix "outer" found`)
}

func TestServicesCanBeChosenPagedAndWatched(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	get := func(q *api.QueryOptions) (ids []string, meta *api.QueryMeta) {
		instances, meta, err := a.API.Services().Get("outer", q)
		must.NoError(t, err)
		for _, s := range instances {
			ids = append(ids, s.ID)
		}
		return ids, meta
	}
	_, empty := get(nil)
	job := serving(sleeper)
	job.TaskGroups[0].Count, job.TaskGroups[0].Tasks[0].Services = new(3), nil
	a.Register(job)
	first, _ := get(&api.QueryOptions{WaitIndex: empty.LastIndex})
	must.SliceNotEmpty(t, first)
	waitForServices(t, a, "outer", "outer", "outer")

	all, _ := get(nil)
	head, meta := get(&api.QueryOptions{PerPage: 2})
	rest, _ := get(&api.QueryOptions{NextToken: meta.NextToken})
	must.Eq(t, all, append(head, rest...))
	filtered, _ := get(&api.QueryOptions{Filter: fmt.Sprintf("ID == %q", all[1])})
	must.Eq(t, all[1:2], filtered)

	choose := func(text string) []string {
		ids, _ := get(&api.QueryOptions{Params: map[string]string{"choose": text}})
		return ids
	}
	two := choose("2|key")
	must.Len(t, 2, two)
	must.Len(t, 3, choose("9|key"))
	a.Run("service", "delete", "outer", two[0])
	must.Eq(t, two[1:], choose("1|key"))
	status, _ := a.HTTP(http.MethodGet, "/v1/service/outer?choose=two", "")
	must.Eq(t, http.StatusBadRequest, status)
}

func TestCanaryTagsLastUntilPromotion(t *testing.T) {
	t.Parallel()
	job := serving(sleeper)
	group := job.TaskGroups[0]
	group.Services[0].Tags, group.Services[0].CanaryTags, group.Tasks[0].Services = []string{"live"}, []string{"trial"}, nil
	group.Update.Canary = new(1)
	j := track(t, harness.Dev(t), job)
	j.deployment(0, "successful")
	j.change(otherSleeper)
	waitForServices(t, j.Agent, "outer live", "outer trial")
	j.Run("deployment", "promote", "-detach", j.healthy(1, 1).ID)
	must.Eq(t, 1, *j.alloc(waitForServices(t, j.Agent, "outer live")[0].AllocID).Job.Version)
}

func TestServicesGoBeforeTheirTask(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := serving(sleeper)
	group := job.TaskGroups[0]
	group.RestartPolicy = &api.RestartPolicy{Attempts: new(1), Delay: new(time.Hour), Interval: new(24 * time.Hour), Mode: new("fail")}
	group.ShutdownDelay = new(time.Hour)
	group.Tasks = append(group.Tasks, &api.Task{Name: "other", Driver: "raw_exec", Resources: group.Tasks[0].Resources,
		Config: map[string]any{"command": "sleep", "args": []string{"600"}}, Services: []*api.Service{native("other")}})
	alloc := a.RunJob(job)
	waitForServices(t, a, "inner", "other", "outer")

	a.Run("alloc", "signal", "-s", "SIGKILL", "-task", "other", alloc.ID)
	waitForServices(t, a, "inner", "outer")
	a.Run("job", "stop", "-detach", "app")
	waitForServices(t, a, "inner")
	must.True(t, harness.Alive(a.PID(alloc)))
}

func TestAServiceWithoutItsPortFailsByName(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := serving(sleeper)
	job.TaskGroups[0].Services[0].PortLabel = "htpp"
	a.Register(job)
	must.StrContains(t, a.Run("alloc", "status", a.WaitForAllocs("app", "failed", 1)[0].ID), `invalid port "htpp"`)
}

func TestServicesOutliveTheAgent(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Single(t)
	job := serving(sleeper)
	job.TaskGroups[0].Tasks[0].Services[0].Tags = []string{"${UNKNOWN}"}
	a.Register(job)
	before := waitForServices(t, a, "inner ${UNKNOWN}", "outer")
	kept, deleted := before[0], before[1]
	must.Eq(t, "inner", deleted.ServiceName)
	a.Run("service", "delete", deleted.ServiceName, deleted.ID)
	a.Kill()
	a.Start()
	must.Eq(t, kept, waitForServices(t, a, "inner ${UNKNOWN}", "outer")[0])
}

func TestServicesReturnWithTheirNode(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: shortGrace})
	r.server.Register(serving(sleeper))
	waitForServices(t, r.server, "inner", "outer")
	r.server.Run("operator", "scheduler", "set-config", "-pause-eval-broker=true") // so that nothing is marked as lost
	r.client.Pause()
	r.waitForNode(api.NodeStatusDown)
	waitForServices(t, r.server)
	r.client.Resume()
	waitForServices(t, r.server, "inner", "outer")
}

func TestServicesReturnAfterARestore(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{})
	r.server.Register(serving(sleeper))
	instance := waitForServices(t, r.server, "inner", "outer")[0]
	r.server.Run("service", "delete", instance.ServiceName, instance.ID)
	r.server.Run("operator", "snapshot", "save", "backup.snap")
	r.server.Run("operator", "snapshot", "restore", "backup.snap")
	waitForServices(t, r.server, "inner", "outer")
}
