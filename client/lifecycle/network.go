package lifecycle

import "github.com/drover-sched/drover/internal/model"

// Network is what was set up for the group's network block.
type Network struct {
	// ID changes when the network is made anew.
	ID     string
	Status model.AllocNetworkStatus
}

// Connected says that a task's set-up has made the allocation's network, or found it.
type Connected struct{ Network Network }

// apply restarts the tasks that a new network leaves behind in the old one, where nothing reaches them.
func (e Connected) apply(s *step) {
	old := s.State.Network
	s.State.Network = &e.Network
	if old == nil || old.ID == e.Network.ID {
		return
	}
	for _, t := range s.tasks(func(t *Task, _ *model.Task) bool { return t.Phase == Running && !s.mustStop(t) }) {
		t.record(restartSignaled("The allocation's network was lost, and has been made anew"), s.now)
		t.Rerun = true
		s.interrupt(t)
	}
}

// NetworkStatus is never nil: callers of the API expect one even on the host's network.
func (m Machine) NetworkStatus() *model.AllocNetworkStatus {
	if m.State.Network == nil {
		return &model.AllocNetworkStatus{}
	}
	return &m.State.Network.Status
}

// AwaitsNetwork reports whether the allocation is to have a network of its own, and has none yet.
func (m Machine) AwaitsNetwork() bool {
	return m.State.Network == nil && m.group().Network().Separate()
}
