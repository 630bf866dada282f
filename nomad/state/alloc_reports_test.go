package state_test

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestAReportThatWasOvertakenChangesNothing(t *testing.T) {
	w := statetest.New(t)
	w.AddNode()
	alloc := w.Run(modeltest.ServiceJob())[0]
	report := func(status model.ClientStatus, events ...*model.TaskEvent) model.ClientStatus {
		statetest.Do(w, state.ReportAllocs{NodeID: alloc.NodeID, Reports: []*model.Allocation{{
			ID: alloc.ID, ClientStatus: status, TaskStates: map[string]*model.TaskState{modeltest.TaskName: {Events: events}},
		}}})
		stored, _ := w.Read().Alloc(alloc.ID)
		return stored.ClientStatus
	}
	received, started := &model.TaskEvent{Type: model.EventReceived, Time: 10}, &model.TaskEvent{Type: model.EventStarted, Time: 10}
	restarting := &model.TaskEvent{Type: model.EventRestarting, Time: 5}

	must.Eq(t, model.ClientRunning, report(model.ClientRunning, received, started))
	must.Eq(t, model.ClientRunning, report(model.ClientPending, received))
	must.Eq(t, model.ClientPending, report(model.ClientPending, received, started, restarting), must.Sprint("the clock was set back"))
	must.Eq(t, model.ClientFailed, report(model.ClientFailed, received, started, restarting), must.Sprint("a change needs no event"))
	must.Eq(t, model.ClientFailed, report(model.ClientRunning, received, started))
}
