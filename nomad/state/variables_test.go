package state_test

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func addRootKey(w *statetest.World, id string, rekey bool) {
	statetest.Do(w, state.AddRootKey{Key: &model.RootKey{RootKeyMeta: model.RootKeyMeta{KeyID: id}}, Rekey: rekey})
}

func sealedVariable(namespace, keyID, data string) *model.SealedVariable {
	return &model.SealedVariable{VariableMetadata: model.VariableMetadata{Namespace: namespace, Path: "a"}, KeyID: keyID, Data: []byte(data)}
}

func TestKeysInUseStay(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	early := w.Run(modeltest.Job(model.JobTypeService))
	addRootKey(w, "allocs", false)
	stamped, _ := w.Read().Alloc(early[0].ID)
	must.Eq(t, "allocs", stamped.SigningKeyID)
	must.Eq(t, early[0].AllocModifyIndex, stamped.AllocModifyIndex)
	_, err := statetest.Try(w, state.AddRootKey{Key: &model.RootKey{}, IfActive: new("")})
	must.ErrorIs(t, err, state.ErrKeyRotated)

	addRootKey(w, "node", false)
	statetest.Do(w, state.SetNodeKey{NodeID: node.ID, KeyID: "node"})
	addRootKey(w, "variable", false)
	statetest.Do(w, state.PutVariable{Variable: sealedVariable("default", "variable", "x")})
	addRootKey(w, "active", false)

	removes := func(id string, force bool) bool {
		_, err := statetest.Try(w, state.RemoveRootKey{KeyID: id, Force: force})
		return err == nil
	}
	for _, id := range []string{"allocs", "node", "variable", "active", "unknown"} {
		must.False(t, removes(id, false), must.Sprint(id))
		must.Eq(t, id == "node", id != "allocs" && removes(id, true), must.Sprint(id))
	}
	w.Report(model.ClientComplete, early...)
	must.True(t, removes("allocs", false))

	late := modeltest.Job(model.JobTypeService)
	late.ID = "late"
	must.Eq(t, "active", w.Run(late)[0].SigningKeyID)
}

func TestRekeyingLosesNoWrite(t *testing.T) {
	w := statetest.New(t)
	addRootKey(w, "old", false)
	read := new(*statetest.Do(w, state.PutVariable{Variable: sealedVariable("default", "old", "first")}).Stored)
	addRootKey(w, "new", true)

	_, err := statetest.Try(w, state.PutVariable{Variable: sealedVariable("default", "old", "late")})
	must.ErrorIs(t, err, state.ErrKeyRotated)
	statetest.Do(w, state.PutVariable{Variable: sealedVariable("default", "new", "second")})
	read.KeyID = "new"
	statetest.Do(w, state.RekeyVariables{From: "old", Variables: []*model.SealedVariable{read}})

	stored, _ := w.Read().Variable(read.Key())
	must.Eq(t, "second", string(stored.Data))
	old, _ := w.Read().RootKey("old")
	must.Eq(t, model.KeyInactive, old.State)
}

func TestVariablesHoldTheirNamespace(t *testing.T) {
	w := statetest.New(t)
	addRootKey(w, "k", false)
	put := state.PutVariable{Variable: sealedVariable("team", "k", "x")}
	statetest.Do(w, put) // before there is such a namespace

	statetest.Do(w, state.UpsertNamespaces{Namespaces: []*model.Namespace{{Name: "team"}}})
	_, err := statetest.Try(w, state.DeleteNamespaces{Names: []string{"team"}})
	must.ErrorContains(t, err, "has variables")
	statetest.Do(w, state.DeleteVariable{Name: put.Variable.Key()})
	statetest.Do(w, state.DeleteNamespaces{Names: []string{"team"}})
}
