package state_test

import (
	"testing"
	"time"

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

func TestOnlyAReportThatRepeatsTheStateIsNotNeeded(t *testing.T) {
	w := statetest.New(t)
	node, other := w.AddNode(), modeltest.Node()
	alloc := w.Run(modeltest.ServiceJob())[0]
	statetest.Do(w, state.RegisterNode{Node: other})
	statetest.Do(w, state.ReviveNode{NodeID: other.ID})
	report := func(edit func(*model.Allocation)) state.ReportAllocs {
		r := &model.Allocation{
			ID: alloc.ID, ClientStatus: model.ClientRunning, TaskStates: map[string]*model.TaskState{modeltest.TaskName: {Restarts: 1}},
			DeploymentStatus: &model.AllocDeploymentStatus{Healthy: new(true), Timestamp: time.Unix(10, 0)},
		}
		edit(r)
		return state.ReportAllocs{NodeID: node.ID, Reports: []*model.Allocation{r}}
	}
	needed := func(c state.ReportAllocs) bool {
		_, needed := c.Needed(w.Read())
		return needed
	}
	same := report(func(*model.Allocation) {})
	must.True(t, needed(same))
	statetest.Do(w, same)
	must.False(t, needed(same))

	for name, edit := range map[string]func(*model.Allocation){
		"status":      func(a *model.Allocation) { a.ClientStatus = model.ClientFailed },
		"description": func(a *model.Allocation) { a.ClientDescription = "new" },
		"task":        func(a *model.Allocation) { a.TaskStates[modeltest.TaskName].Restarts++ },
		"network":     func(a *model.Allocation) { a.NetworkStatus = &model.AllocNetworkStatus{Address: "10.0.0.1"} },
		"verdict":     func(a *model.Allocation) { a.DeploymentStatus.Timestamp = time.Unix(11, 0) },
	} {
		must.True(t, needed(report(edit)), must.Sprint(name))
	}
	must.True(t, needed(state.ReportAllocs{NodeID: other.ID, Reports: same.Reports}), must.Sprint("it is to be refused"))
	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{node.ID}})
	must.True(t, needed(same), must.Sprint("it is to be refused"))
}
