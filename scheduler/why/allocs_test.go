package why_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/why"
)

// placed returns the allocations of a service without deployments, on a new node.
func (w *world) placed(edits ...func(spec)) []*model.Allocation {
	w.node()
	return w.service(append(edits, withoutDeployments)...)
}

func TestPlacedAndNotStarted(t *testing.T) {
	missing := func(text string, details ...string) func(*world) {
		return func(w *world) { w.pending(w.placed(), setUp, event(model.EventTemplate, "Missing: "+text, details...)) }
	}
	after := func(d time.Duration, step model.TaskEvent) func(*world) {
		return func(w *world) { w.pending(w.placed(), setUp, step); w.pass(d) }
	}
	downloading, pulling := event(model.EventDownloadingArtifacts, ""), event(model.EventDriver, "Downloading image", "image", "redis:7")
	check(t, []scene{
		{"a slow artifact", after(9*time.Minute, downloading), "waiting artifact", `!alloc status`},
		{"an artifact that never comes", after(11*time.Minute, downloading), "stuck artifact", `nomad alloc status ID`},
		{"a pull that has fallen silent", after(11*time.Minute, pulling), "stuck image", `nomad alloc status ID`},
		{"a download on a silent node", func(w *world) { after(time.Second, pulling)(w); w.reply.Outcome = why.Unreachable },
			"stuck image", `cannot be reached`},
		{"just placed", func(w *world) { w.placed(); w.reply.Outcome = why.Declined }, "waiting not-fetched", `its node has not fetched it.
			!alloc stop`},
		{"not fetched by a silent node", func(w *world) {
			w.placed(times(3))
			w.pass(8 * time.Second)
			w.reply.Outcome = why.Unreachable
		}, "stuck not-fetched", `It was placed 8s ago, and its node has not fetched it.
			In 3 allocations, such as ID on node n1 (ID).
			Node n1 (ID) is ready, and was last heard from 8s ago.
			Node n1 (ID) cannot be reached.
			nomad alloc stop ID`},
		{"not fetched by a node that answers", func(w *world) {
			w.placed()
			w.pass(time.Hour)
			w.reply.Outcome = why.Declined
		}, "stuck not-fetched", `The node answers, but does not know the allocation.`},
		{"artifact", func(w *world) {
			w.pending(w.placed(), setUp, event(model.EventDownloadingArtifacts, "", model.DetailArtifact, "https://example.test/a.tgz"))
		}, "waiting artifact", `Task "server" is downloading the artifact "https://example.test/a.tgz".`},
		{"image", func(w *world) {
			w.pending(w.placed(), setUp, event(model.EventDriver, "Pulled 1/3 layers", "image", "redis:7"))
			w.pass(5 * time.Second)
		}, "waiting image", `is downloading the image "redis:7".
			5s ago: Pulled 1/3 layers.`},
		{"template", missing("kv.block(a/b), nomad.var.block(nomad/jobs/app@team.global)"), "stuck template",
			`missing: kv.block(a/b) and the variable "nomad/jobs/app".
			nomad var put -namespace=team nomad/jobs/app KEY=VALUE`},
		{"more than the message names", missing("a(), b(), c(), and 1 more", model.DetailMissing, "a()\nb()\nc()\nd()"), "stuck template", `a(), b(), c() and d().`},
		{"secret", missing(`variable db in namespace default, for secret "s"`), "stuck template", `nomad var put db KEY=VALUE`},
		{"set-up that drags on", func(w *world) {
			w.pending(w.placed(), setUp, event(model.EventHookMessage, "Vault: cannot log in"))
			w.pass(time.Minute)
		}, "stuck starting", `1m ago: Vault: cannot log in.`},
		{"prestart", migrating(model.JobTypeService, time.Minute), "waiting prestart", `0 of 1 allocation running.
			Task "server" waits for the prestart task "migrate" to end, which has run for 1m.
			log: waiting for a lock`},
		{"a prestart task that does not end", migrating(model.JobTypeService, 3*time.Hour), "stuck prestart", `sidecar = true`},
		{"that of batch work may take long", migrating(model.JobTypeBatch, 3*time.Hour), "waiting prestart", ``},
		{"a poststop task is not waited for", func(w *world) {
			a := w.placed(func(s spec) {
				s.group.AddTask(&api.Task{Name: "tidy", Driver: "raw_exec", Lifecycle: &api.TaskLifecycle{Hook: "poststop"}})
			})[0]
			w.report(a, model.ClientRunning, map[string]*model.TaskState{
				modeltest.TaskName: w.task(model.TaskRunning, started), "tidy": w.task(model.TaskPending, received),
			}, nil)
		}, "healthy", ``},
		{"predecessor", func(w *world) {
			old := w.placed()
			w.healthy(old)
			w.pending(w.service(withoutDeployments, changed), received)
			w.tell(old, model.ClientRunning, nil, started, event(model.EventKilling, "Sent interrupt. Waiting 30s before force killing"))
		}, "waiting predecessor", `It waits for the end of allocation ID, which it replaces.
			Its task "server", 0s ago: Sent interrupt. Waiting 30s`},
		{"a predecessor that is allowed long", succeeding(time.Hour), "waiting predecessor", ``},
		{"a predecessor that does not end", succeeding(2 * time.Hour), "stuck predecessor", ``},
		{"what it evicts", func(w *world) { w.evicting() }, "waiting predecessor", `allocation ID of the job "lowly", which it evicts.`},
	})
}

