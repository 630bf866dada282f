package op

import "github.com/drover-sched/drover/internal/model"

// Allocations.
var (
	ListAllocs = read[*AllocListRequest, AllocListReply]("Alloc.List", inNamespace(CapReadJob).filtered())
	GetAlloc   = read[*AllocRequest, AllocReply]("Alloc.GetAlloc", inNamespace(CapReadJob).orNode())
	StopAlloc  = write[*AllocStopRequest, AllocStopReply]("Alloc.Stop", inNamespace(CapAllocLifecycle))

	SignalAlloc      = onNode[*AllocSignalRequest, WriteMeta]("ClientAllocations.Signal", "Allocations.Signal", inNamespace(CapAllocLifecycle))
	RestartAlloc     = onNode[*AllocRestartRequest, WriteMeta]("ClientAllocations.Restart", "Allocations.Restart", inNamespace(CapAllocLifecycle))
	CollectAlloc     = onNode[*OnAlloc, WriteMeta]("ClientAllocations.GarbageCollect", "Allocations.GarbageCollect", inNamespace(CapCollectAlloc))
	CollectAllAllocs = onNode[*OnNode, WriteMeta]("ClientAllocations.GarbageCollectAll", "Allocations.GarbageCollectAll", nodeWrite)
)

type AllocListRequest struct {
	QueryOptions
	Fields *AllocFields // nil: task states, and no resources
}

// AllocFields chooses the optional fields of a list of allocations.
type AllocFields struct {
	Resources  bool
	TaskStates bool
}

type AllocListReply struct {
	QueryMeta
	Allocations []*model.AllocListStub
}

type AllocRequest struct {
	QueryOptions
	AllocID string
}

type AllocReply struct {
	QueryMeta
	Alloc *model.Allocation
}

type AllocStopRequest struct {
	WriteRequest
	AllocID         string
	NoShutdownDelay bool
	Reschedule      bool
}

type AllocStopReply struct {
	WriteMeta
	EvalID string
}

// AllocSignalRequest signals one task, or all if Task is empty.
type AllocSignalRequest struct {
	OnAlloc
	Task   string
	Signal string
}

// AllocRestartRequest restarts one task; or those that run; or, with AllTasks, those that have ended too.
type AllocRestartRequest struct {
	OnAlloc
	TaskName string
	AllTasks bool
}
