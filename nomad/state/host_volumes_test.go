package state_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// reportVolume has a node register again, with one more volume.
func reportVolume(w *statetest.World, nodeID string, volume model.HostVolumeInfo) {
	stored, _ := w.Read().Node(nodeID)
	node := *stored
	node.HostVolumes = map[string]*model.HostVolumeInfo{volume.Name: &volume}
	maps.Copy(node.HostVolumes, stored.HostVolumes)
	statetest.Do(w, state.RegisterNode{Node: &node})
}

func pendingVolume(w *statetest.World, nodeID, name string, modes ...model.AccessMode) *model.HostVolume {
	volume := &model.HostVolume{Namespace: model.DefaultNamespace, ID: w.NewID(), Name: name, NodeID: nodeID}
	for _, mode := range modes {
		volume.RequestedCapabilities = append(volume.RequestedCapabilities, &model.HostVolumeCapability{AccessMode: mode, AttachmentMode: model.AttachFileSystem})
	}
	return statetest.Do(w, state.PutHostVolume{Volume: volume})
}

// readyVolume adds a node with a volume called data.
func readyVolume(w *statetest.World, modes ...model.AccessMode) *model.HostVolume {
	volume := pendingVolume(w, w.AddNode().ID, "data", modes...)
	reportVolume(w, volume.NodeID, model.HostVolumeInfo{Name: "data", ID: volume.ID})
	return volume
}

func jobWithVolume(id string, count int, request model.VolumeRequest) *model.Job {
	job := modeltest.ServiceJob()
	request.Type, request.Source = model.VolumeHost, "data"
	group := job.TaskGroups[0]
	job.ID, group.Count, group.Update, group.Volumes = id, count, nil, map[string]*model.VolumeRequest{"v": &request}
	return job
}

func volumeClaims(w *statetest.World) []*model.VolumeClaim {
	return slices.Collect(w.Read().ListVolumeClaims(&op.QueryOptions{Envelope: op.Envelope{Namespace: op.AllNamespaces}}).Rows)
}

func TestAVolumesStateFollowsItsNode(t *testing.T) {
	w := statetest.New(t)
	volume := pendingVolume(w, w.AddNode().ID, "data", model.AccessWriter)
	expect := func(want model.HostVolumeState) {
		t.Helper()
		stored, _ := w.Read().HostVolume(volume.Key())
		must.Eq(t, want, stored.State)
	}
	expect(model.VolumePending)
	must.SliceEmpty(t, w.Run(jobWithVolume("early", 1, model.VolumeRequest{})))
	reportVolume(w, volume.NodeID, model.HostVolumeInfo{Name: "data", ID: volume.ID})
	expect(model.VolumeReady)
	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{volume.NodeID}})
	expect(model.VolumeUnavailable)
	statetest.Do(w, state.ReviveNode{NodeID: volume.NodeID})
	expect(model.VolumeReady)
	statetest.Do(w, state.PurgeNode{NodeID: volume.NodeID})
	expect(model.VolumeUnavailable)
}

func TestAccessModes(t *testing.T) {
	single := model.VolumeRequest{AccessMode: model.AccessSingleWriter}
	reader := model.VolumeRequest{AccessMode: model.AccessReader, ReadOnly: true}
	for name, c := range map[string]struct {
		first, second model.VolumeRequest
		placed        int // of the second job's two
	}{
		"writers share":              {placed: 2},
		"a single writer is alone":   {first: single},
		"and waits for other ones":   {second: single},
		"and for its own kind":       {first: reader, second: single, placed: 1},
		"readers join it":            {first: single, second: reader, placed: 2},
		"a mode that is not offered": {second: model.VolumeRequest{AccessMode: model.AccessMultiWriter}},
		"a form that is not offered": {second: model.VolumeRequest{AttachmentMode: model.AttachBlockDevice}},
	} {
		t.Run(name, func(t *testing.T) {
			w := statetest.New(t)
			readyVolume(w, model.AccessWriter, model.AccessSingleWriter, model.AccessReader)
			must.Len(t, 1, w.Run(jobWithVolume("first", 1, c.first)))
			must.Len(t, c.placed, w.Run(jobWithVolume("second", 2, c.second)))
		})
	}
}

