package httpapi

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/golang/snappy"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func jobRoutes() []route {
	return []route{
		get("/v1/jobs", op.ListJobs, jobQuery, jobStubs),
		put("/v1/jobs", op.RegisterJob, jobRegistration, whole),
		{http.MethodPut, "/v1/jobs/parse", guarded(op.JobParsing, parseJob)},
		put("/v1/validate/job", op.ValidateJob, jobValidation, whole),

		get("/v1/job/{id...}", op.GetJob, namedJob, wholeJob),
		put("/v1/job/{id...}", op.RegisterJob, namedJobRegistration, whole),
		del("/v1/job/{id...}", op.DeregisterJob, jobStop, stoppedJob),
		put("/v1/job/{id...}/plan", op.PlanJob, jobPlan, whole),
		put("/v1/job/{id...}/evaluate", op.EvaluateJob, jobEvaluation, whole),
		{http.MethodGet, "/v1/job/{id...}/why", explainJob},
		get("/v1/job/{id...}/allocations", op.JobAllocations, namedJob, allocStubs),
		get("/v1/job/{id...}/evaluations", op.JobEvaluations, namedJob, evals),
		get("/v1/job/{id...}/versions", op.GetJobVersions, versionsQuery, jobVersions),
		get("/v1/job/{id...}/summary", op.GetJobSummary, namedJob,
			one("job", func(r *op.JobSummaryReply) *model.JobSummary { return r.JobSummary })),
		get("/v1/job/{id...}/submission", op.GetJobSubmission, submissionQuery,
			one("job source", func(r *op.JobSubmissionReply) *model.JobSubmission { return r.Submission })),
	}
}

func jobQuery(r *request) *op.JobListRequest {
	return &op.JobListRequest{Fields: &op.JobFields{Meta: r.flag("meta")}}
}

func namedJob(r *request) *op.JobRequest {
	return &op.JobRequest{JobID: r.id(), All: r.looseFlag("all")}
}

func jobStop(r *request) *op.JobDeregisterRequest {
	return &op.JobDeregisterRequest{
		JobID: r.id(), Purge: r.flag("purge"), NoShutdownDelay: r.flag("no_shutdown_delay"),
		EvalPriority: r.evalPriority(typed(r, "eval_priority", "int", strconv.Atoi)),
	}
}

// evalPriority checks a priority, of which 0 stands for the job's own.
func (r *request) evalPriority(priority int) int {
	r.require(priority >= 0 && priority <= 100, "Eval priority must be between 1 and 100 inclusively")
	return priority
}

func jobEvaluation(r *request) *op.JobEvaluateRequest {
	req := optionalBody[op.JobEvaluateRequest](r)
	r.require(req.JobID == "" || req.JobID == r.id(), "JobID not same as job name")
	req.JobID = r.id()
	return req
}

func versionsQuery(r *request) *op.JobVersionsRequest {
	req := &op.JobVersionsRequest{JobID: r.id(), Diffs: r.flag("diffs"), DiffTagName: r.param("diff_tag")}
	if r.param("diff_version") != "" {
		req.DiffVersion = new(typed(r, "diff_version", "uint64", parseUint64))
	}
	return req
}

func submissionQuery(r *request) *op.JobSubmissionRequest {
	version, err := parseUint64(r.param("version"))
	r.require(err == nil, "Unable to parse job submission version parameter")
	return &op.JobSubmissionRequest{JobID: r.id(), Version: version}
}

// stoppedJob has no warnings, and the fields in which Nomad names an evaluation for CSI volumes.
func stoppedJob(r *op.JobRegisterReply) (any, error) {
	return struct {
		op.QueryMeta
		EvalID, VolumeEvalID                             string
		EvalCreateIndex, JobModifyIndex, VolumeEvalIndex uint64
	}{QueryMeta: r.QueryMeta, EvalID: r.EvalID, EvalCreateIndex: r.EvalCreateIndex, JobModifyIndex: r.JobModifyIndex}, nil
}

func jobStubs(r *op.JobListReply) (any, error) { return orEmpty(r.Jobs), nil }

func wholeJob(r *op.JobReply) (any, error) {
	if r.Job == nil {
		return nil, notFound("job")
	}
	return plainJob(r.Job)
}

func jobVersions(r *op.JobVersionsReply) (any, error) {
	if len(r.Versions) == 0 {
		return nil, notFound("job versions")
	}
	versions, err := each(r.Versions, plainJob)
	return &op.JobVersionsReply{QueryMeta: r.QueryMeta, Versions: versions, Diffs: r.Diffs}, err
}

// plainJob returns a job, which may be nil, as HTTP shows it: with its payload decompressed.
func plainJob(stored *model.Job) (*model.Job, error) {
	if stored == nil || len(stored.Payload) == 0 {
		return stored, nil
	}
	payload, err := snappy.Decode(nil, stored.Payload)
	if err != nil {
		return nil, fmt.Errorf("decompressing the payload of job %q: %w", stored.ID, err)
	}
	job := *stored
	job.Payload = payload
	return &job, nil
}
