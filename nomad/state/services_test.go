package state_test

import (
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func registering(alloc *model.Allocation, edits ...func(*model.ServiceRegistration)) state.RegisterServices {
	service := &model.ServiceRegistration{
		ID: "web-" + alloc.ID, ServiceName: "web", Namespace: alloc.Namespace, NodeID: alloc.NodeID, JobID: alloc.JobID, AllocID: alloc.ID,
	}
	for _, edit := range edits {
		edit(service)
	}
	return state.RegisterServices{NodeID: alloc.NodeID, Services: []*model.ServiceRegistration{service}}
}

func registered(w *statetest.World) []*model.ServiceRegistration {
	return slices.Collect(w.Read().Services(op.AllNamespaces))
}

func TestServicesLastWhileTheirAllocationServes(t *testing.T) {
	type event func(*statetest.World, *model.Allocation)
	reports := func(status model.ClientStatus) event {
		return func(w *statetest.World, a *model.Allocation) { w.Report(status, a) }
	}
	for name, tc := range map[string]struct {
		event event
		left  int
	}{
		"running":      {reports(model.ClientRunning), 1},
		"told to stop": {func(w *statetest.World, a *model.Allocation) { statetest.Do(w, state.StopAlloc{ID: a.ID}) }, 1},
		"complete":     {reports(model.ClientComplete), 0},
		"failed":       {reports(model.ClientFailed), 0},
		"node down": {func(w *statetest.World, a *model.Allocation) {
			statetest.Do(w, state.ExpireNodes{NodeIDs: []string{a.NodeID}})
		}, 0},
		"node purged": {func(w *statetest.World, a *model.Allocation) { statetest.Do(w, state.PurgeNode{NodeID: a.NodeID}) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := statetest.New(t)
			w.AddNode()
			alloc := w.Run(modeltest.ServiceJob())[0]
			statetest.Do(w, registering(alloc))
			must.Len(t, 1, registered(w))
			tc.event(w, alloc)
			must.Len(t, tc.left, registered(w))
			statetest.Do(w, registering(alloc))
			must.Len(t, tc.left, registered(w), must.Sprint("a late registration"))
		})
	}
}

func TestRegisteringAgainWakesReadersOnlyForAChange(t *testing.T) {
	w := statetest.New(t)
	w.AddNode()
	alloc := w.Run(modeltest.ServiceJob())[0]
	statetest.Do(w, registering(alloc))
	created := w.Read().ServicesIndex()
	statetest.Do(w, registering(alloc))
	must.Eq(t, created, w.Read().ServicesIndex())

	statetest.Do(w, registering(alloc, func(s *model.ServiceRegistration) { s.Tags = []string{"new"} }))
	must.Eq(t, created, registered(w)[0].CreateIndex)
	must.Greater(t, created, registered(w)[0].ModifyIndex)
}

func TestANodeWritesOnlyItsOwnServices(t *testing.T) {
	w := statetest.New(t)
	w.AddNode()
	theirs := w.Run(modeltest.ServiceJob())[0]
	statetest.Do(w, registering(theirs))
	stranger := w.AddNode().ID
	allocs := w.Run(modeltest.SystemJob())
	own := allocs[slices.IndexFunc(allocs, func(a *model.Allocation) bool { return a.NodeID == stranger })]
	before := registered(w)

	for name, edit := range map[string]func(*model.ServiceRegistration){
		"allocation": func(s *model.ServiceRegistration) { s.AllocID, s.JobID = theirs.ID, theirs.JobID },
		"ID":         func(s *model.ServiceRegistration) { s.ID = before[0].ID },
		"node":       func(s *model.ServiceRegistration) { s.NodeID = theirs.NodeID },
		"job":        func(s *model.ServiceRegistration) { s.JobID = "other" },
		"namespace":  func(s *model.ServiceRegistration) { s.Namespace = "other" },
	} {
		_, err := statetest.Try(w, registering(own, edit))
		must.ErrorIs(t, err, op.ErrPermissionDenied, must.Sprint("another's ", name))
	}
	_, err := statetest.Try(w, state.DeleteService{Name: before[0].Key(), NodeID: stranger})
	must.ErrorIs(t, err, op.ErrPermissionDenied)
	must.Eq(t, before, registered(w))

	statetest.Do(w, state.DeleteService{Name: before[0].Key(), NodeID: theirs.NodeID})
	_, err = statetest.Try(w, state.DeleteService{Name: before[0].Key()})
	must.ErrorIs(t, err, op.ErrNoSuchService)
}
