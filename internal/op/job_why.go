package op

import "github.com/drover-sched/drover/internal/model"

// ExplainJob says why a job is not running. It leaves out what else the caller may not read. Nomad lacks it.
var ExplainJob = read[*JobExplainRequest, JobExplainReply]("Job.Explain", inNamespace(CapReadJob))

type JobExplainRequest struct {
	QueryOptions
	JobID string
	Brief bool // ask no node for logs or checks
}

type JobExplainReply struct {
	QueryMeta
	Explanation *model.Explanation // nil if there is no such job
}
