package op

import "github.com/drover-sched/drover/internal/model"

// An operator's hold on the scheduler.
var (
	GetSchedulerConfig = read[*QueryOptions, SchedulerConfigReply]("Operator.SchedulerGetConfiguration", Access{Scope: ScopeOperator, Needs: CapRead})
	SetSchedulerConfig = write[*SchedulerSetRequest, SchedulerSetReply]("Operator.SchedulerSetConfiguration", Access{Scope: ScopeOperator, Needs: CapWrite})
	DeleteEvals        = write[*EvalDeleteRequest, EvalDeleteReply]("Eval.Delete", Access{Scope: ScopeManagement})
)

type SchedulerConfigReply struct {
	QueryMeta
	SchedulerConfig *model.SchedulerConfiguration
}

// SchedulerSetRequest replaces the configuration: with CAS, only if its ModifyIndex is the stored one.
type SchedulerSetRequest struct {
	WriteRequest
	Config model.SchedulerConfiguration
	CAS    bool
}

type SchedulerSetReply struct {
	WriteMeta
	Updated bool
}

// EvalDeleteRequest has either IDs, or a filter on the evaluations of its namespace.
type EvalDeleteRequest struct {
	WriteRequest
	EvalIDs []string
	Filter  string
}

type EvalDeleteReply struct {
	WriteMeta
	Count int
}
