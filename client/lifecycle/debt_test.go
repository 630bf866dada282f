package lifecycle

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

var actions = map[string]Action{
	"hup":     {Mode: model.ChangeSignal, Signal: "SIGHUP"},
	"Hup":     {Mode: model.ChangeSignal, Signal: "sighup"},
	"usr1":    {Mode: model.ChangeSignal, Signal: "SIGUSR1"},
	"kill":    {Mode: model.ChangeSignal, Signal: "SIGKILL"},
	"script":  {Mode: model.ChangeRun, Script: &model.ChangeScript{Command: "script", FailOnError: true}},
	"lenient": {Mode: model.ChangeRun, Script: &model.ChangeScript{Command: "lenient"}},
	"restart": {Mode: model.ChangeRestart},
	"noop":    {Mode: model.ChangeNoop},
}

func nameOf(a Action) string {
	if a.Script != nil {
		return a.Script.Command
	}
	return strings.TrimPrefix(strings.ToLower(a.Signal), "sig")
}

// debtor feeds events about task x to a machine, one at a time, and answers no effect unasked.
type debtor struct {
	*world
	run Run
}

func (d *debtor) feed(ev Event) {
	var effects []Effect
	d.m, effects = d.m.Step(ev, d.now)
	for _, effect := range effects {
		switch e := effect.(type) {
		case Start:
			if e.Task == "x" {
				d.run, d.log = e.Run, append(d.log, "start")
			}
		case CallOff:
			d.log = []string{"call off"} // it may be repeated
		case Interrupt:
			d.log = append(d.log, "interrupt")
		case Probe:
			d.log = append(d.log, "probe "+nameOf(e.Action))
		case Deliver:
			d.log = append(d.log, "deliver "+nameOf(e.Action))
		}
	}
}

// pass lets time go by, with a Tick only when the machine has asked for one.
func (d *debtor) pass(span time.Duration) {
	end := d.now.Add(span)
	for due := d.m.Due(d.now); !due.IsZero() && !due.After(end); due = d.m.Due(d.now) {
		d.now = due
		d.feed(Tick{})
	}
	d.now = end
}

func (d *debtor) act(line string) {
	words := append(strings.Fields(line), "", "")
	action := actions[words[1]]
	switch words[0] {
	case "owe":
		splay, _ := time.ParseDuration(words[2])
		d.feed(Owed{Task: "x", Actions: []Action{action}, Splay: splay})
	case "settle":
		d.feed(Settled{d.run})
	case "launch":
		d.feed(Started{Run: d.run, At: d.now})
	case "up":
		d.act("settle")
		d.act("launch")
	case "handler", "no-handler":
		d.feed(Probed{Run: d.run, Action: action, Handled: words[0] == "handler"})
	case "done":
		d.feed(Delivered{Run: d.run, Action: action})
	case "botched":
		d.feed(Delivered{Run: d.run, Action: action, ScriptErr: ExitStatus(1)})
	case "undelivered":
		d.feed(Undelivered{Run: d.run, Action: action})
	case "exit":
		code, _ := strconv.Atoi(words[1])
		d.feed(Exited{Run: d.run, Exit: driver.Exit{Code: code, At: d.now}})
	case "fatal":
		d.feed(Noted{Task: "x", Event: Fatal("no")})
	case "called-off":
		d.feed(StartFailed{Run: d.run, Err: ErrCalledOff})
	case "set-up-fails":
		d.feed(StartFailed{Run: d.run, Err: SetupFailed(driver.Recoverable(errors.New("no")))})
	case "resume":
		d.feed(Resumed{})
	case "stop":
		wish := d.m.Wish
		wish.Dropped = true
		d.feed(Wished{wish})
	default:
		span, err := time.ParseDuration(line)
		must.NoError(d.t, err)
		d.pass(span)
	}
}

