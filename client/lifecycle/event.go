package lifecycle

import (
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// Run is one execution of a task.
type Run struct {
	Task string
	ID   driver.RunID
}

// Event is something that happened to an allocation.
type Event interface{ apply(*step) }

type (
	// Resumed says that the machine has a new owner, with no effect under way.
	Resumed struct{}
	// Tick says that time has passed.
	Tick struct{}
	// Wished replaces the Wish.
	Wished struct{ Wish Wish }
	// Unblocked answers Await. DataErr says why the predecessor's data could not be had.
	Unblocked struct{ DataErr error }
	// Unfit fails an allocation that this client cannot honour.
	Unfit struct{ Err error }

	// Started answers Start.
	Started struct {
		Run
		At      time.Time
		Address *driver.Address
	}
	// StartFailed answers Start. Err is the driver's, ErrCalledOff, or from Explain.
	StartFailed struct {
		Run
		Err error
	}
	// Exited answers Watch.
	Exited struct {
		Run
		Exit driver.Exit
	}
	// Vanished answers Watch for a run that a new agent finds gone without an exit status, as after a host crash.
	Vanished struct{ Run }

	// Noted records an event of a task's set-up. One with FailsTask stops the task for good.
	Noted struct {
		Task  string
		Event *model.TaskEvent
	}
	// Completed adds to a task's Done.
	Completed struct{ Task, Key string }

	// Owed says that a task's files are about to change. Its result must be on disk before they do.
	Owed struct {
		Task    string
		Actions []Action
		Splay   time.Duration
	}
	// Settled says that a run about to be launched has the files of every Owed so far.
	Settled struct{ Run }
	// Probed answers Probe: at once, and again when Handled becomes true.
	Probed struct {
		Run
		Action  Action
		Handled bool
	}
	// Delivered answers Deliver. ScriptErr is the failure of a script that had its chance.
	Delivered struct {
		Run
		Action    Action
		ScriptErr error
	}
	// Undelivered answers Deliver when the driver failed, or the process was gone.
	Undelivered struct {
		Run
		Action Action
	}

	// RestartAsked restarts one task; or those that run; or, with All, those that have ended too.
	RestartAsked struct {
		Task string
		All  bool
	}
	// SignalAsked signals one task, or all that run.
	SignalAsked struct{ Task, Signal string }
)

// Effect is something that the machine's owner must do. Each is safe to repeat.
type Effect interface{ effect() }

type (
	// Await waits for whatever the allocation takes the place of.
	Await struct{}
	// Start sets up and begins a run. The state that came with it must be on disk first.
	Start struct {
		Run
		// Again says that an earlier owner may have begun it.
		Again bool
	}
	// CallOff ends the set-up of a Start, if that is still going on.
	CallOff struct{ Run }
	// Resume takes up what an earlier owner's set-up of a run left running.
	Resume struct{ Run }
	// Probe looks for the run's handler of a signal, until the given time.
	Probe struct {
		Run
		Action Action
		Signal syscall.Signal
		Until  time.Time
	}
	// Deliver sends a run a signal or runs a script in it, once the files that were changing are written.
	Deliver struct {
		Run
		Action Action
	}
	// Watch waits for a run to end. Again says that an earlier agent started it.
	Watch struct {
		Run
		Again bool
	}
	// Interrupt sends a run its task's kill signal.
	Interrupt struct{ Run }
	// Signal sends a run the named signal.
	Signal struct {
		Run
		Name string
	}
	// Kill ends a run at once.
	Kill struct{ Run }
	// Release forgets a run. The state that came with it must be on disk first.
	Release struct{ Run }
	// Refuse answers a RestartAsked or a SignalAsked that changed nothing.
	Refuse struct{ Err error }
)

func (Await) effect()     {}
func (Start) effect()     {}
func (CallOff) effect()   {}
func (Resume) effect()    {}
func (Probe) effect()     {}
func (Deliver) effect()   {}
func (Watch) effect()     {}
func (Interrupt) effect() {}
func (Signal) effect()    {}
func (Kill) effect()      {}
func (Release) effect()   {}
func (Refuse) effect()    {}
