package state_test

import (
	"bytes"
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
