package lifecycle

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// world plays the machine's owner and the driver.
type world struct {
	t       must.T
	m       Machine
	now     time.Time
	live    map[string]Run // by task
	started map[Run]bool
	pending []Event // answers that are on their way
	log     []string
}

// newWorld takes tasks such as "name:prestart:sidecar".
func newWorld(t must.T, kind model.JobType, attempts int, tasks ...string) *world {
	group := &model.TaskGroup{
		RestartPolicy: &model.RestartPolicy{Attempts: attempts, Interval: time.Hour, Delay: 4 * time.Second, Mode: model.RestartModeFail},
		Update:        &model.UpdateStrategy{MinHealthyTime: 10 * time.Second, HealthyDeadline: time.Minute},
	}
	for _, text := range tasks {
		words := strings.Split(text, ":")
		task := &model.Task{Name: words[0], KillTimeout: 5 * time.Second, Leader: slices.Contains(words, "leader")}
		if slices.Contains(words, "delayed") {
			task.ShutdownDelay = 3 * time.Second
		} else if len(words) > 1 && !task.Leader {
			task.Lifecycle = &model.TaskLifecycle{Hook: model.LifecycleHook(words[1]), Sidecar: slices.Contains(words, "sidecar")}
		}
		group.Tasks = append(group.Tasks, task)
	}
	alloc := &model.Allocation{ID: "a", DeploymentID: "d", DesiredStatus: model.DesiredRun, Job: &model.Job{Type: kind, TaskGroups: []*model.TaskGroup{group}}}
	now := time.Unix(1e9, 0)
	m := Machine{Wish: Wish{Alloc: alloc, Confirmed: true}, State: NewState(alloc, false, now), MaxKillTimeout: time.Minute}
	return &world{t: t, m: m, now: now, live: map[string]Run{}, started: map[Run]bool{}}
}

func (w *world) step(ev Event) {
	var effects []Effect
	w.m, effects = w.m.Step(ev, w.now)
	for _, effect := range effects {
		switch e := effect.(type) {
		case Start:
			if !w.started[e.Run] {
				must.MapNotContainsKey(w.t, w.live, e.Task, must.Sprint("a second copy"))
				w.started[e.Run], w.live[e.Task] = true, e.Run
				w.log = append(w.log, "start "+e.Task)
			}
			w.pending = append(w.pending, Started{Run: e.Run, At: w.now})
		case Watch:
			if w.live[e.Task] != e.Run {
				w.pending = append(w.pending, Vanished{e.Run})
			}
		case Interrupt:
			w.log = append(w.log, "interrupt "+e.Task)
		case Kill:
			w.log = append(w.log, "kill "+e.Task)
			w.exit(e.Task, 137)
		case Release:
			must.NotEq(w.t, w.live[e.Task], e.Run, must.Sprint("released while it runs"))
		case Refuse:
			w.log = append(w.log, "refuse")
		}
	}
}

func (w *world) exit(task string, code int) {
	if run, ok := w.live[task]; ok {
		delete(w.live, task)
		w.pending = append(w.pending, Exited{Run: run, Exit: driver.Exit{Code: code}})
	}
}

func (w *world) deliver() {
	if len(w.pending) > 0 {
		ev := w.pending[0]
		w.pending = w.pending[1:]
		w.step(ev)
	}
}

func (w *world) wish(change func(*Wish)) {
	wish := w.m.Wish
	wish.Alloc = new(*wish.Alloc)
	change(&wish)
	w.step(Wished{wish})
}

// act performs one action of a script, such as "fail web".
func (w *world) act(action string) {
	switch verb, arg, _ := strings.Cut(action, " "); verb {
	case "resume":
		w.pending = nil
		w.step(Resumed{})
	case "reboot":
		clear(w.live)
		w.m.Wish.Confirmed = false
		w.act("resume")
	case "confirm":
		w.wish(func(wish *Wish) { wish.Confirmed = true })
	case "stop":
		w.wish(func(wish *Wish) { wish.Alloc.DesiredStatus = model.DesiredStop })
	case "unfit":
		w.step(Unfit{errors.New("no such feature")})
	case "finish":
		w.exit(arg, 0)
	case "fail":
		w.exit(arg, 1)
	case "restart":
		w.step(RestartAsked{Task: arg})
	case "restart-all":
		w.step(RestartAsked{All: true})
	case "wait": // for whatever is due next
		if due := w.m.Due(w.now); !due.IsZero() {
			w.now = due
			w.step(Tick{})
		}
	}
}

