package why_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/why"
)

func checked(provider string) func(spec) {
	return func(s spec) {
		port(80)(s)
		s.group.Services = []*api.Service{{Name: "shop", Provider: provider, PortLabel: "http", Checks: []api.ServiceCheck{
			{Name: "ready", Type: "http", Path: "/", Interval: time.Second, Timeout: time.Second},
		}}}
	}
}

func (w *world) running(edits ...func(spec)) []*model.Allocation {
	w.node()
	allocs := w.service(edits...)
	w.tell(allocs, model.ClientRunning, nil, started)
	return allocs
}

// canary runs a job, and returns the canary of its next version.
func (w *world) canary() []*model.Allocation {
	w.healthy(w.running())
	for _, a := range w.service(changed, func(s spec) { s.group.Update = &api.UpdateStrategy{Canary: new(1)} }) {
		if a.DeploymentStatus.IsCanary() {
			return []*model.Allocation{a}
		}
	}
	return nil
}

func TestDeployments(t *testing.T) {
	checkIs := func(status model.CheckStatus, after time.Duration) func(*world) {
		return func(w *world) {
			w.running(checked("nomad"))
			w.pass(after)
			w.reply.Checks = map[string]*model.CheckResult{"x": {Check: "ready", Status: status, StatusCode: 503, Output: "warming up"}}
		}
	}
	check(t, []scene{
		{"min_healthy_time", func(w *world) { w.running(); w.pass(4 * time.Second) }, "waiting health deploying",
			`It has run for 4s, and counts as healthy after a min_healthy_time of 10s.
			It fails in 9m56s, unless`},
		{"a check that passes", checkIs(model.CheckSuccess, time.Second), "waiting health deploying", `!ready`},
		{"a check that has only begun", checkIs(model.CheckFailure, time.Second), "waiting check deploying", ``},
		{"a check that fails", checkIs(model.CheckFailure, time.Minute), "stuck check deploying", `the check "ready" of the service "shop" does not pass.
			Check "ready": status 503: warming up.
			nomad alloc checks ID`},
		{"a check on a silent node", func(w *world) { w.running(checked("nomad")); w.reply = why.Reply{Outcome: why.Unreachable} },
			"waiting check deploying", `waits for the check "ready"
			cannot be reached`},
		{"a check of Consul's", func(w *world) {
			w.node(func(n *model.Node) { n.Attributes["consul.version"] = "1.20.0" })
			w.running(checked("consul"))
		}, "waiting check deploying", `Consul runs its own checks`},
		{"health by hand", func(w *world) {
			w.running(func(s spec) { s.group.Update = &api.UpdateStrategy{HealthCheck: new("manual")} })
		}, "stuck health deploying", `/v1/deployment/allocation-health/ID`},
		{"promotion", func(w *world) { w.healthy(w.canary()) }, "stuck promotion", `Job "app" is stuck in the roll-out of version 1: 1 of 1 allocation running.
			Deployment ID of version 1 waits for promotion
			nomad deployment promote ID
			!It fails`},
		{"a canary that crashes", func(w *world) { w.pending(w.canary(), started, exited(1), restarts) }, "stuck crashing deploying", `has 0 of 1 canaries healthy.`},
		{"the groups that owe progress come first", func(w *world) {
			w.healthy(slices.DeleteFunc(w.running(copies(8)), func(a *model.Allocation) bool { return a.TaskGroup == "web7" }))
		}, "waiting health deploying", `Group "web7" has 0 of 1 allocation healthy.
			It has 3 more groups, with all that is wanted healthy.`},
		{"more such groups than are named", func(w *world) { w.healthy(w.running(copies(8))[:1]) },
			"waiting" + strings.Repeat(" health", 7) + " deploying", `It has 3 more groups, 2 of them with too few healthy.`},
		{"paused", func(w *world) {
			w.healthy(w.canary())
			do(w, state.PauseDeployment{ID: w.deploymentID(), Pause: true})
		}, "stuck deployment-paused", `nomad deployment resume ID`},
		{"failed, and its canary stopped", func(w *world) {
			w.tell(w.canary(), model.ClientRunning, new(false), started, event(model.EventAllocUnhealthy, `check "ready" did not pass`))
			do(w, state.FailDeployment{ID: w.deploymentID()})
			w.Schedule()
		}, "stuck health deployment-failed", `Task "server": check "ready" did not pass.
			nomad job revert app 0`},
		{"failed, but all runs since", func(w *world) {
			w.running()
			do(w, state.FailDeployment{ID: w.deploymentID()})
			w.Schedule()
		}, "healthy", ``},
	})
}

func hourly(prohibitOverlap bool) func(spec) {
	return func(s spec) {
		s.job.Periodic = &api.PeriodicConfig{Specs: []string{"0 * * * *"}, ProhibitOverlap: &prohibitOverlap}
	}
}

