package op

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Jobs.
var (
	RegisterJob   = write[*JobRegisterRequest, JobRegisterReply]("Job.Register", inNamespace(CapRegisterJob))
	DeregisterJob = write[*JobDeregisterRequest, JobRegisterReply]("Job.Deregister", inNamespace(CapDeregisterJob))
	EvaluateJob   = write[*JobEvaluateRequest, JobRegisterReply]("Job.Evaluate", inNamespace(CapEvaluateJob))
	PlanJob       = write[*JobPlanRequest, JobPlanReply]("Job.Plan", inNamespace(CapPlanJob))
	ValidateJob   = write[*JobValidateRequest, JobValidateReply]("Job.Validate", inNamespace(CapReadJob))

	ListJobs         = read[*JobListRequest, JobListReply]("Job.List", inNamespace(CapListJobs).filtered())
	GetJob           = read[*JobRequest, JobReply]("Job.GetJob", inNamespace(CapReadJob))
	GetJobVersions   = read[*JobVersionsRequest, JobVersionsReply]("Job.GetJobVersions", inNamespace(CapReadJob))
	GetJobSubmission = read[*JobSubmissionRequest, JobSubmissionReply]("Job.GetJobSubmission", inNamespace(CapReadJob))
	GetJobSummary    = read[*JobRequest, JobSummaryReply]("Job.Summary", inNamespace(CapReadJob))
	JobAllocations   = read[*JobRequest, AllocListReply]("Job.Allocations", inNamespace(CapReadJob))
	JobEvaluations   = read[*JobRequest, EvalListReply]("Job.Evaluations", inNamespace(CapReadJob))
)

// JobRequest names a job. All includes what belongs to purged jobs of the same name.
type JobRequest struct {
	QueryOptions
	JobID string
	All   bool
}

type JobReply struct {
	QueryMeta
	Job *model.Job
}

type JobRegisterRequest struct {
	WriteRequest
	Job        *model.Job
	Submission *model.JobSubmission

	// EnforceIndex refuses the job unless JobModifyIndex is the stored one's, or 0 for a new job.
	EnforceIndex   bool
	JobModifyIndex uint64

	PreserveCounts    bool
	PreserveResources bool
	EvalPriority      int
}

// JobRegisterReply answers each write that may change a job and evaluate it.
type JobRegisterReply struct {
	QueryMeta
	EvalID          string
	EvalCreateIndex uint64
	JobModifyIndex  uint64
	Warnings        string
}

type JobDeregisterRequest struct {
	WriteRequest
	JobID           string
	Purge           bool
	EvalPriority    int
	NoShutdownDelay bool
}

type JobEvaluateRequest struct {
	WriteRequest
	JobID       string
	EvalOptions EvalOptions
}

type EvalOptions struct {
	ForceReschedule bool
}

type JobPlanRequest struct {
	WriteRequest
	Job  *model.Job
	Diff bool
}

type JobPlanReply struct {
	WriteMeta
	Annotations        *model.PlanAnnotations
	FailedTGAllocs     map[string]*model.AllocMetric
	JobModifyIndex     uint64
	CreatedEvals       []*model.Evaluation
	Diff               *model.JobDiff
	NextPeriodicLaunch *time.Time
	Warnings           string
}

type JobValidateRequest struct {
	WriteRequest
	Job *model.Job
}

type JobValidateReply struct {
	DriverConfigValidated bool
	ValidationErrors      []string
	Error                 string
	Warnings              string
}

type JobListRequest struct {
	QueryOptions
	Fields *JobFields
}

// JobFields adds optional fields to a list of jobs.
type JobFields struct {
	Meta bool
}

type JobListReply struct {
	QueryMeta
	Jobs []*model.JobListStub
}

// JobVersionsRequest lists versions, newest first. With Diffs, each is compared
// with the one before it, or with the version that DiffVersion or DiffTagName names.
type JobVersionsRequest struct {
	QueryOptions
	JobID       string
	Diffs       bool
	DiffVersion *uint64
	DiffTagName string
}

type JobVersionsReply struct {
	QueryMeta
	Versions []*model.Job
	Diffs    []*model.JobDiff
}

type JobSubmissionRequest struct {
	QueryOptions
	JobID   string
	Version uint64
}

type JobSubmissionReply struct {
	QueryMeta
	Submission *model.JobSubmission
}

type JobSummaryReply struct {
	QueryMeta
	JobSummary *model.JobSummary
}
