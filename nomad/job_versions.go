package nomad

import (
	"cmp"
	"context"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleJobVersions() {
	op.Handle(&s.handlers, op.RevertJob, unlessRejecting(s, s.revertJob))
	op.Handle(&s.handlers, op.SetJobStability, s.setJobStability)
	op.Handle(&s.handlers, op.TagJobVersion, s.tagJobVersion)
}

func (s *Server) revertJob(ctx context.Context, req *op.JobRevertRequest) (*op.JobRegisterReply, error) {
	if job, ok := s.store.Read().JobVersion(jobNamed(req, req.JobID), req.JobVersion); ok {
		if err := cmp.Or(rightsOf(ctx).Require(op.MountDemands(job)...), refuseUnsupported(job)); err != nil {
			return nil, err
		}
	}
	return s.commitJob(ctx, state.RevertJob{
		Job: jobNamed(req, req.JobID), Version: req.JobVersion, IfVersion: req.EnforcePriorVersion, Revive: s.config.Jobs.ReviveOnResubmit,
		TokenID: principalOf(ctx).accessorID(),
	})
}

func (s *Server) setJobStability(ctx context.Context, req *op.JobStabilityRequest) (*op.WriteMeta, error) {
	return commit(ctx, s, state.SetJobStability{Job: jobNamed(req, req.JobID), Version: req.JobVersion, Stable: req.Stable})
}

func (s *Server) tagJobVersion(ctx context.Context, req *op.JobTagRequest) (*op.JobTagReply, error) {
	id := jobNamed(req, req.JobID)
	switch {
	case req.Name == "":
		return nil, op.BadRequest("a tag needs a name")
	case req.Tag == nil:
		_, index, err := state.Commit(ctx, s.gate, state.UntagJobVersion{Job: id, Name: req.Name})
		return &op.JobTagReply{QueryMeta: op.QueryMeta{Index: index}}, err
	}
	tag, index, err := state.Commit(ctx, s.gate, state.TagJobVersion{Job: id, Version: req.Version, Name: req.Name, Description: req.Tag.Description})
	return &op.JobTagReply{QueryMeta: op.QueryMeta{Index: index}, JobVersionTag: tag}, err
}