// migrating has a prestart task run for that long.
func migrating(jobType model.JobType, d time.Duration) func(*world) {
	return func(w *world) {
		w.node()
		a := w.run(jobType, func(s spec) {
			s.group.AddTask(&api.Task{Name: "migrate", Driver: "raw_exec", Lifecycle: &api.TaskLifecycle{Hook: "prestart"}})
			if jobType == model.JobTypeService {
				withoutDeployments(s)
			}
		})[0]
		w.report(a, model.ClientRunning, map[string]*model.TaskState{
			modeltest.TaskName: w.task(model.TaskPending, received), "migrate": w.task(model.TaskRunning, setUp, started),
		}, nil)
		w.pass(d)
		w.reply.Stderr = []byte("waiting for a lock\n")
	}
}

// succeeding has an allocation wait that long for one with a shutdown_delay of an hour.
func succeeding(d time.Duration) func(*world) {
	return func(w *world) {
		w.healthy(w.placed(func(s spec) { s.task.ShutdownDelay = time.Hour }))
		old := w.live()[0]
		w.pending(slices.DeleteFunc(w.service(withoutDeployments, changed), func(a *model.Allocation) bool { return a.ID == old.ID }), received)
		w.pass(d)
	}
}

func (w *world) evicting() {
	w.node()
	w.healthy(w.batch(named("lowly"), w.inNamespace("other"), memory(8000), func(s spec) { s.job.Priority = new(10) }))
	w.pending(w.run(model.JobTypeSystem, withoutDeployments), received)
}

func TestFailing(t *testing.T) {
	restarting := func(events ...model.TaskEvent) func(*world) {
		return func(w *world) {
			w.pending(w.placed(), append(events, restarts)...)
			w.pass(5 * time.Second)
		}
	}
	withLog := func(reply why.Reply) func(*world) {
		return func(w *world) { restarting(started, exited(3))(w); w.reply = reply }
	}
	stderr := func(text string) func(*world) { return withLog(why.Reply{Outcome: why.Answered, Stderr: []byte(text)}) }
	check(t, []scene{
		{"exit code", stderr("1\n2\n\n3\r\n4\n5\n6\tx\n"), "stuck crashing", `Task "server" exited with code 3, 5s ago. It restarts in 10s.
			due: 15s
			log: 2|3|4|5|6    x
			nomad alloc logs -stderr ID server`},
		{"a line that has lost its start", stderr(strings.Repeat("x", why.LogBytes-5) + "\nlast"), "stuck crashing", "log: last"},
		{"a silent task", stderr(""), "stuck crashing", `wrote nothing to its standard error.`},
		{"a silent node", withLog(why.Reply{Outcome: why.Unreachable}), "stuck crashing", `Node n1 (ID) cannot be reached.`},
		{"a log that is gone", withLog(why.Reply{Outcome: why.Declined}), "stuck crashing", `The node has no log of the task.`},
		{"a service that ends well", restarting(started, exited(0)), "stuck crashing", `Work that ends belongs in a batch job.`},
		{"signal", restarting(started, model.TaskEvent{Type: model.EventTerminated, Signal: 11}), "stuck crashing", `was killed by signal 11`},
		{"out of memory", restarting(started, event(model.EventTerminated, "", "oom_killed", "true")), "stuck out-of-memory", `ran out of memory
			Its limit is 300 MiB.`},
		{"artifact", restarting(setUp, event(model.EventArtifactFailed, "bad response code: 404")), "stuck artifact", `could not download an artifact
			bad response code: 404.
			!standard error`},
		{"image", restarting(setUp, event(model.EventDriverFailure, "Failed to pull `x`: denied")), "stuck image", "Failed to pull `x`: denied."},
		{"check_restart", restarting(started, event(model.EventRestartSignaled, `healthcheck: check "up" unhealthy`), exited(0)), "stuck check", `check "up" unhealthy`},
		{"a restart that was asked for", restarting(started, event(model.EventRestartSignaled, "User requested"), exited(143)), "waiting starting", `!143`},
		{"between two crashes", func(w *world) {
			w.tell(w.placed(), model.ClientRunning, nil, started, exited(3), restarts, started)
			w.pass(2 * time.Second)
		}, "waiting crashing", `It has run again for 2s.`},
		{"long after a crash", func(w *world) {
			w.tell(w.placed(), model.ClientRunning, nil, started, exited(3), restarts, started)
			w.pass(time.Minute)
		}, "healthy", ``},
		{"each kind once, the commonest first", func(w *world) {
			allocs := w.placed(times(3))
			w.pending(allocs[:1], started, exited(1), restarts)
			w.pending(allocs[1:], setUp, event(model.EventDriverFailure, "no such file"), restarts)
		}, "stuck start-failed crashing", `In 2 allocations`},
		{"a start that fails", restarting(setUp, event(model.EventDriverFailure, "no such file")), "stuck start-failed", `Task "server" could not be started, 5s ago.
			no such file.
			nomad alloc status ID`},
		{"a failure without events", func(w *world) { w.report(w.placed()[0], model.ClientFailed, nil, nil); w.Schedule() },
			"stuck start-failed", `It failed 0s ago.`},
		{"more kinds than are described", func(w *world) {
			for i, a := range w.placed(times(7)) {
				w.pending([]*model.Allocation{a}, started, exited(i+1), restarts)
			}
		}, "stuck" + strings.Repeat(" crashing", 5) + " not-examined", `Its allocations have 2 more kinds of trouble.
			nomad job allocs app`},
		{"reschedule", func(w *world) {
			w.fail(w.placed(), started, exited(3))
			w.pass(10 * time.Second)
		}, "stuck crashing", `The allocation is replaced in 20s.
			due: 30s
			nomad job eval -force-reschedule app`},
		{"a replacement without room", func(w *world) {
			allocs := w.placed()
			w.fail(allocs, started, exited(3))
			do(w, state.SetEligibility{NodeID: allocs[0].NodeID, Eligibility: model.Ineligible})
			w.pass(time.Minute)
			w.Schedule()
		}, "stuck ineligible crashing", `The allocation's replacement is due.`},
		{"a template that cannot be rendered", func(w *world) {
			doom := event(model.EventKilling, "Template failed: parse error")
			doom.FailsTask = true
			w.fail(w.placed(), setUp, doom)
		}, "stuck template", `Template failed: parse error.`},
	})
}

