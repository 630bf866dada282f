package why_test

import (
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

func (w *world) failDeployment() {
	do(w, state.FailDeployment{ID: w.deploymentID()})
	w.Schedule()
}

func (w *world) pauseDeployment() {
	do(w, state.PauseDeployment{ID: w.deploymentID(), Pause: true})
	w.Schedule()
}

func withCanary(s spec) { s.group.Update = &api.UpdateStrategy{Canary: new(1)} }

func TestAHaltedDeploymentHidesNoCause(t *testing.T) {
	for cause, halt := range map[string]func(*world){"deployment-failed": (*world).failDeployment, "deployment-paused": (*world).pauseDeployment} {
		t.Run(cause, func(t *testing.T) { check(t, halts(cause, halt)) })
	}
}

func halts(cause string, halt func(*world)) []scene {
	update := func(edits ...func(spec)) func(*world) {
		return func(w *world) {
			w.healthy(w.running())
			w.service(edits...)
			halt(w)
		}
	}
	return []scene{
		{"no room", func(w *world) {
			w.running(memory(9000))
			halt(w)
		}, "stuck resources " + cause, `an allocation asks for 9000 MiB.`},
		{"no nodes", func(w *world) { w.service(); halt(w) }, "stuck no-nodes " + cause, ``},
		{"the volume of the one that is missing", func(w *world) {
			w.node(offering(model.HostVolumeInfo{Name: "db[0]"}))
			w.healthy(w.service(times(2), volume(api.VolumeRequest{Source: "db", PerAlloc: true})))
			halt(w)
		}, "stuck volume " + cause, `"db[1]" cannot be had`},
		{"room that came too late", func(w *world) {
			w.service(times(2))
			halt(w)
			w.node()
			w.Schedule()
		}, "stuck " + cause + " " + cause, `It lacks 2 allocations, and gets none since deployment ID
			A node has room for one.`},
		{"no room for an update", update(memory(9000)), "stuck resources " + cause, `The most that is free is 8192 MiB`},
		{"no room for a canary", update(memory(8000), withCanary), "stuck resources " + cause, `The most that is free is 7892 MiB`},
		{"no room for a system job's update", func(w *world) {
			rolling := func(s spec) { s.group.Update = &api.UpdateStrategy{MaxParallel: new(1)} }
			w.node()
			w.healthy(w.run(model.JobTypeSystem, rolling))
			w.run(model.JobTypeSystem, rolling, memory(9000))
			halt(w)
		}, "stuck resources " + cause, `too little memory on 1 node`},
	}
}

func TestWhatADeploymentHoldsBack(t *testing.T) {
	check(t, []scene{
		{"a failed one allows scaling to what fits", func(w *world) {
			w.healthy(w.running(times(5), memory(4000)))
			w.failDeployment()
		}, "stuck resources deployment-failed", `nomad job scale app web 2`},
		{"growth waits for promotion", func(w *world) {
			w.healthy(w.running())
			w.service(changed, withCanary, times(4))
			w.healthy(w.live())
		}, "stuck promotion promotion", `It lacks 3 allocations, and gets none until the canaries of deployment ID are promoted.`},
	})
}
