package chaos

import (
	"maps"
	"net"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/promise"
)

func stubAlloc(job, id, status string, index uint64) *api.AllocationListStub {
	return &api.AllocationListStub{
		ID: id, JobID: job, Name: job + "[0]", NodeName: "client1", DesiredStatus: "run", ClientStatus: status, CreateIndex: index, ModifyIndex: index,
		AllocatedResources: &api.AllocatedResources{Tasks: map[string]*api.AllocatedTaskResources{"task": {Memory: api.AllocatedMemoryResources{MemoryMB: largeMB}}}},
	}
}

func stubJob(id string, counts api.TaskGroupSummary, children api.JobChildrenSummary) *api.JobListStub {
	return &api.JobListStub{ID: id, Status: "running", JobSummary: &api.JobSummary{Summary: map[string]api.TaskGroupSummary{group: counts}, Children: &children}}
}

// soundView has a service with two allocations, a held one, and a parent with a running child and one that was collected.
func soundView() view {
	v := view{
		jobs: []*api.JobListStub{
			stubJob(webJob, api.TaskGroupSummary{Running: 2}, api.JobChildrenSummary{}),
			stubJob(convertJob, api.TaskGroupSummary{}, api.JobChildrenSummary{Running: 1, Dead: 1}),
			stubJob("child", api.TaskGroupSummary{}, api.JobChildrenSummary{}),
		},
		allocs: []*api.AllocationListStub{stubAlloc(webJob, "a", "running", 1), stubAlloc(webJob, "b", "running", 2), stubAlloc(heldJob, "c", "failed", 3)},
	}
	v.jobs[2].ParentID, v.jobsAfter = convertJob, v.jobs
	return v
}

func TestWhatAViewBreaks(t *testing.T) {
	for name, c := range map[string]struct {
		change func(v *view)
		breaks promise.Promise
	}{
		"nothing":              {func(*view) {}, ""},
		"too much memory":      {func(v *view) { v.allocs = append(v.allocs, stubAlloc(stickyJob, "d", "pending", 4)) }, promise.Fits},
		"memory that is freed": {func(v *view) { v.allocs = append(v.allocs, stubAlloc(stickyJob, "d", "lost", 4)) }, ""},
		"a port twice": {func(v *view) {
			for _, a := range v.allocs {
				a.AllocatedResources.Shared.Ports = []api.PortMapping{{Value: webPort}}
			}
		}, promise.Fits},
		"a count that lags": {func(v *view) { v.allocs[0].ClientStatus = "complete" }, promise.Recounts},
		"a count that changed between the reads": {func(v *view) {
			v.allocs[0].ClientStatus, v.jobsAfter = "complete", soundView().jobs
			v.jobsAfter[0].JobSummary.ModifyIndex++
		}, ""},
		"a child that is not counted": {func(v *view) { v.jobs[1].JobSummary.Children.Running = 0 }, promise.Recounts},
		"a queue of a stopped job": {func(v *view) {
			v.jobs[0].Stop, v.jobs[0].JobSummary.Summary[group] = true, api.TaskGroupSummary{Running: 2, Queued: 1}
		}, promise.Recounts},
		"held work is collected, and placed again": {func(v *view) { v.allocs[2] = stubAlloc(heldJob, "d", "complete", 4) }, promise.StaysHeld},
		"a task with a template fails":             {func(v *view) { v.allocs = append(v.allocs, stubAlloc(proxyJob, "d", "failed", 4)) }, promise.TemplateSafe},
	} {
		held, v := holds{}, soundView()
		must.MapEmpty(t, held.judge(v))
		c.change(&v)
		var want []promise.Promise
		if c.breaks != "" {
			want = append(want, c.breaks)
		}
		test.Eq(t, want, slices.Collect(maps.Keys(held.judge(v))), test.Sprint(name))
	}
}

func TestAnExactRecountAllowsForNoCollectedRow(t *testing.T) {
	must.ErrorContains(t, soundView().checkSummaries(true), convertJob)
}

func TestProcessesAreComparedWithAllocations(t *testing.T) {
	v, a, b, c := soundView(), task{alloc: "a"}, task{alloc: "b"}, task{alloc: "c"}
	must.NoError(t, v.checkProcesses([]task{a, b}))
	must.ErrorContains(t, v.checkProcesses([]task{a}), "has no process")
	must.ErrorContains(t, v.checkProcesses([]task{a, b, c}), "the servers do not think so")

	_, _, found := twins([]task{a, b})
	must.False(t, found)
	_, _, found = twins([]task{a, b, a})
	must.True(t, found)
}

func TestOnlyWorkThatIsHeldMayNotRunTwice(t *testing.T) {
	run := func(job string, pid int) []task { return []task{{process: process{pid: pid}, job: job, alloc: job}} }
	runs := firstRuns{}
	must.NoError(t, runs.check(slices.Concat(run(heldJob, 1), run(heldJob, 1), run(proxyJob, 2), run(proxyJob, 3))))
	must.Error(t, runs.check(run(heldJob, 4)))
}

func TestHoldingsInExcess(t *testing.T) {
	const profile = `goroutine profile: total 14
12 @ 0x48d1ee 0x46a3b7
#	0x9a1b24	net.(*conn).Read+0x44	net/net.go:196
#	0x9a1c31	example.com/drover/api.serve+0x31	wire/serve.go:20
#	0x49f3a9	sync.(*WaitGroup).Go.func1+0x49	sync/waitgroup.go:258

2 @ 0x48d1ee
#	0x9a1d10	example.com/runner.(*Runner).Run+0x10	runner/runner.go:9
`
	const serve, run = "client goroutine example.com/drover/api.serve", "client goroutine example.com/runner.(*Runner).Run"
	h := holdings{}
	h.addGoroutines("client", profile)
	must.Eq(t, holdings{serve: 12, run: 2}, h)
	must.NoError(t, h.excess(holdings{serve: 12 - spare, run: 2}))
	must.ErrorContains(t, h.excess(holdings{serve: 1, run: 2}), serve)
	must.ErrorContains(t, h.excess(holdings{serve: 12}), run)
}

func TestConnectionsInExcess(t *testing.T) {
	with := func(peers ...[]string) connections { return maps.Collect(slices.All(slices.Concat(peers...))) }
	times := func(n int, peer string) []string { return slices.Repeat([]string{peer}, n) }
	afterAllHaveLed := with(times(8, "server1"), times(8, "server2"), []string{"client1", "client2", "client3"})
	test.NoError(t, afterAllHaveLed.excess("server3"))
	test.ErrorContains(t, with(times(9, "server1")).excess("server3"), "9 connections with server1")
	test.ErrorContains(t, with(times(2, "client1")).excess("server3"), "2 connections with client1")
	test.ErrorContains(t, with(times(2, "server1")).excess("client1"), "2 connections with server1")
}

func TestConnectionsAreCountedApartFromOtherSockets(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	listener, err := net.Listen("tcp", "127.0.0.77:0")
	must.NoError(t, err)
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	must.NoError(t, err)
	defer conn.Close()

	c, err := connectionsOf(os.Getpid(), map[string]string{"127.0.0.77": "server1"})
	must.NoError(t, err)
	must.Eq(t, []string{"server1"}, slices.Collect(maps.Values(c)))
	all, others := holdings{}, holdings{}
	all.addDescriptors("client", os.Getpid(), "", nil)
	others.addDescriptors("client", os.Getpid(), "", c)
	must.Eq(t, all["client descriptor socket"]-1, others["client descriptor socket"])
}
