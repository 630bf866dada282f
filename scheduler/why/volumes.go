package why

import (
	"fmt"
	"maps"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

func (in *inquiry) volumes(r refusal, b *barred) finding {
	labels := slices.Sorted(maps.Keys(r.Group.Volumes))
	var sources []string
	for _, label := range labels {
		sources = append(sources, r.Group.Volumes[label].SourceFor(r.Index))
	}
	f := stuck(model.CauseVolume, "The host %s %s cannot be had on %s.", agree(len(sources), "volume", "volumes"), list(quoted(sources)), r.share(b))
	if in.seesNodes() {
		faults := tally{}
		for _, v := range b.verdicts {
			for _, label := range labels {
				if fault := in.volumeFault(v.Node, r.Group.Volumes[label], r.Index); fault != "" {
					faults[fault]++
				}
			}
		}
		faults.noteEach(f)
	}
	for _, label := range labels {
		if request := r.Group.Volumes[label]; request.Sticky && !in.Job.Type.PerNode() && in.sees(in.Sight.Volumes, hiddenVolumes) {
			in.noteClaims(f, r.Group, request)
		}
	}
	f.advise("Create the volume, or add a host_volume block to a client's configuration. To list those that were created",
		in.command("volume status -type=host").Line())
	return f
}

// volumeFault says why a node does not serve one request, or nothing if it does.
func (in *inquiry) volumeFault(node *model.Node, request *model.VolumeRequest, index int) string {
	name := request.SourceFor(index)
	offered := node.HostVolumes[name]
	if offered == nil {
		return fmt.Sprintf("there is no volume %q", name)
	}
	tenant := fit.Tenant{Namespace: in.Job.Namespace, Volumes: map[string]*model.VolumeRequest{name: request}, Index: index}
	switch volume, ours := in.State.HostVolume(model.NamespacedID{Namespace: in.Job.Namespace, ID: offered.ID}); {
	case fit.Lodging{State: in.State, Node: node}.Admits(tenant):
		return ""
	case !tenant.OfferedBy(node):
		return fmt.Sprintf("%q is read-only, and the group asks to write", name)
	case !in.sees(in.Sight.Volumes, hiddenVolumes):
		return fmt.Sprintf("%q is there, but does not take the allocation", name)
	case !ours:
		return fmt.Sprintf("%q is not of the namespace %q", name, in.Job.Namespace)
	case volume.State != model.VolumeReady:
		return fmt.Sprintf("%q is %s", name, volume.State)
	case !volume.Offers(request):
		return fmt.Sprintf("%q lacks the access mode or attachment mode that the group asks for", name)
	}
	for a := range in.State.NodeAllocs(node.ID) {
		if fit.Holds(a) && fit.TenantOf(a).Uses(name) {
			return fmt.Sprintf("%q allows one writer, and is used by %s", name, in.holder(a))
		}
	}
	return fmt.Sprintf("%q allows one writer", name)
}

func (in *inquiry) noteClaims(f finding, group *model.TaskGroup, request *model.VolumeRequest) {
	claims := slices.Collect(in.State.GroupClaims(in.Job.Key(), group.Name, request.Source))
	for _, claim := range first(claims, maxNamed) {
		f.note("%q is sticky: claim %s binds an allocation to the volume that allocation %s had.", request.Source, short(claim.ID), short(claim.AllocID))
	}
	if len(claims) > 0 {
		f.advise("To start on another volume, without the data, delete a claim. To list them",
			in.command("volume claim list").Option("job", in.Job.ID).Line())
	}
}
