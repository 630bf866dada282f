package hostvolume

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
)

func newKeeper(t *testing.T) *Keeper {
	store, err := state.Open(t.TempDir(), false)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, store.Close()) })
	k, err := Restore(Config{
		Static: Offer{"static": {Name: "static", Path: t.TempDir()}}, Dir: t.TempDir(),
		Store: store, Announce: func(Offer) {}, Logger: hclog.NewNullLogger(),
	})
	must.NoError(t, err)
	return k
}

func TestARefusedVolumeLeavesNothing(t *testing.T) {
	k := newKeeper(t)
	for want, edit := range map[string]func(*op.NodeVolumeRequest){
		`no such plugin: "lvm"`:    func(r *op.NodeVolumeRequest) { r.PluginID = "lvm" },
		"already exists":           func(r *op.NodeVolumeRequest) { r.Name = "static" },
		"needs a name and a UUID":  func(r *op.NodeVolumeRequest) { r.ID = "a/b" },
		`parameter: "size"`:        func(r *op.NodeVolumeRequest) { r.Parameters = map[string]string{"size": "1"} },
		`invalid value for "mode"`: func(r *op.NodeVolumeRequest) { r.Parameters = map[string]string{"mode": "999"} },
	} {
		req := &op.NodeVolumeRequest{ID: uuid.New(), Name: "data", PluginID: model.MkdirPlugin}
		edit(req)
		_, err := k.create(t.Context(), req)
		must.ErrorContains(t, err, want)
	}
	left, err := os.ReadDir(k.config.Dir)
	must.NoError(t, err)
	must.SliceEmpty(t, left)
	must.MapLen(t, 1, k.Offer())
}

func TestALostDirectoryIsMadeAgainWithItsMode(t *testing.T) {
	k := newKeeper(t)
	req := &op.NodeVolumeRequest{ID: uuid.New(), Name: "data", PluginID: model.MkdirPlugin, Parameters: map[string]string{"mode": "1777"}}
	made, err := k.create(t.Context(), req)
	must.NoError(t, err)
	must.NoError(t, os.Remove(made.HostPath))
	_, err = Restore(k.config)
	must.NoError(t, err)
	must.FileMode(t, made.HostPath, fs.ModeDir|fs.ModeSticky|0o777)
}

func TestANewVolumeIsAnnouncedAgainAfterTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, offers := newKeeper(t), make(chan Offer, 2)
		k.config.Announce = func(offer Offer) { offers <- offer }
		_, err := k.create(t.Context(), &op.NodeVolumeRequest{ID: uuid.New(), Name: "made", PluginID: model.MkdirPlugin})
		must.NoError(t, err)
		must.Eq(t, 1, len(offers))
		must.MapContainsKey(t, <-offers, "made")
		must.MapContainsKey(t, <-offers, "made")

		_, err = k.register(t.Context(), &op.NodeVolumeRequest{ID: uuid.New(), Name: "given", HostPath: t.TempDir()})
		must.NoError(t, err)
		must.Eq(t, 1, len(offers))
		must.MapContainsKey(t, <-offers, "given")
		must.MapContainsKey(t, <-offers, "given")
	})
}

func TestMounts(t *testing.T) {
	dir := t.TempDir()
	offer := Offer{"rw": {Path: dir}, "ro": {Path: dir, ReadOnly: true}, "each[3]": {Path: dir}, "gone": {Path: filepath.Join(dir, "gone")}}
	for _, c := range []struct {
		request  model.VolumeRequest
		mount    model.VolumeMount
		readOnly bool
		err      string
	}{
		{request: model.VolumeRequest{Source: "rw"}},
		{request: model.VolumeRequest{Source: "each", PerAlloc: true}},
		{request: model.VolumeRequest{Source: "ro"}, readOnly: true},
		{request: model.VolumeRequest{Source: "rw", ReadOnly: true}, readOnly: true},
		{request: model.VolumeRequest{Source: "rw"}, mount: model.VolumeMount{ReadOnly: true}, readOnly: true},
		{request: model.VolumeRequest{Source: "other"}, err: `no host volume "other"`},
		{request: model.VolumeRequest{Source: "gone"}, err: `host volume "gone": stat`},
	} {
		c.mount.Volume, c.mount.Destination = "v", "../Data/"
		group := &model.TaskGroup{Name: "g", Volumes: map[string]*model.VolumeRequest{"v": &c.request}}
		mounts, err := mountsOf(&setup.Task{
			Alloc: &model.Allocation{Name: "j.g[3]", TaskGroup: "g", Job: &model.Job{TaskGroups: []*model.TaskGroup{group}}},
			Spec:  &model.Task{VolumeMounts: []*model.VolumeMount{&c.mount}}, Root: driver.TaskRoot,
		}, offer, strings.ToLower)
		if c.err != "" {
			must.ErrorContains(t, err, c.err)
			continue
		}
		must.NoError(t, err)
		must.Eq(t, []driver.Mount{{Source: dir, Target: "/data", ReadOnly: c.readOnly}}, mounts)
	}
}
