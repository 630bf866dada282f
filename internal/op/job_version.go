package op

import "github.com/drover-sched/drover/internal/model"

// The versions of a job.
var (
	RevertJob       = write[*JobRevertRequest, JobRegisterReply]("Job.Revert", inNamespace(CapRevertJob))
	SetJobStability = write[*JobStabilityRequest, WriteMeta]("Job.Stable", inNamespace(CapStableJob))
	TagJobVersion   = write[*JobTagRequest, JobTagReply]("Job.TagVersion", inNamespace(CapTagJobVersion))
)

type JobRevertRequest struct {
	WriteRequest
	JobID               string
	JobVersion          uint64
	EnforcePriorVersion *uint64
}

type JobStabilityRequest struct {
	WriteRequest
	JobID      string
	JobVersion uint64
	Stable     bool
}

// JobTagRequest gives a version the tag Name, or takes that tag away if Tag is nil.
type JobTagRequest struct {
	WriteRequest
	JobID   string
	Name    string
	Tag     *model.JobVersionTag
	Version uint64
}

type JobTagReply struct {
	QueryMeta
	model.JobVersionTag
}
