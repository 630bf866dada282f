package op

import "github.com/drover-sched/drover/internal/model"

// What a policy may grant on the variables at a path. ApplyVariable needs the
// capability that goes with its action: write, or destroy for a deletion.
const (
	CapListVariables  Capability = "variables:list"
	CapReadVariables  Capability = "variables:read"
	CapWriteVariables Capability = "variables:write"
)

// Variables and their locks.
var (
	ListVariables = read[*QueryOptions, VariableListReply]("Variables.List", inNamespace(CapListVariables))
	GetVariable   = read[*VariableRequest, VariableReply]("Variables.Read", inNamespace(CapReadVariables))
	ApplyVariable = write[*VariableApplyRequest, VariableApplyReply]("Variables.Apply", inNamespace(CapWriteVariables))
	RenewLock     = write[*LockRenewRequest, LockRenewReply]("Variables.RenewLock", inNamespace(CapWriteVariables))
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