func TestDebts(t *testing.T) {
	const (
		note    = "Task hook message"
		old     = "up; 1m; " // past all doubt about its handlers
		crashed = old + "exit 1; "
	)
	for _, c := range []struct {
		name, tasks string
		attempts    int
		script      string // "action > effects", separated by semicolons; it begins with x starting
		events      string // the last
		fails       bool
	}{
		{name: "after the splay", script: old + "owe hup 5s; 4s; 1s > deliver hup; done hup; 1h", events: "Started, Signaling"},
		{name: "repeats coalesce, and do not put it off",
			script: old + "owe hup 2s; 1s; owe Hup 5s; owe usr1 1s; 1s > deliver hup, deliver usr1; done hup; done usr1; 1h", events: "Signaling, Signaling"},
		{name: "a change during delivery is delivered again",
			script: old + "owe script > deliver script; owe script; owe script; done script > deliver script; done script; 1h", events: note + ", " + note},
		{name: "noop owes nothing", script: old + "owe noop; 1h", events: "Started"},
		{name: "a restart covers the others, and uses no attempt",
			script: old + "owe restart 2s; owe hup; owe script; 2s > interrupt; exit 130 > start; up; 1h", events: "Restart Signaled, Terminated, Restarting, Started"},
		{name: "a change during a restart does not cause another",
			script: old + "owe restart > interrupt; owe restart; owe hup; exit 130 > start; up; 1h", events: "Started"},

		{name: "the restart delay is not shortened, and the start settles", attempts: 1,
			script: crashed + "owe hup; owe hup; owe restart; owe script; 3s; 3s > start; up; 1h",
			events: "Restarting, " + strings.Repeat(note+", ", 4) + "Started"},
		{name: "a restart owed during the launch", script: "settle; owe restart; launch > interrupt", events: note + ", Started, Restart Signaled"},
		{name: "a script owed during the launch", script: "settle; owe script; launch > deliver script", events: note + ", Started"},
		{name: "an exit during the splay", attempts: 1, script: old + "owe hup 2s; exit 1; 6s > start; up; 1h", events: note + ", " + note + ", Started"},
		{name: "a script that found no process", attempts: 1,
			script: old + "owe script > deliver script; exit 1; botched script; 6s > start; up; 1h", events: note + ", Started"},

		{name: "a signal waits for the handler",
			script: "up; owe hup; 999ms; 1ms > probe hup; no-handler hup; 9s; handler hup > deliver hup", events: "Started, " + note + ", Signaling"},
		{name: "a handler that is there is no cause for an event", script: "up; 2s; owe hup > probe hup; handler hup > deliver hup", events: "Started, Signaling"},
		{name: "at 30 s it is sent regardless", script: "up; 1s; owe hup > probe hup; 28s; 1s > deliver hup; handler hup", events: "Signaling"},
		{name: "SIGKILL needs no handler", script: "up; owe kill > deliver kill", events: "Started, Signaling"},
		{name: "a wrong guess is forgiven",
			script: "up; 1s; owe hup > probe hup; handler hup > deliver hup; done hup; exit 129 > start; up", events: "Terminated, Restarting, Started"},
		{name: "so is one at 30 s, whose exit overtakes its answer", script: "up; owe hup; 30s > probe hup, deliver hup; exit 129 > start", events: "Restarting"},
		{name: "another exit is not", script: "up; owe hup; 30s > probe hup, deliver hup; exit 1", events: "Not Restarting", fails: true},
		{name: "nor one long after", script: "up; owe hup; 30s > probe hup, deliver hup; done hup; 1m; exit 129", events: "Not Restarting", fails: true},
		{name: "nor that of an old process", script: old + "owe hup > deliver hup; exit 129", events: "Not Restarting", fails: true},

		{name: "a driver's error is retried, with one event",
			script: old + "owe hup > deliver hup; undelivered hup; 1s > deliver hup; done hup; 1h", events: "Started, Signaling"},
		{name: "a failed script fails its task", attempts: 1, script: old + "owe script > deliver script; botched script > interrupt; exit 130; 1h",
			events: "Task hook failed, Killing, Terminated, Killed", fails: true},
		{name: "only with fail_on_error", script: old + "owe lenient > deliver lenient; botched lenient; 1h", events: "Task hook failed"},

		{name: "a finished task is left alone", tasks: "x:prestart y", script: "up; exit 0; owe restart; owe hup; owe script; 1h", events: "Terminated"},
		{name: "a stopping one gets all but restarts", tasks: "x:delayed",
			script: old + "owe restart 1s; stop; owe hup > deliver hup; 3s > interrupt; owe restart; owe script > deliver script; botched script; exit 0",
			events: "Signaling, Task hook failed, Terminated, Killed"},

		{name: "a new owner keeps the splay", script: old + "owe hup 5s; 2s; resume; 3s > deliver hup", events: "Signaling"},
		{name: "and repeats what was under way", script: old + "owe script > deliver script; resume > deliver script", events: "Started"},

		{name: "a stop calls off the set-up", script: "stop > call off; called-off", events: "Task Setup, Killing"},
		{name: "so does a fatal event", attempts: 1, script: "fatal > call off; called-off; 1h", events: "Task Setup, Killing", fails: true},
		{name: "which also ends a restart delay", attempts: 1, script: crashed + "fatal; 1h", events: "Restarting, Killing", fails: true},
		{name: "a set-up may fail recoverably", attempts: 1, script: "set-up-fails; 6s > start", events: "Setup Failure, Restarting"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.tasks == "" {
				c.tasks = "x"
			}
			d := &debtor{world: newWorld(t, model.JobTypeService, c.attempts, strings.Fields(c.tasks)...)}
			d.m.Wish.Alloc.DeploymentID, d.m.State.Health.DeploymentID = "", ""
			for line := range strings.SplitSeq("resume > start; "+c.script, "; ") {
				action, want, _ := strings.Cut(line, " > ")
				d.log = nil
				d.act(action)
				must.Eq(t, want, strings.Join(d.log, ", "), must.Sprint("after ", action))
			}
			state := d.m.Status().TaskStates["x"]
			var events []string
			for _, event := range state.Events {
				events = append(events, string(event.Type))
			}
			must.StrHasSuffix(t, c.events, strings.Join(events, ", "))
			must.Eq(t, c.fails, state.Failed)
		})
	}
}
