package state_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestRestoredAllocationsShareTheirJobVersion(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	job := edited(modeltest.ServiceJob(), func(j *model.Job) {
		j.TaskGroups[0].Count, j.Meta = 3, map[string]string{"k": "written once"}
	})
	w.Run(job)
	saved := statetest.Snapshot(t, w.Read())
	must.Eq(t, 1, bytes.Count(saved, []byte("written once")))

	restored := state.New()
	must.NoError(t, restored.Restore(bytes.NewReader(saved)))
	now := restored.Read()
	must.Eq(t, statetest.Dump(t, w.Read()), statetest.Dump(t, now))
	must.Eq(t, w.Read().NodeUsage(node.ID).Size(), now.NodeUsage(node.ID).Size())
	current, _ := now.Job(job.Key())
	allocs := slices.Collect(now.JobAllocs(job.Key()))
	must.Len(t, 3, allocs)
	for _, alloc := range allocs {
		must.True(t, alloc.Job == allocs[0].Job && alloc.Job.TaskGroups[0] == current.TaskGroups[0])
	}
}

func TestACutSnapshotChangesNothing(t *testing.T) {
	w := statetest.New(t)
	w.AddNode()
	w.Run(modeltest.ServiceJob())
	saved, before := statetest.Snapshot(t, w.Read()), statetest.Dump(t, w.Read())
	for end := len(saved) - 1; end >= 0; end -= 37 {
		must.Error(t, w.Restore(bytes.NewReader(saved[:end])))
	}
	must.Eq(t, before, statetest.Dump(t, w.Read()))
}

func TestARestoreWakesWatchers(t *testing.T) {
	store := state.New()
	watcher := store.Watch()
	must.NoError(t, store.Restore(bytes.NewReader(statetest.Snapshot(t, store.Read()))))
	must.NoError(t, watcher.Wait(t.Context()))
}

func TestAnEntryOfANewerFormatIsNotSkipped(t *testing.T) {
	entry, err := state.Encode(state.InitCluster{}, modeltest.Epoch, "seed")
	must.NoError(t, err)
	entry[0] = state.Format + 1
	_, err = state.New().Apply(2, entry)
	must.ErrorContains(t, err, "a newer Drover wrote it")
}

func TestAMarkedRestoreRaisesTheIndexAndNoRow(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	saved := statetest.Snapshot(t, w.Read())
	loaded, err := state.LoadSnapshot(bytes.NewReader(saved))
	must.NoError(t, err)
	must.Eq(t, w.Read().Index(), loaded.Index())
	before, _ := w.Read().Node(node.ID)

	marked, _ := state.MarkRestored(bytes.NewReader(saved), int64(len(saved)), 900)
	must.NoError(t, w.Restore(marked))
	must.Eq(t, 900, w.Read().Index())
	after, _ := w.Read().Node(node.ID)
	must.Eq(t, before.ModifyIndex, after.ModifyIndex)

	w.AddNode()
	must.NoError(t, w.Restore(bytes.NewReader(statetest.Snapshot(t, w.Read()))))
	must.Eq(t, 900, w.Read().RestoreIndex())
}

// FuzzLoadSnapshot holds the promise that keeps Raft from panicking: what passes the check is restored.
func FuzzLoadSnapshot(f *testing.F) {
	w := statetest.New(f)
	f.Add(statetest.Snapshot(f, w.Read()))
	w.AddNode()
	w.Run(modeltest.ServiceJob())
	saved := statetest.Snapshot(f, w.Read())
	f.Add(saved)
	f.Add(saved[:len(saved)/2])
	f.Add(append(slices.Clone(saved), 1))
	f.Fuzz(func(t *testing.T, saved []byte) {
		if _, err := state.LoadSnapshot(bytes.NewReader(saved)); err != nil {
			return
		}
		marked, _ := state.MarkRestored(bytes.NewReader(saved), int64(len(saved)), 900)
		store := state.New()
		must.NoError(t, store.Restore(marked))
		must.NoError(t, store.Read().Save(io.Discard))
	})
}