func TestAPlanIsCheckedAgainstTheVolumesAsTheyAreNow(t *testing.T) {
	w := statetest.New(t)
	volume := readyVolume(w, model.AccessSingleWriter)
	var plans []*model.Plan
	for _, id := range []string{"a", "b"} {
		job := jobWithVolume(id, 1, model.VolumeRequest{AccessMode: model.AccessSingleWriter})
		statetest.Do(w, state.RegisterJob{Job: job})
		plans = append(plans, w.Plan(slices.Collect(w.Read().JobEvals(job.Key()))[0].ID))
		must.Len(t, 1, plans[len(plans)-1].Place)
	}
	statetest.Do(w, state.WithdrawHostVolume{ID: volume.Key()})
	must.Zero(t, statetest.Do(w, state.NewApplyPlan(plans[0])).Placed)
	statetest.Do(w, state.WithdrawHostVolume{ID: volume.Key(), Undo: true})
	must.One(t, statetest.Do(w, state.NewApplyPlan(w.Plan(plans[0].Eval.ID))).Placed)
	must.Zero(t, statetest.Do(w, state.NewApplyPlan(plans[1])).Placed)

	_, err := statetest.Try(w, state.WithdrawHostVolume{ID: volume.Key()})
	must.ErrorContains(t, err, "in use by allocations")
}

func TestASingleWriterIsReplacedByAnUpdate(t *testing.T) {
	w := statetest.New(t)
	readyVolume(w, model.AccessSingleWriter)
	job := jobWithVolume("db", 1, model.VolumeRequest{AccessMode: model.AccessSingleWriter})
	old := w.Run(job)[0]
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"V": "2"}
	must.Eq(t, old.ID, w.Run(job)[0].PreviousAllocation)
}

func TestADynamicVolumeServesOnlyItsNamespace(t *testing.T) {
	w := statetest.New(t)
	readyVolume(w, model.AccessWriter)
	statetest.Do(w, state.UpsertNamespaces{Namespaces: []*model.Namespace{{Name: "other"}}})
	job := jobWithVolume("db", 1, model.VolumeRequest{})
	job.Namespace = "other"
	must.SliceEmpty(t, w.Run(job))
}

func TestStaticVolumesPerAllocAndReadOnly(t *testing.T) {
	w := statetest.New(t)
	hosts := map[int]string{1: w.AddNode().ID, 2: w.AddNode().ID}
	reportVolume(w, hosts[1], model.HostVolumeInfo{Name: "data[1]"})
	reportVolume(w, hosts[2], model.HostVolumeInfo{Name: "data[2]"})
	reportVolume(w, hosts[2], model.HostVolumeInfo{Name: "data", ReadOnly: true})
	placed := map[int]string{}
	for _, alloc := range w.Run(jobWithVolume("each", 4, model.VolumeRequest{PerAlloc: true})) {
		placed[alloc.Index()] = alloc.NodeID
	}
	must.Eq(t, hosts, placed)
	must.SliceEmpty(t, w.Run(jobWithVolume("writer", 1, model.VolumeRequest{})))

	system := modeltest.SystemJob()
	system.TaskGroups[0].Volumes = jobWithVolume("", 1, model.VolumeRequest{ReadOnly: true}).TaskGroups[0].Volumes
	allocs := w.Run(system)
	must.Len(t, 1, allocs)
	must.Eq(t, hosts[2], allocs[0].NodeID)
}

func TestAStickyGroupWaitsForItsVolumeUntilTheClaimIsDeleted(t *testing.T) {
	w := statetest.New(t)
	home := readyVolume(w, model.AccessWriter)
	job := jobWithVolume("db", 1, model.VolumeRequest{Sticky: true})
	first := w.Run(job)[0]
	away := readyVolume(w, model.AccessWriter)

	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{home.NodeID}})
	must.SliceEmpty(t, w.Run(job))
	statetest.Do(w, state.ReviveNode{NodeID: home.NodeID})
	second := w.Run(job)[0]
	must.NotEq(t, first.ID, second.ID)
	must.Eq(t, home.NodeID, second.NodeID)

	claims := volumeClaims(w)
	must.Len(t, 1, claims)
	must.Eq(t, []string{home.ID, second.ID}, []string{claims[0].VolumeID, claims[0].AllocID})
	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{home.NodeID}})
	statetest.Do(w, state.DeleteVolumeClaim{ID: model.NamespacedID{Namespace: job.Namespace, ID: claims[0].ID}})
	must.Eq(t, away.NodeID, w.Run(job)[0].NodeID)

	statetest.Do(w, state.DeregisterJob{Job: job.Key(), Purge: true})
	must.SliceEmpty(t, volumeClaims(w))
}
