package op

import "github.com/drover-sched/drover/internal/model"

// Taking a node out of service. A node may also drain itself.
var (
	UpdateDrain       = write[*DrainRequest, NodeChangeReply]("Node.UpdateDrain", nodeWrite.orNode())
	UpdateEligibility = write[*EligibilityRequest, NodeChangeReply]("Node.UpdateEligibility", nodeWrite)
)

// DrainRequest starts or changes a drain, or cancels it if DrainStrategy is nil.
// Of the strategy only the DrainSpec counts: the times are the leader's.
type DrainRequest struct {
	WriteRequest
	NodeID        string
	DrainStrategy *model.DrainStrategy
	MarkEligible  bool // with a cancellation
	Meta          map[string]string
}

type EligibilityRequest struct {
	WriteRequest
	NodeID      string
	Eligibility model.Eligibility
}

type NodeChangeReply struct {
	WriteMeta
	NodeModifyIndex uint64
	EvalIDs         []string
	EvalCreateIndex uint64
}
