package why_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

// BenchmarkExplain takes one answer on 5,000 nodes, as a follower gives it: with the indexing
// of the fleet, and with the questions for nodes. A tenth of the nodes are ineligible.
func BenchmarkExplain(b *testing.B) {
	const nodes = 5000
	w := newWorld(b)
	for i := range nodes {
		node := w.node(meta("rack", fmt.Sprint("r", i%100)), meta("release", fmt.Sprintf("1.%d.0", i)))
		if i%10 == 0 {
			w.ineligible(node)
		}
	}
	w.healthy(w.run(model.JobTypeSystem, named("filler"), port(80), withoutDeployments))
	versioned := constrained("${meta.release}", "version", ">= 1.0")
	submit := func(edits ...func(spec)) func() {
		return func() { do(w, state.RegisterJob{Job: w.job(model.JobTypeService, edits...)}) }
	}
	for _, c := range []struct {
		name  string
		setUp func()
		want  model.Standing
	}{
		{"filler", func() {}, model.StandingHealthy},
		{"constraint", func() { w.service(constrained("${meta.release}", "version", ">= 2.0")) }, model.StandingStuck},
		{"memory", func() { w.service(times(nodes), memory(9000)) }, model.StandingStuck},
		{"port", func() { w.service(port(80)) }, model.StandingStuck},
		{"system-without-room", func() { w.run(model.JobTypeSystem, func(s spec) { s.job.Priority = new(90) }, memory(9000)) }, model.StandingStuck},
		{"5000-crashing", func() {
			w.pending(w.service(times(nodes), constrained("", "distinct_hosts", "true")), started, exited(1), restarts)
		}, model.StandingStuck},
		{"100-groups-and-a-crash", func() {
			w.pending(w.service(versioned, memory(9000), copies(100), func(s spec) {
				s.group.Tasks = []*api.Task{{Name: s.task.Name, Driver: "raw_exec"}}
			}), started, exited(1), restarts)
		}, model.StandingStuck},
		// The scheduler would take long over these, so it is not run.
		{"200-queued-groups-for-one-node", submit(versioned, memory(10), constrained("${node.unique.name}", "=", "n2"), copies(200)), model.StandingWaiting},
		{"5000-volumes", submit(times(nodes), volume(api.VolumeRequest{Source: "db", PerAlloc: true})), model.StandingStuck},
		{"50000-queued-with-a-spread", submit(times(50000), memory(10), func(s spec) {
			s.group.Spreads = []*api.Spread{{Attribute: "${meta.rack}", Weight: new(int8(50))}}
		}), model.StandingWaiting},
	} {
		w.key.ID = c.name
		c.setUp()
		b.Run(c.name, func(b *testing.B) {
			began := cpuTime(b)
			for b.Loop() {
				must.Eq(b, c.want, w.explain().State)
			}
			b.ReportMetric((cpuTime(b)-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// cpuTime is steadier than the clock on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
