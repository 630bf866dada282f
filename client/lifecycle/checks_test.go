package lifecycle

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

// addCheck gives a task, or the group, a check that is named after it.
func addCheck(group *model.TaskGroup, owner string, check model.ServiceCheck) {
	check.Name = owner
	services := &group.Services
	if task, ok := group.Task(owner); ok {
		services = &task.Services
	}
	*services = append(*services, &model.Service{Checks: []*model.ServiceCheck{&check}})
}

// actOnChecks adds to act: "up x" and "down x" are outcomes of x's check, and a duration passes.
func (w *world) actOnChecks(action string) {
	verb, owner, _ := strings.Cut(action, " ")
	checks := w.m.Wish.Alloc.Checks()
	if pause, err := time.ParseDuration(verb); err == nil {
		w.now = w.now.Add(pause)
		w.step(Tick{})
	} else if verb == "up" || verb == "down" {
		check := checks[slices.IndexFunc(checks, func(c model.AllocCheck) bool { return c.Name == owner })]
		w.step(Checked{ID: check.ID, Passed: verb == "up"})
	} else {
		w.act(action)
	}
}

// standing lists who serves, and the verdict on health.
func (w *world) standing() string {
	var words []string
	if w.m.Serves("") {
		words = append(words, "group")
	}
	for _, t := range w.m.State.Tasks {
		if w.m.Serves(t.Name) {
			words = append(words, t.Name)
		}
	}
	if verdict := w.m.State.Health.Verdict; verdict != nil {
		words = append(words, map[bool]string{true: "good", false: "bad"}[*verdict])
	}
	return strings.Join(words, " ")
}

// Health takes 10s and has 1m, and a restart waits for 4s to 5s.
func TestChecks(t *testing.T) {
	type edit func(*model.Allocation, *model.TaskGroup)
	check := func(owner string, spec model.ServiceCheck) edit {
		return func(_ *model.Allocation, g *model.TaskGroup) { addCheck(g, owner, spec) }
	}
	plain := func(owner string) edit { return check(owner, model.ServiceCheck{}) }
	restarts := func(owner string, limit int) edit {
		return check(owner, model.ServiceCheck{CheckRestart: &model.CheckRestart{Limit: limit, Grace: 2 * time.Second}})
	}
	byTasks := func(_ *model.Allocation, g *model.TaskGroup) { g.Update.HealthCheck = model.HealthByTaskStates }
	migrating := func(a *model.Allocation, g *model.TaskGroup) {
		a.DeploymentID, g.Migrate = "", &model.MigrateStrategy{HealthCheck: model.HealthByChecks, MinHealthyTime: time.Second, HealthyDeadline: time.Minute}
	}
	batch := func(a *model.Allocation, _ *model.TaskGroup) { a.Job.Type = model.JobTypeBatch }
	delayed := func(_ *model.Allocation, g *model.TaskGroup) { g.ShutdownDelay = new(time.Second) }

	for _, c := range []struct {
		name, tasks string
		edits       []edit
		script      string // "action > standing", separated by semicolons; the standing is checked where it is given
		event       string // the text of the last event of task x begins so
	}{
		{"health waits for a check", "x", []edit{plain("x")}, "20s; up x; 9s > group x; 1s > group x good", "Task started"},
		{"and for every check", "x", []edit{plain("x"), plain("group")}, "up x; 20s > group x; up group; wait > group x good", ""},
		{"a failure resets the clock", "x", []edit{plain("x")}, "up x; 9s; down x; up x; 9s > group x; up x; 1s > group x good", ""},
		{"a pass does not outlive its process", "x", []edit{plain("group")}, "up group; restart x; 1s; fail x; 20s > group x", ""},
		{"a check that never passes", "x", []edit{plain("x")}, "down x; wait > group x bad",
			`Task not running for min_healthy_time of 10s by healthy_deadline of 1m0s: check "x"`},
		{"a verdict stands", "x", []edit{plain("x")}, "up x; 10s; down x; 1m > group x good", ""},
		{"on_update ignores it", "x", []edit{check("x", model.ServiceCheck{OnUpdate: model.OnUpdateIgnore})}, "down x; 10s > group x good", ""},
		{"task_states ignores it", "x", []edit{plain("x"), byTasks}, "down x; 10s > group x good", ""},
		{"a finished prestart task's is not awaited", "x p:prestart", []edit{plain("p")}, "1s > group p; finish p; 10s > group x good", ""},
		{"a migration waits too", "x", []edit{plain("x"), migrating}, "5s > group x; up x; 1s > group x good", ""},

		{"failures restart the task", "x y", []edit{restarts("x", 2)}, "2s; down x > group x y; down x > group y", `healthcheck: check "x" unhealthy`},
		{"not within the grace", "x", []edit{restarts("x", 1)}, "down x; 1s; down x > group x; 1s; down x > group", ""},
		{"only in a row", "x", []edit{restarts("x", 2)}, "2s; down x; up x; down x > group x", ""},
		{"not without a limit", "x", []edit{restarts("x", 0)}, "2s; down x; down x > group x", ""},
		{"each run has its grace, and uses an attempt", "x", []edit{restarts("x", 1)},
			"2s; down x; fail x; down x > group; 5s; down x > group x; 2s; down x; fail x > bad", "Unhealthy because of failed task"},
		{"a clean exit is no success", "x", []edit{restarts("x", 1), batch}, "2s; down x; finish x > group", "Task restarting in 4"},
		{"a later restart uses none", "x", []edit{restarts("x", 1)}, "2s; down x; fail x; 5s; restart x; fail x > group x", ""},
		{"the group's check restarts all", "x s:prestart:sidecar", []edit{restarts("group", 1)}, "2s; down group > group", "healthcheck"},
		{"but not before the main tasks run", "x p:prestart", []edit{restarts("group", 1)}, "9s; down group > group p", ""},
		{"nor during a stop", "x", []edit{restarts("x", 1), delayed}, "2s; stop; down x > x", "Task started"},

		{"services go before each delay", "x:delayed", []edit{delayed}, "stop > x; 1s > ", "Waiting for shutdown_delay"},
		{"and between restarts", "x", nil, "fail x > group; 5s > group x", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, model.JobTypeService, 1, strings.Fields(c.tasks)...)
			w.m.group().Update.HealthCheck = model.HealthByChecks
			for _, edit := range c.edits {
				edit(w.m.Wish.Alloc, w.m.group())
			}
			for line := range strings.SplitSeq("resume; "+c.script, "; ") {
				action, want, checked := strings.Cut(line, " > ")
				for w.actOnChecks(action); len(w.pending) > 0; {
					w.deliver()
				}
				if checked {
					must.Eq(t, want, w.standing(), must.Sprint("after ", action))
				}
			}
			events := w.m.Status().TaskStates["x"].Events
			must.StrHasPrefix(t, c.event, events[len(events)-1].DisplayMessage)
		})
	}
}
