package httpapi

import (
	"cmp"
	"errors"

	"github.com/golang/snappy"
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/jobspec"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func jobRegistration(r *request) *op.JobRegisterRequest {
	in := body[api.JobRegisterRequest](r)
	r.require(in.Job == nil || in.Job.ID != nil, "Job ID hasn't been provided")
	req := &op.JobRegisterRequest{
		EnforceIndex: in.EnforceIndex, JobModifyIndex: in.JobModifyIndex,
		PreserveCounts: in.PreserveCounts, PreserveResources: in.PreserveResources,
	}
	req.Job, req.Envelope = r.submitted(in.Job, in.WriteRequest)
	req.EvalPriority = r.evalPriority(in.EvalPriority)
	if s := in.Submission; s != nil {
		req.Submission = &model.JobSubmission{Source: s.Source, Format: s.Format, VariableFlags: s.VariableFlags, Variables: s.Variables}
	}
	return req
}

func namedJobRegistration(r *request) *op.JobRegisterRequest {
	req := jobRegistration(r)
	r.require(r.id() == "" || req.Job.ID == r.id(), "Job ID does not match name")
	return req
}

func jobPlan(r *request) *op.JobPlanRequest {
	in := body[api.JobPlanRequest](r)
	r.require(in.Job == nil || in.Job.ID != nil, "Job must have a valid ID")
	req := &op.JobPlanRequest{Diff: in.Diff}
	req.Job, req.Envelope = r.submitted(in.Job, in.WriteRequest)
	r.require(r.id() == "" || req.Job.ID == r.id(), "Job ID does not match")
	return req
}

func jobValidation(r *request) *op.JobValidateRequest {
	in := body[api.JobValidateRequest](r)
	req := new(op.JobValidateRequest)
	req.Job, req.Envelope = r.submitted(in.Job, in.WriteRequest)
	req.Region = "" // any region can validate, so the job's own need not be in reach
	return req
}

// submitted converts a job, and settles where it goes. The two orders of
// precedence differ, as they do in Nomad. After a fault the job is empty.
func (r *request) submitted(in *api.Job, options api.WriteRequest) (*model.Job, op.Envelope) {
	if r.require(in != nil, "Job must be specified"); r.fault != nil {
		return new(model.Job), op.Envelope{}
	}
	ownRegion := textOf(in.Region)
	if ownRegion == api.GlobalRegion { // clients fill this in for a job that names none
		ownRegion = ""
	}
	to := op.Envelope{
		Region:    cmp.Or(options.Region, r.param("region"), ownRegion, r.Region),
		Namespace: cmp.Or(r.param("namespace"), options.Namespace, textOf(in.Namespace), model.DefaultNamespace),
	}
	in.Region, in.Namespace = &to.Region, &to.Namespace
	job, err := model.JobFromAPI(in)
	if err != nil {
		r.refuse(op.BadRequest("%v", err))
		return new(model.Job), op.Envelope{}
	}
	if len(in.Payload) > 0 {
		job.Payload = snappy.Encode(nil, in.Payload)
	}
	return job, to
}

func textOf(optional *string) string { return *cmp.Or(optional, new("")) }

func parseJob(r *request) (any, error) {
	in := body[api.JobsParseRequest](r)
	if r.require(in.JobHCL != "", "Job spec is empty"); r.fault != nil {
		return nil, r.fault
	}
	job, err := jobspec.ParseIsolated(r.in.Context(), in.JobHCL, in.Variables)
	if mistake, ok := errors.AsType[*jobspec.Error](err); ok {
		return nil, op.BadRequest("Failed to parse job: %s", mistake)
	}
	if err != nil {
		return nil, err
	}
	if in.Canonicalize {
		job.Canonicalize()
	}
	return job, nil
}
