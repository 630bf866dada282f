package op

import "github.com/drover-sched/drover/internal/model"

// CapDestroy is what ApplyVariable needs for a deletion, in place of CapWrite.
const CapDestroy Capability = "destroy"

func onVariables(needs Capability) Access { return Access{Scope: ScopeVariables, Needs: needs} }

// Variables and their locks.
var (
	ListVariables = read[*QueryOptions, VariableListReply]("Variables.List", known.filtered())
	GetVariable   = read[*VariableRequest, VariableReply]("Variables.Read", onVariables(CapRead))
	ApplyVariable = write[*VariableApplyRequest, VariableApplyReply]("Variables.Apply", onVariables(CapWrite))
	RenewLock     = write[*LockRenewRequest, LockRenewReply]("Variables.RenewLock", onVariables(CapWrite))
)

type VariableListReply struct {
	QueryMeta
	Data []*model.VariableMetadata
}

type VariableRequest struct {
	QueryOptions
	Path string
}

type VariableReply struct {
	QueryMeta
	Data *model.Variable
}

// VariableAction is what ApplyVariable does. The checked ones compare the variable's ModifyIndex, which is 0 if there is none.
type VariableAction string

const (
	VariableSet           VariableAction = "set"
	VariableCheckedSet    VariableAction = "cas"
	VariableDelete        VariableAction = "delete"
	VariableCheckedDelete VariableAction = "delete-cas"
	VariableAcquire       VariableAction = "lock-acquire"
	VariableRelease       VariableAction = "lock-release"
)

// VariableApplyRequest changes a variable. The variable's own namespace, if it has one, counts before the request's.
type VariableApplyRequest struct {
	WriteRequest
	Op  VariableAction
	Var *model.Variable
}

// VariableResult says whether a change was made.
type VariableResult string

const (
	VariableOK       VariableResult = "ok"
	VariableConflict VariableResult = "conflict"
)

type VariableApplyReply struct {
	WriteMeta
	Op       VariableAction
	Result   VariableResult
	Output   *model.Variable // as it now is; nil after a deletion
	Conflict *model.Variable // what stood in the way
}

type LockRenewRequest struct {
	WriteRequest
	Path   string
	LockID string
}

type LockRenewReply struct {
	WriteMeta
	VarMeta *model.VariableMetadata
}