func TestHeld(t *testing.T) {
	held := func(jobType model.JobType, edits ...func(spec)) func(*world) {
		return func(w *world) {
			w.node()
			w.fail(w.run(jobType, edits...), started, exited(3))
		}
	}
	check(t, []scene{
		{"service", held(model.JobTypeService, withoutDeployments, neverRescheduled), "stuck held", `exited with code 3, 0s ago. It is held
			The reschedule block allows no attempts.
			nomad job eval -force-reschedule app`},
		{"system", held(model.JobTypeSystem, withoutDeployments), "stuck held", `only when the job or a node changes`},
		{"sysbatch", held(model.JobTypeSysBatch), "stuck held", `are not rescheduled`},
		{"batch", func(w *world) {
			held(model.JobTypeBatch)(w)
			w.pass(time.Minute)
			w.Schedule()
			w.fail(w.live(), started, exited(3))
		}, "stuck held", `The reschedule block's 1 attempt in 1d is used up.
			At least 1 allocation failed before it.`},
		{"by a failed deployment", func(w *world) {
			held(model.JobTypeService)(w)
			do(w, state.FailDeployment{ID: w.deploymentID()})
			w.pass(time.Hour)
			w.Schedule()
		}, "stuck held deployment-failed", `What a failed deployment placed is not rescheduled.`},
		{"in a namespace, with an awkward name", func(w *world) {
			w.inNamespace("team")
			w.key = model.NamespacedID{Namespace: "team", ID: "-it's;$x"}
			held(model.JobTypeSysBatch)(w)
		}, "stuck held", `nomad job eval -force-reschedule -namespace=team -- '-it'\''s;$x'`},
	})
}

func TestOutOfReach(t *testing.T) {
	cutOff := func(rule api.DisconnectStrategy) func(*world) {
		return func(w *world) {
			allocs := w.placed(func(s spec) { s.group.Disconnect = &rule })
			w.healthy(allocs)
			w.node()
			w.expire(allocs[0].NodeID)
			w.pass(10 * time.Second)
		}
	}
	check(t, []scene{
		{"never replaced", cutOff(api.DisconnectStrategy{LostAfter: new(time.Hour), Replace: new(false)}), "stuck disconnected",
			`Node n1 (ID) has been disconnected for 10s
			replace = false`},
		{"a stand-in is due", cutOff(api.DisconnectStrategy{LostAfter: new(time.Hour)}), "waiting disconnected", `A stand-in is placed in 20s.`},
		{"a stand-in runs", func(w *world) {
			cutOff(api.DisconnectStrategy{LostAfter: new(time.Hour)})(w)
			w.pass(time.Minute)
			w.Schedule()
			for _, a := range w.live() {
				if a.ClientStatus == model.ClientPending {
					w.healthy([]*model.Allocation{a})
				}
			}
		}, "healthy", `1 of 1`},
		{"lost", cutOff(api.DisconnectStrategy{StopOnClientAfter: new(time.Minute)}), "waiting lost", `It is replaced in 50s, when stop_on_client_after has run out.`},
	})
}