func TestScripts(t *testing.T) {
	const service, batch = model.JobTypeService, model.JobTypeBatch
	for _, c := range []struct {
		name     string
		kind     model.JobType
		attempts int
		tasks    string
		script   string // "action > effects", separated by semicolons
		status   model.ClientStatus
		events   string // the last of task x
		health   string
	}{
		{"start order", batch, 0, "x p:prestart s:prestart:sidecar q:poststart z:poststop",
			"resume > start p, start s; finish p > start x, start q; finish q; finish x > interrupt s; fail s > start z; finish z",
			"complete", "Received, Task Setup, Started, Terminated", ""},
		{"restarts run out", service, 1, "x y", "resume > start x, start y; finish x; wait > start x; fail x > interrupt y; fail y",
			"failed", "Restarting, Started, Terminated, Not Restarting, Alloc Unhealthy", "bad"},
		{"the leader ends", batch, 0, "l:leader x", "resume > start l, start x; finish l > interrupt x; wait > kill x",
			"complete", "Leader Task Dead, Killing, Terminated, Killed", ""},
		{"stop order", service, 0, "s:prestart:sidecar x:delayed l:leader",
			"resume > start s, start x, start l; stop > interrupt l; fail l; wait > interrupt x; fail x > interrupt s; fail s",
			"complete", "Killing, Waiting for shutdown delay, Terminated, Killed", ""},
		{"poststop follows a failed prestart", batch, 0, "x p:prestart z:poststop", "resume > start p; fail p > start z; finish z",
			"failed", "Received, Sibling Task Failed, Killing", ""},
		{"arrives stopped", service, 0, "x z:poststop", "stop; resume; restart > refuse", "complete", "Received, Killing", ""},
		{"unfit", batch, 3, "x z:poststop", "unfit; resume", "failed", "Received, Setup Failure", ""},
		{"a restart uses no attempt", service, 0, "x:delayed", "resume > start x; restart x > interrupt x; fail x > start x; wait",
			"running", "Restart Signaled, Terminated, Restarting, Started", "good"},
		{"restart all keeps the order", service, 0, "x p:prestart",
			"resume > start p; finish p > start x; restart-all > interrupt x, start p; fail x; finish p > start x",
			"running", "Restarting, Started", ""},
		{"a crash keeps down what must stay down", service, 0, "x", "resume > start x; reboot; confirm",
			"failed", "Failed Restoring Task, Not Restarting, Alloc Unhealthy", "bad"},
		{"other tasks return once confirmed", service, 1, "x", "resume > start x; reboot; confirm > start x",
			"running", "Failed Restoring Task, Started", ""},
		{"healthy deadline", service, 0, "x p:prestart", "resume > start p; wait", "running", "Received, Alloc Unhealthy", "bad"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, c.kind, c.attempts, strings.Fields(c.tasks)...)
			for line := range strings.SplitSeq(c.script, "; ") {
				action, want, _ := strings.Cut(line, " > ")
				w.log = nil
				for w.act(action); len(w.pending) > 0; {
					w.deliver()
				}
				must.Eq(t, want, strings.Join(w.log, ", "), must.Sprint("after ", action))
			}
			status := w.m.Status()
			must.Eq(t, c.status, status.ClientStatus)
			var events []string
			for _, event := range status.TaskStates["x"].Events {
				events = append(events, string(event.Type))
			}
			must.StrHasSuffix(t, c.events, strings.Join(events, ", "))
			must.Eq(t, c.health == "good", status.DeploymentStatus.IsHealthy())
			must.Eq(t, c.health == "bad", status.DeploymentStatus.IsUnhealthy())
		})
	}
}

// Whatever happens, with crashes between any two steps: no task has two
// copies, what has ended stays so, and a stop ends everything.
func TestCrashesAtAnyStep(t *testing.T) {
	tasks := []string{"x", "l:leader", "d:delayed", "p:prestart", "s:prestart:sidecar", "q:poststart", "z:poststop"}
	actions := []string{"resume", "reboot", "confirm", "stop", "wait", "restart", "restart-all", "deliver", "deliver", "deliver", "finish", "fail"}
	rapid.Check(t, func(t *rapid.T) {
		chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(tasks), 1, len(tasks), rapid.ID).Draw(t, "tasks")
		kind := rapid.SampledFrom([]model.JobType{model.JobTypeService, model.JobTypeBatch, model.JobTypeSystem}).Draw(t, "type")
		w := newWorld(t, kind, rapid.IntRange(0, 2).Draw(t, "attempts"), chosen...)
		w.act("resume")
		for range 60 {
			ended := w.m.State.Ended()
			switch action := rapid.SampledFrom(actions).Draw(t, "action"); action {
			case "deliver":
				w.deliver()
			default:
				w.act(action + " " + rapid.SampledFrom(chosen).Draw(t, "task")[:1])
			}
			must.True(t, !ended || w.m.State.Ended())
		}
		w.act("stop")
		w.act("confirm")
		for range 100 {
			w.exit("z", 0)
			w.deliver()
			w.act("wait")
		}
		must.True(t, w.m.State.Ended())
		must.MapEmpty(t, w.live)
	})
}