// launch makes the next periodic launch, and returns the allocations of all children.
func (w *world) launch() (allocs []*model.Allocation) {
	schedule, _ := w.Read().Schedule(w.key)
	w.Now, _ = schedule.Periodic.Next(schedule.Since)
	do(w, state.LaunchPeriodic{Job: w.key, Since: schedule.Since, At: w.Now})
	w.Schedule()
	for child := range w.Read().Children(w.key) {
		for a := range w.Read().LiveJobAllocs(child.Key()) {
			allocs = append(allocs, a)
		}
	}
	return allocs
}

func TestParents(t *testing.T) {
	overlapping := func(w *world) {
		w.node()
		w.batch(hourly(true))
		w.healthy(w.launch())
	}
	parameterized := func(s spec) {
		s.job.ParameterizedJob = &api.ParameterizedJobConfig{Payload: "required", MetaRequired: []string{"day"}}
	}
	check(t, []scene{
		{"next launch", func(w *world) { w.batch(hourly(true)); w.pass(20 * time.Minute) }, "idle next-launch",
			`Its next launch is in 40m, at 2026-01-01 01:00:00 UTC.
			due: 1h0m0s
			nomad job periodic force app`},
		{"disabled", func(w *world) { w.batch(hourly(false), func(s spec) { s.job.Periodic.Enabled = new(false) }) }, "idle no-launch", `enabled = false`},
		{"in the past", func(w *world) {
			w.batch(hourly(false), func(s spec) { s.job.Periodic.Specs = []string{"0 0 1 1 * 2001"} })
		}, "idle no-launch", `no time to come`},
		{"a launch that may be skipped", overlapping, "idle overlap next-launch", `the next launch is skipped unless`},
		{"a launch that was skipped", func(w *world) { overlapping(w); w.launch(); w.pass(time.Minute) }, "waiting overlap next-launch",
			`Job "app" launches other jobs, and has skipped a launch.
			The launch of 1m ago was skipped
			"app/periodic-1767229200" was launched 1h1m ago, and is running.
			nomad job stop app/periodic-1767229200`},
		{"skipped for one that has ended since", func(w *world) {
			overlapping(w)
			w.tell(w.launch(), model.ClientComplete, nil, started, exited(0))
		}, "idle overlap next-launch", `had not ended`},
		{"a launch without a node", func(w *world) { w.batch(hourly(false)); w.launch() }, "stuck child next-launch", `The cluster has no nodes.
			nomad job why app/periodic-1767229200`},
		{"a launch that failed", func(w *world) {
			w.node()
			w.batch(hourly(false), neverRescheduled)
			w.fail(w.launch(), started, exited(2))
		}, "stuck child next-launch", `exited with code 2`},
		{"parameterized", func(w *world) { w.batch(parameterized) }, "idle dispatch", `nomad job dispatch -meta=day=VALUE app PAYLOAD_FILE`},
		{"both", func(w *world) { w.batch(parameterized, hourly(true)) }, "idle dispatch", ``},
	})
}

func TestAtRest(t *testing.T) {
	done := func(jobType model.JobType) func(*world) {
		return func(w *world) {
			w.node()
			w.tell(w.run(jobType), model.ClientComplete, nil, started, exited(0))
			w.pass(50 * time.Hour)
		}
	}
	check(t, []scene{
		{"healthy", func(w *world) { w.healthy(w.running(times(3))) }, "healthy", `Job "app" is healthy: 3 of 3 allocations running.`},
		{"a system job keeps off nodes", func(w *world) {
			w.node(meta("edge", "1"))
			w.node()
			w.healthy(w.run(model.JobTypeSystem, constrained("${meta.edge}", "=", "1")))
		}, "healthy", `1 of 1`},
		{"batch work under way", func(w *world) {
			w.node()
			allocs := w.batch(times(3))
			w.tell(allocs[:1], model.ClientComplete, nil, started, exited(0))
			w.healthy(allocs[1:])
		}, "healthy", `2 of 3 allocations running, 1 complete.`},
		{"batch", done(model.JobTypeBatch), "idle finished", `Job "app" has finished: 1 of 1 allocation complete.
			Its work was done 2d2h ago.`},
		{"sysbatch", done(model.JobTypeSysBatch), "idle finished", `1 of 1 allocation complete.`},
		{"sysbatch work that a user stopped", func(w *world) {
			w.node()
			do(w, state.StopAlloc{ID: w.run(model.JobTypeSysBatch)[0].ID})
			w.Schedule()
		}, "idle finished", `Job "app" has nothing left to run.
			was stopped by a drain or by hand`},
		{"stopped", func(w *world) {
			w.running()
			w.pass(time.Hour)
			do(w, state.DeregisterJob{Job: w.key})
			w.pass(time.Minute)
		}, "idle stopped", `It was stopped 1m ago.
			1 allocation has yet to end.
			nomad job start app`},
		{"scaled to zero", func(w *world) {
			w.healthy(w.running(times(3)))
			do(w, state.ScaleJob{Job: w.key, Group: "web", Count: new(int64(0)), Message: "quiet night"})
			w.Schedule()
		}, "idle scaled-to-zero", `Job "app" is scaled to zero.
			It was scaled from 3 to 0, 0s ago: quiet night.
			nomad job scale app web 3`},
	})
}

