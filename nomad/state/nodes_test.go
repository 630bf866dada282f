package state_test

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestNodeStatus(t *testing.T) {
	type step struct {
		event string
		then  model.NodeStatus
	}
	for name, tc := range map[string]struct {
		lostAfter time.Duration
		steps     []step
	}{
		"down and back": {steps: []step{
			{"miss", model.NodeDown}, {"register", model.NodeDown}, {"heartbeat", model.NodeReady},
		}},
		"disconnected until it has reported": {lostAfter: time.Hour, steps: []step{
			{"miss", model.NodeDisconnected}, {"schedule", model.NodeDisconnected}, {"miss", model.NodeDisconnected},
			{"heartbeat", model.NodeInitializing}, {"heartbeat", model.NodeInitializing}, {"report", model.NodeReady},
		}},
		"back before the scheduler has looked, with nothing to report": {lostAfter: time.Hour, steps: []step{
			{"miss", model.NodeDisconnected}, {"heartbeat", model.NodeInitializing}, {"schedule", model.NodeInitializing}, {"heartbeat", model.NodeReady},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := statetest.New(t)
			node := w.AddNode()
			allocs := w.Run(edited(modeltest.ServiceJob(), func(j *model.Job) {
				j.TaskGroups[0].Disconnect = &model.DisconnectStrategy{LostAfter: tc.lostAfter}
			}))
			w.Report(model.ClientRunning, allocs...)
			events := map[string]func(){
				"schedule":  w.Schedule,
				"miss":      func() { statetest.Do(w, state.ExpireNodes{NodeIDs: []string{node.ID}}) },
				"register":  func() { statetest.Do(w, state.RegisterNode{Node: node}) },
				"heartbeat": func() { statetest.Do(w, state.ReviveNode{NodeID: node.ID}) },
				"report":    func() { w.Report(model.ClientRunning, allocs...) },
			}
			for i, step := range tc.steps {
				events[step.event]()
				stored, _ := w.Read().Node(node.ID)
				must.Eq(t, step.then, stored.Status, must.Sprintf("after step %d, %s", i, step.event))
			}
		})
	}
}

func TestANodeSpeaksOnlyForItself(t *testing.T) {
	w := statetest.New(t)
	owner := w.AddNode()
	alloc := w.Run(modeltest.ServiceJob())[0]
	other := w.AddNode()

	_, err := statetest.Try(w, state.ReportAllocs{NodeID: other.ID, Reports: []*model.Allocation{{ID: alloc.ID, ClientStatus: model.ClientFailed}}})
	must.ErrorIs(t, err, op.ErrPermissionDenied)

	impostor := *other
	impostor.ID = owner.ID
	_, err = statetest.Try(w, state.RegisterNode{Node: &impostor})
	must.ErrorIs(t, err, op.ErrNodeSecret)
}

func TestAClientIsNotWokenByItsOwnReport(t *testing.T) {
	w, job := statetest.New(t), modeltest.ServiceJob()
	node := w.AddNode()
	allocs := w.Run(job)
	placed := w.Read().NodeAllocsIndex(node.ID)
	must.Eq(t, allocs[0].AllocModifyIndex, placed)

	w.Report(model.ClientRunning, allocs...)
	must.Eq(t, placed, w.Read().NodeAllocsIndex(node.ID))
	statetest.Do(w, state.DeregisterJob{Job: job.Key()})
	w.Schedule()
	must.Greater(t, placed, w.Read().NodeAllocsIndex(node.ID))
}
