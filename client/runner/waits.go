package runner

import "github.com/drover-sched/drover/client/lifecycle"

// Waits is what an allocation is waiting for, which its status does not show.
type Waits struct {
	Blocked  bool // by its predecessor
	Deferred int  // actions that its tasks are owed, and cannot take yet
}

// Waits returns them as of the latest step.
func (r *Runner) Waits() Waits {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.waits
}

// observe lets others know of a step.
func (r *Runner) observe(before lifecycle.State) {
	after := r.machine.State
	waits := Waits{Blocked: after.Blocked}
	for _, t := range after.Tasks {
		waits.Deferred += t.Deferred()
	}
	r.mu.Lock()
	r.waits = waits
	r.mu.Unlock()
	if r.host.Stepped != nil {
		r.host.Stepped(r.machine.Wish.Alloc, before, after)
	}
}
