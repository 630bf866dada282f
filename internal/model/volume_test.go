package model_test

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

func TestVolumeBlocksAreValidated(t *testing.T) {
	type parts struct {
		*model.VolumeRequest
		group *model.TaskGroup
		mount *model.VolumeMount
	}
	for want, edit := range map[string]func(parts){
		"":                           func(parts) {},
		"per_alloc and sticky":       func(p parts) { p.PerAlloc, p.Sticky = true, true },
		"when canaries are in use":   func(p parts) { p.PerAlloc, p.group.Update.Canary = true, 1 },
		"cannot have mount options":  func(p parts) { p.MountOptions = &model.CSIMountOptions{} },
		"multi-node-multi-writer":    func(p parts) { p.AccessMode = "multi-node-multi-writer" },
		"must be read-only":          func(p parts) { p.AccessMode = model.AccessReader },
		`attachment mode: "tape"`:    func(p parts) { p.AttachmentMode = "tape" },
		"empty destination":          func(p parts) { p.mount.Destination = "" },
		`invalid SELinux label: "q"`: func(p parts) { p.mount.SELinuxLabel = "q" },
	} {
		job := modeltest.ServiceJob()
		p := parts{&model.VolumeRequest{Type: model.VolumeHost, Source: "data"}, job.TaskGroups[0], &model.VolumeMount{Volume: "v", Destination: "/d"}}
		p.group.Volumes, p.group.Tasks[0].VolumeMounts = map[string]*model.VolumeRequest{"v": p.VolumeRequest}, []*model.VolumeMount{p.mount}
		if edit(p); want != "" {
			must.ErrorContains(t, job.Validate(), want)
			continue
		}
		must.NoError(t, job.Validate())
		must.SliceEmpty(t, job.Unsupported())
		p.Type = model.VolumeCSI
		must.StrContains(t, job.Unsupported()[0], `volume of type "csi"`)
	}
}

func TestAHostVolumeListsAllItsFaults(t *testing.T) {
	volume := &model.HostVolume{
		ID: "x", RequestedCapacityMinBytes: 5, RequestedCapacityMaxBytes: 2,
		RequestedCapabilities: []*model.HostVolumeCapability{{AccessMode: "a", AttachmentMode: "b"}},
		Constraints:           []*model.Constraint{{Operand: model.OpDistinctHosts}},
	}
	for _, want := range []string{"invalid ID", "missing name", "capacity_max (2)", `access mode: "a"`, `attachment mode: "b"`, "distinct_hosts"} {
		must.ErrorContains(t, volume.Validate(), want)
	}
}
