// Package lifecycle decides what an allocation's tasks do next: when they
// start, restart and stop, what their events say, and whether they are healthy.
//
// It has no clock, disk or goroutine. Its owner feeds a Machine events, stores
// the State that results, and carries out the effects:
//
//	next, effects := machine.Step(event, now)
//
// The first event of every Machine, new or restored, is Resumed.
//
// When a task's file or token changes, the task is Owed an Action: a signal, a
// script or a restart. The Debt is stored before the change, and ends in one of
// two ways. It is Delivered to a live process, a signal only once that process
// seems to have a handler; or it is Settled by a start, which reads the new
// files itself. So no change is lost, and none fails a task for its timing.
package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// Machine is one allocation on its client. It is a value: Step changes nothing that it is given.
type Machine struct {
	Wish           Wish
	State          State
	MaxKillTimeout time.Duration

	streaks map[string]streak // by check; not stored, as a new agent checks anew
}

// Wish is what the world outside wants of an allocation. Only Alloc outlasts the agent.
type Wish struct {
	// Alloc is the servers' latest word. Its job has its group.
	Alloc *model.Allocation
	// Confirmed says that the servers have listed the allocation since the agent started.
	Confirmed bool
	// CutOffSince is the last good heartbeat while the servers are out of reach, and otherwise zero.
	CutOffSince time.Time
	// Dropped stops an allocation that the servers no longer know.
	Dropped bool
	// Destroyed stops it with no shutdown delay and no poststop task.
	Destroyed bool
}

// State is what must be stored for the allocation to carry on after a restart of the agent.
type State struct {
	Tasks []Task
	// Blocked holds all tasks back until Unblocked.
	Blocked bool
	// StopAt is zero until the allocation begins to stop. Then it is when the group's shutdown delay ends.
	StopAt time.Time
	Health Health
	// Network is nil until a task has been connected, and if the group needs no set-up.
	Network *Network
}

// Phase is where a task is in its life.
type Phase string

const (
	Waiting  Phase = "waiting"  // for its turn, or until Due to restart
	Stranded Phase = "stranded" // went down with the host; waits to hear that it is still wanted
	Starting Phase = "starting" // its run is recorded, and is being set up or launched
	Running  Phase = "running"
	Draining Phase = "draining" // in its shutdown delay, until Due
	Killing  Phase = "killing"  // has had its kill signal; is killed at Due
	Dead     Phase = "dead"
)

// Task is the state of one task.
type Task struct {
	Name  string
	Phase Phase
	Due   time.Time
	// Runs counts the starts that were tried, and so names the latest.
	Runs int
	// Admitted says that the task's turn in the start order has come.
	Admitted bool
	// Rerun says that the process is being killed to be started again.
	Rerun bool
	// Ailing says that a check has had the process killed. That uses an attempt, however it exits.
	Ailing bool
	// Doomed says that the task has failed, and is being stopped on its own account.
	Doomed bool
	// Done names the parts of its set-up that are never repeated.
	Done    []string
	Debts   []Debt
	Guesses []Guess
	// Attempts counts the restarts used in the window that opened at WindowStart.
	Attempts    int
	WindowStart time.Time
	// Address is that of the latest run, if its driver gave it one.
	Address *driver.Address
	// Report is what the servers are told, but for State, which follows from Phase.
	Report model.TaskState
}

// hasProcess reports whether the task was started and has not been seen to exit.
func (t *Task) hasProcess() bool {
	return t.Phase == Running || t.Phase == Draining || t.Phase == Killing
}

// NewState returns the state of an allocation that has just arrived. Its job must have its group.
func NewState(alloc *model.Allocation, blocked bool, now time.Time) State {
	group, _ := alloc.Group()
	state := State{Blocked: blocked, Health: Health{DeploymentID: alloc.DeploymentID}}
	for _, spec := range group.Tasks {
		t := Task{Name: spec.Name, Phase: Waiting}
		t.record(plain(model.EventReceived, "Task received by client"), now)
		state.Tasks = append(state.Tasks, t)
	}
	return state
}

// Ended reports whether all tasks are dead, which is for good.
func (s State) Ended() bool {
	return !slices.ContainsFunc(s.Tasks, func(t Task) bool { return t.Phase != Dead })
}

// Step returns the machine after an event, and what its owner must now do.
func (m Machine) Step(ev Event, now time.Time) (Machine, []Effect) {
	m.State.Tasks = slices.Clone(m.State.Tasks)
	for i := range m.State.Tasks {
		t := &m.State.Tasks[i]
		t.Debts, t.Guesses = slices.Clone(t.Debts), slices.Clone(t.Guesses)
	}
	s := &step{Machine: m, now: now}
	ev.apply(s)
	s.converge()
	return s.Machine, s.effects
}

// Due returns when the machine next needs a Tick, or zero. now is that of the latest Step.
func (m Machine) Due(now time.Time) time.Time {
	times := []time.Time{m.State.StopAt, m.cutOffDeadline(), m.healthyAt(), m.healthDeadline()}
	for _, t := range m.State.Tasks {
		times = append(append(times, t.Due), t.debtTimes()...)
	}
	times = slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(now) })
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

func (m Machine) group() *model.TaskGroup {
	group, _ := m.Wish.Alloc.Group()
	return group
}

func (m Machine) spec(t *Task) *model.Task {
	spec, _ := m.group().Task(t.Name)
	return spec
}

// step is a Machine in the course of one Step.
type step struct {
	Machine
	now     time.Time
	effects []Effect
}

func (s *step) do(effect Effect) { s.effects = append(s.effects, effect) }

// run names a task's nth run. Task names need not be valid file names, so their place stands in.
func (s *step) run(t *Task, n int) Run {
	place := slices.IndexFunc(s.State.Tasks, func(other Task) bool { return other.Name == t.Name })
	return Run{Task: t.Name, ID: driver.RunID(fmt.Sprintf("%s-%d-%d", s.Wish.Alloc.ID, place, n))}
}

func (s *step) latestRun(t *Task) Run { return s.run(t, t.Runs) }

// tasks returns the tasks that match, to be changed in place.
func (s *step) tasks(match func(*Task, *model.Task) bool) []*Task {
	var found []*Task
	for i := range s.State.Tasks {
		if t := &s.State.Tasks[i]; match(t, s.spec(t)) {
			found = append(found, t)
		}
	}
	return found
}

func (s *step) none(match func(*Task, *model.Task) bool) bool { return len(s.tasks(match)) == 0 }

// owner returns the task whose latest run this is. News of any other run is stale.
func (s *step) owner(run Run) (*Task, bool) {
	for _, t := range s.tasks(alive) {
		if s.latestRun(t) == run {
			return t, true
		}
	}
	return nil, false
}

func every(*Task, *model.Task) bool     { return true }
func alive(t *Task, _ *model.Task) bool { return t.Phase != Dead }

func isPoststop(spec *model.Task) bool { return spec.Lifecycle.Phase() == model.HookPoststop }
