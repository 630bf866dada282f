package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleHostVolumes() {
	writer := &volumeWriter{Server: s}
	op.Handle(&s.handlers, op.CreateHostVolume, writer.create)
	op.Handle(&s.handlers, op.RegisterHostVolume, writer.register)
	op.Handle(&s.handlers, op.DeleteHostVolume, writer.delete)
	handleRead(s, op.GetHostVolume, getHostVolume)
	handleRead(s, op.ListHostVolumes, listHostVolumes)

	handleRead(s, op.ListVolumeClaims, listVolumeClaims)
	op.Handle(&s.handlers, op.DeleteVolumeClaim, func(ctx context.Context, req *op.VolumeClaimDeleteRequest) (*op.WriteMeta, error) {
		return commit(ctx, s, state.DeleteVolumeClaim{ID: model.NamespacedID{Namespace: req.Namespace, ID: req.ClaimID}})
	})

	handleRead(s, op.ListCSIVolumes, emptyList(op.CSIVolumeListReply{Volumes: []map[string]any{}}))
	handleRead(s, op.ListCSIPlugins, emptyList(op.CSIPluginListReply{Plugins: []map[string]any{}}))
}

// emptyList has an index that a caller can block on, and that never moves.
// Its list must not be nil, which Nomad's client would show as null.
func emptyList[Reply any, P queried[Reply]](empty Reply) func(context.Context, *state.Reader, *op.QueryOptions) (*Reply, error) {
	return func(context.Context, *state.Reader, *op.QueryOptions) (*Reply, error) {
		reply := empty
		P(&reply).Queried().Index = 1
		return &reply, nil
	}
}

func getHostVolume(_ context.Context, now *state.Reader, req *op.HostVolumeRequest) (*op.HostVolumeReply, error) {
	stored, ok := now.HostVolume(model.NamespacedID{Namespace: req.Namespace, ID: req.ID})
	if !ok {
		return &op.HostVolumeReply{}, nil
	}
	volume := *stored
	for alloc := range now.HostVolumeUsers(stored) {
		volume.Allocations = append(volume.Allocations, alloc.Stub())
	}
	return &op.HostVolumeReply{Volume: &volume}, nil
}

// unsetOr reports whether a value passes a list's parameter.
func unsetOr(wanted, value string) bool { return wanted == "" || wanted == value }

func listHostVolumes(ctx context.Context, now *state.Reader, req *op.HostVolumeListRequest) (reply *op.HostVolumeListReply, err error) {
	reply = &op.HostVolumeListReply{}
	volumes := now.ListHostVolumes(req.Options()).Where(func(v *model.HostVolume) bool {
		return unsetOr(req.NodeID, v.NodeID) && unsetOr(req.NodePool, v.NodePool)
	}).Where(readable(ctx, op.CapHostVolumeRead, func(v *model.HostVolume) string { return v.Namespace }))
	reply.Volumes, err = page(volumes, req.Options(), &reply.QueryMeta, (*model.HostVolume).Stub)
	reply.Index = max(now.IndexOfReads(), 1)
	return reply, err
}

func listVolumeClaims(ctx context.Context, now *state.Reader, req *op.VolumeClaimListRequest) (reply *op.VolumeClaimListReply, err error) {
	reply = &op.VolumeClaimListReply{}
	claims := now.ListVolumeClaims(req.Options()).Where(func(c *model.VolumeClaim) bool {
		return unsetOr(req.JobID, c.JobID) && unsetOr(req.TaskGroup, c.TaskGroupName) && unsetOr(req.VolumeName, c.VolumeName)
	}).Where(readable(ctx, op.CapHostVolumeRead, func(c *model.VolumeClaim) string { return c.Namespace }))
	reply.Claims, err = page(claims, req.Options(), &reply.QueryMeta, itself)
	reply.Index = max(now.IndexOfReads(), 1)
	return reply, err
}
