package lifecycle

import (
	"fmt"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

const (
	// infancy is how long any process is given to install its signal handlers.
	infancy = time.Second
	// youth is how long a process is given that shows no handler.
	youth = 30 * time.Second
	// deliveryRetry spaces attempts at a driver that failed.
	deliveryRetry = time.Second
)

// Action is what a task is owed because one of its files or tokens changes.
type Action struct {
	Mode   model.ChangeMode
	Signal string              // for ChangeSignal
	Script *model.ChangeScript // for ChangeRun
	// Reason is the text of the event that delivery records.
	Reason string
}

func (a Action) same(b Action) bool {
	return a.Mode == b.Mode && a.signal() == b.signal() && reflect.DeepEqual(a.Script, b.Script)
}

// signal is zero for an action that is not a valid signal.
func (a Action) signal() syscall.Signal {
	sig, _ := driver.ParseSignal(a.Signal)
	return sig
}

func (a Action) String() string {
	switch a.Mode {
	case model.ChangeSignal:
		return "signal " + a.Signal
	case model.ChangeRun:
		return "script " + a.Script.Command
	default:
		return string(a.Mode)
	}
}

// Debt is an Action that is pending. A task has at most one for each signal, each script, and a restart.
type Debt struct {
	Action Action
	// Due is the end of the splay, or of the pause after a failed delivery.
	Due   time.Time
	Stage Stage
	// Renewed says that there was another change during delivery, which may have missed it.
	Renewed bool
	// Held says that the task's events tell of the wait.
	Held bool
}

// Stage is how far a Debt has got with the task's present process.
type Stage string

const (
	Pending     Stage = ""
	Probing     Stage = "probing"     // a Probe is under way
	Deliverable Stage = "deliverable" // the process has a handler
	Delivering  Stage = "delivering"  // a Deliver is under way
	Retrying    Stage = "retrying"    // a Deliver has failed
)

// Guess is a signal that was sent to a process which may not have been ready for it.
type Guess struct {
	Signal syscall.Signal
	// Until is when an exit can no longer be put down to it.
	Until time.Time
}

func (e Owed) apply(s *step) {
	t, ok := s.living(e.Task)
	if !ok {
		return
	}
	due := s.now.Add(e.Splay)
	for _, action := range e.Actions {
		switch debt := t.debt(action); {
		case action.Mode == model.ChangeNoop:
		case debt == nil:
			t.Debts = append(t.Debts, Debt{Action: action, Due: due})
		case debt.Stage == Delivering && !debt.Renewed:
			debt.Renewed, debt.Due = true, due
		}
	}
}

func (t *Task) debt(action Action) *Debt {
	if i := slices.IndexFunc(t.Debts, func(d Debt) bool { return d.Action.same(action) }); i >= 0 {
		return &t.Debts[i]
	}
	return nil
}

// Deferred counts the actions that have had to wait for the task.
func (t *Task) Deferred() (count int) {
	for _, debt := range t.Debts {
		if debt.Held {
			count++
		}
	}
	return count
}

func (t *Task) forget(action Action) {
	t.Debts = slices.DeleteFunc(t.Debts, func(d Debt) bool { return d.Action.same(action) })
}

// rewindDebts gives up on the effects under way, whose process or owner is gone.
func (t *Task) rewindDebts() {
	for i := range t.Debts {
		t.Debts[i].Stage, t.Debts[i].Renewed = Pending, false
	}
}

func (e Settled) apply(s *step) {
	t, ok := s.owner(e.Run)
	if !ok || t.Phase != Starting {
		return
	}
	if slices.ContainsFunc(t.Debts, func(d Debt) bool { return d.Held }) {
		t.record(HookMessage("Deferred change settled: the task starts with the current files"), s.now)
	}
	t.Debts, t.Guesses = nil, nil
}

// payDebts acts on what is due, as far as the task can take it.
func (s *step) payDebts(t *Task) {
	restart := Action{Mode: model.ChangeRestart}
	if s.mustStop(t) {
		t.forget(restart)
	}
	switch debt := t.debt(restart); {
	case !t.hasProcess():
		for i := range t.Debts {
			s.hold(t, &t.Debts[i], "the task is not running")
		}
	case t.Rerun || t.Ailing: // the coming start settles everything
	case debt == nil:
		for i := range t.Debts {
			s.pay(t, &t.Debts[i])
		}
	case !s.now.Before(debt.Due):
		t.record(plain(model.EventRestartSignaled, debt.Action.Reason), s.now)
		t.Debts, t.Rerun = nil, true
		s.interrupt(t)
	}
}

func (s *step) hold(t *Task, debt *Debt, why string) {
	if !debt.Held {
		debt.Held = true
		t.record(HookMessage(fmt.Sprintf("Change deferred (%v): %s", debt.Action, why)), s.now)
	}
}

const noHandler = "the task may not handle the signal yet"

// pay takes a signal or a script one stage further.
func (s *step) pay(t *Task, debt *Debt) {
	if debt.Stage == Delivering || s.now.Before(debt.Due) {
		return
	}
	sig, grown := debt.Action.signal(), t.Report.StartedAt.Add(youth)
	catchable := sig != 0 && sig != syscall.SIGKILL && sig != syscall.SIGSTOP
	switch {
	case !catchable || !s.now.Before(grown) || debt.Stage == Deliverable || debt.Stage == Retrying:
		s.deliver(t, debt)
	case s.now.Before(t.Report.StartedAt.Add(infancy)):
		s.hold(t, debt, noHandler)
	case debt.Stage == Pending:
		debt.Stage = Probing
		s.do(Probe{Run: s.latestRun(t), Action: debt.Action, Signal: sig, Until: grown})
	}
}

func (s *step) deliver(t *Task, debt *Debt) {
	if sig := debt.Action.signal(); debt.Action.Mode == model.ChangeSignal {
		if debt.Stage != Retrying {
			t.record(signalingFor(sig, debt.Action.Reason), s.now)
		}
		t.Guesses = slices.DeleteFunc(t.Guesses, func(g Guess) bool { return g.Signal == sig })
		if debt.Due.Before(t.Report.StartedAt.Add(youth)) {
			t.Guesses = append(t.Guesses, Guess{Signal: sig, Until: s.now.Add(youth)})
		}
	}
	debt.Stage = Delivering
	s.do(Deliver{Run: s.latestRun(t), Action: debt.Action})
}

// guessedWrong reports whether the process died of a signal that came too early for it.
func (s *step) guessedWrong(t *Task, exit driver.Exit) bool {
	return slices.ContainsFunc(t.Guesses, func(g Guess) bool {
		return exit.Code == 128+int(g.Signal) && !exit.At.After(g.Until)
	})
}

// debtTimes lists when payDebts may have more to do.
func (t *Task) debtTimes() (times []time.Time) {
	for _, debt := range t.Debts {
		times = append(times, debt.Due, t.Report.StartedAt.Add(infancy), t.Report.StartedAt.Add(youth))
	}
	return times
}

// awaiting returns the debt that an answer is about, unless the answer is stale.
func (s *step) awaiting(run Run, action Action, stage Stage) (*Task, *Debt) {
	if t, ok := s.owner(run); ok {
		if debt := t.debt(action); debt != nil && debt.Stage == stage {
			return t, debt
		}
	}
	return nil, nil
}

func (e Probed) apply(s *step) {
	switch t, debt := s.awaiting(e.Run, e.Action, Probing); {
	case debt == nil:
	case e.Handled:
		debt.Stage = Deliverable
	default:
		s.hold(t, debt, noHandler)
	}
}

func (e Undelivered) apply(s *step) {
	if _, debt := s.awaiting(e.Run, e.Action, Delivering); debt != nil {
		debt.Stage, debt.Renewed, debt.Due = Retrying, false, s.now.Add(deliveryRetry)
	}
}

func (e Delivered) apply(s *step) {
	t, debt := s.awaiting(e.Run, e.Action, Delivering)
	switch {
	case debt == nil:
		return
	case debt.Renewed:
		debt.Stage, debt.Renewed = Pending, false
	default:
		t.forget(e.Action)
	}
	if script := e.Action.Script; script != nil {
		t.record(scriptOutcome(script, e.ScriptErr), s.now)
		if e.ScriptErr != nil && script.FailOnError {
			s.doom(t, Fatal("Template script failed, task is being killed"))
		}
	}
}
