package nomad

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleJobReads() {
	handleRead(s, op.ListJobs, listJobs)
	handleRead(s, op.JobStatuses, jobStatuses)
	handleRead(s, op.CheckVaultIdentities, checkVaultIdentities)
	handleRead(s, op.GetJob, getJob)
	handleRead(s, op.GetJobVersions, getJobVersions)
	handleRead(s, op.GetJobSubmission, getJobSubmission)
	handleRead(s, op.GetJobSummary, getJobSummary)
	handleRead(s, op.JobActions, jobActions)
	handleRead(s, op.JobAllocations, jobAllocations)
	handleRead(s, op.JobEvaluations, jobEvaluations)
	op.Handle(&s.handlers, op.ExplainJob, s.explainJob)
}

// jobNamed returns the name of the job with that ID in the request's namespace.
func jobNamed(req op.Request, id string) model.NamespacedID {
	return model.NamespacedID{Namespace: req.Head().Namespace, ID: id}
}

func listableJobs(ctx context.Context, now *state.Reader, q *op.QueryOptions) state.Listing[model.Job] {
	namespace := func(job *model.Job) string { return job.Namespace }
	list := now.ListJobs(q).Where(readable(ctx, op.CapListJobs, namespace))
	if q.Filter == "" {
		return list
	}
	// A filter could spell out what a job holds, so it sees of each only what the caller may.
	all, whole := list.Rows, readable(ctx, op.CapReadJob, namespace)
	list.Rows = func(yield func(*model.Job) bool) {
		all(func(job *model.Job) bool {
			if !whole(job) {
				job = job.Outline()
			}
			return yield(job)
		})
	}
	return list
}

func listJobs(ctx context.Context, now *state.Reader, req *op.JobListRequest) (reply *op.JobListReply, err error) {
	reply = &op.JobListReply{}
	now.WatchSummaries()
	reply.Jobs, err = page(listableJobs(ctx, now, req.Options()), req.Options(), &reply.QueryMeta, jobStubs(now.Unwatched(), req.Fields))
	return reply, err
}

func jobStubs(now *state.Reader, fields *op.JobFields) func(*model.Job) *model.JobListStub {
	return func(job *model.Job) *model.JobListStub {
		summary, _ := now.JobSummary(job.Key()) // every job has one
		stub := job.Stub(summary)
		if fields != nil && fields.Meta {
			stub.Meta = job.Meta
		}
		return stub
	}
}

func getJob(_ context.Context, now *state.Reader, req *op.JobRequest) (*op.JobReply, error) {
	reply := &op.JobReply{}
	if job, ok := now.Job(jobNamed(req, req.JobID)); ok {
		reply.Job, reply.Index = job, job.ModifyIndex
	}
	return reply, nil
}

func getJobVersions(_ context.Context, now *state.Reader, req *op.JobVersionsRequest) (*op.JobVersionsReply, error) {
	versions := slices.Collect(now.JobVersions(jobNamed(req, req.JobID)))
	reply := &op.JobVersionsReply{Versions: versions}
	for _, version := range versions {
		reply.Index = max(reply.Index, version.ModifyIndex)
	}
	if !req.Diffs || len(versions) == 0 {
		return reply, nil
	}

	base, err := diffBase(versions, req)
	if err != nil {
		return nil, err
	}
	for i, version := range versions {
		if base != nil {
			reply.Diffs = append(reply.Diffs, model.DiffJobs(base, version, true))
		} else if i+1 < len(versions) {
			reply.Diffs = append(reply.Diffs, model.DiffJobs(versions[i+1], version, true))
		}
	}
	return reply, nil
}

// diffBase returns the version that the request compares all with, or nil if it names none.
func diffBase(versions []*model.Job, req *op.JobVersionsRequest) (*model.Job, error) {
	for _, job := range versions {
		if req.DiffVersion != nil && job.Version == *req.DiffVersion || job.VersionTag != nil && job.VersionTag.Name == req.DiffTagName {
			return job, nil
		}
	}
	switch {
	case req.DiffVersion != nil:
		return nil, fmt.Errorf("version %d not found", *req.DiffVersion)
	case req.DiffTagName != "":
		return nil, fmt.Errorf("tag %q not found", req.DiffTagName)
	}
	return nil, nil
}

func getJobSubmission(_ context.Context, now *state.Reader, req *op.JobSubmissionRequest) (*op.JobSubmissionReply, error) {
	reply := &op.JobSubmissionReply{}
	if source, ok := now.JobSubmission(jobNamed(req, req.JobID), req.Version); ok {
		reply.Submission, reply.Index = source, source.JobModifyIndex
	}
	return reply, nil
}

func getJobSummary(_ context.Context, now *state.Reader, req *op.JobRequest) (*op.JobSummaryReply, error) {
	reply := &op.JobSummaryReply{}
	if summary, ok := now.JobSummary(jobNamed(req, req.JobID)); ok {
		reply.JobSummary, reply.Index = summary, summary.ModifyIndex
	}
	return reply, nil
}

// incarnations returns a test of a job's CreateIndex that leaves out purged jobs of the same name, unless all is set.
func incarnations(now *state.Reader, id model.NamespacedID, all bool) func(createIndex uint64) bool {
	job, exists := now.Unwatched().Job(id)
	return func(createIndex uint64) bool { return all || !exists || createIndex == job.CreateIndex }
}

func jobAllocations(_ context.Context, now *state.Reader, req *op.JobRequest) (reply *op.AllocListReply, err error) {
	id := jobNamed(req, req.JobID)
	shown := incarnations(now, id, req.All)
	reply = &op.AllocListReply{}
	list := state.ListAmong(now.JobAllocs(id), req.Options(), allocID)
	reply.Allocations, err = page(list, req.Options(), &reply.QueryMeta, func(alloc *model.Allocation) *model.AllocListStub {
		if !shown(alloc.Job.CreateIndex) {
			return nil
		}
		return alloc.Stub()
	})
	return reply, err
}

func jobEvaluations(_ context.Context, now *state.Reader, req *op.JobRequest) (reply *op.EvalListReply, err error) {
	reply = &op.EvalListReply{}
	list := state.ListAmong(now.JobEvals(jobNamed(req, req.JobID)), req.Options(), func(e *model.Evaluation) string { return e.ID })
	reply.Evaluations, err = page(list, req.Options(), &reply.QueryMeta, itself)
	return reply, err
}
