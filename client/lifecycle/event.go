package lifecycle

import (
	"time"

	"github.com/drover-sched/drover/client/driver"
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
	// Unblocked answers Await.
	Unblocked struct{}
	// Unfit fails an allocation that this client cannot honour.
	Unfit struct{ Err error }

	// Started answers Start.
	Started struct {
		Run
		At time.Time
	}
	// StartFailed answers Start. Err is the driver's, or a SetupError.
	StartFailed struct {
		Run
		Err error
	}
	// Exited answers Watch.
	Exited struct {
		Run
		Exit driver.Exit
	}
	// Vanished answers Watch for a run that went down with the host.
	Vanished struct{ Run }

	// RestartAsked restarts one task; or those that run; or, with All, those that have ended too.
	RestartAsked struct {
		Task string
		All  bool
	}
	// SignalAsked signals one task, or all that run.
	SignalAsked struct{ Task, Signal string }
)

// SetupError is a failure to prepare a task's directory.
type SetupError struct{ error }

// SetupFailed marks err as a SetupError.
func SetupFailed(err error) error { return SetupError{err} }

// Effect is something that the machine's owner must do. Each is safe to repeat.
type Effect interface{ effect() }

type (
	// Await waits for whatever the allocation takes the place of.
	Await struct{}
	// Start begins a run. The state that came with it must be on disk first.
	Start struct{ Run }
	// Watch waits for a run to end.
	Watch struct{ Run }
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
func (Watch) effect()     {}
func (Interrupt) effect() {}
func (Signal) effect()    {}
func (Kill) effect()      {}
func (Release) effect()   {}
func (Refuse) effect()    {}