func TestWhatTheCallerMayNotReadIsLeftOut(t *testing.T) {
	const nodes = "\n!n1\n" + `node { policy = "read" }`
	limited := func(play func(*world)) func(*world) { return func(w *world) { play(w); w.readOnlyTheJob() } }
	portHeld := func(w *world) {
		w.node()
		w.batch(named("secret"), w.inNamespace("other"), port(80), memory(8000))
	}
	check(t, []scene{
		{"attributes", limited(func(w *world) {
			w.node(meta("rack", "secret"))
			w.ineligible(w.node(meta("rack", "r1")))
			w.batch(constrained("${meta.rack}", "=", "r1"))
		}), "stuck constraint", "rules out the only available node\n!secret\n!ID" + nodes},
		{"datacenters", limited(func(w *world) {
			w.node(func(n *model.Node) { n.Datacenter = "secret" })
			w.batch(func(s spec) { s.job.Datacenters = []string{"dc1"} })
		}), "stuck no-nodes", "!secret" + nodes},
		{"drivers", limited(func(w *world) {
			w.node(func(n *model.Node) { n.Drivers["raw_exec"] = &model.DriverInfo{HealthDescription: "secret"} })
			w.batch()
		}), "stuck driver", "!secret" + nodes},
		{"free room", limited(func(w *world) { portHeld(w); w.batch() }), "stuck resources", "300 MiB\n!192\n!secret" + nodes},
		{"a port's holder", limited(func(w *world) { portHeld(w); w.batch(port(80)) }), "stuck port", "!secret\n!ID" + nodes},
		{"the same, with nodes", func(w *world) { portHeld(w); w.batch(port(80)); w.readOnlyTheJob(); w.sight.Nodes = true },
			"stuck port", "On n1 (ID) it is held by an allocation in another namespace.\n!secret\nread-job there"},
		{"a node's users, with nodes", func(w *world) { portHeld(w); w.batch(); w.readOnlyTheJob(); w.sight.Nodes = true },
			"stuck resources", "192 MiB\n!secret\n!8000\nread-job there"},
		{"a volume's state, with nodes", func(w *world) {
			w.singleWriterVolume()
			w.healthy(w.batch(times(2), writesAlone))
			w.sight.Volumes = false
		}, "stuck volume", "!one writer\nhost-volume-read"},
		{"what it evicts", limited((*world).evicting), "waiting predecessor", "!lowly\nread-job there"},
		{"heartbeats", limited(func(w *world) { w.placed(); w.reply.Outcome = why.Declined }), "waiting not-fetched", "!heard" + nodes},
		{"logs", limited(func(w *world) {
			w.pending(w.placed(), started, exited(3), restarts)
			w.reply.Stderr = []byte("secret")
		}), "stuck crashing", "code 3\n!secret\n!n1\nread-logs"},
		{"the scheduler's settings", limited(func(w *world) {
			w.node()
			w.pause()
			do(w, state.RegisterJob{Job: w.job(model.JobTypeBatch)})
		}), "waiting queued", "!The scheduler is paused\n" + `operator { policy = "read" }`},
		{"nothing, of a healthy job", limited(func(w *world) { w.healthy(w.running()) }), "healthy", "!that takes"},
	})
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e\a"
	const clean = "!\x1b\n!\u009b\n!\u202e\n!\a\n"
	check(t, []scene{
		{"a log, an event and a node", func(w *world) {
			w.node(func(n *model.Node) { n.Name = hostile })
			w.pending(w.service(withoutDeployments), started, model.TaskEvent{Type: model.EventTerminated, Message: "x", DisplayMessage: hostile + "\nforged"}, restarts)
			w.reply.Stderr = []byte(hostile + "\xff")
		}, "stuck crashing", clean + `log: \x1b[2J\u009b\u202e\a` + "\uFFFD\n" + `\a\nforged`},
		{"a job's ID in a command", func(w *world) {
			w.key.ID = "a'" + hostile
			w.batch(times(0))
		}, "idle scaled-to-zero", clean + `nomad job scale $'a\047\033[2J\302\233\342\200\256\007' web 1`},
	})
}
