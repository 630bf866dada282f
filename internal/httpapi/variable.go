package httpapi

import (
	"net/http"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const renewParam = "lock-renew"

func variableRoutes() []route {
	const pattern = "/v1/var/{path...}"
	return []route{
		get("/v1/vars", op.ListVariables, optionsOnly, list(func(r *op.VariableListReply) []*model.VariableMetadata { return r.Data })),
		get(pattern, op.GetVariable, namedVariable, one("variable", func(r *op.VariableReply) *model.Variable { return r.Data })),
		{http.MethodPut, pattern, writeVariable},
		del(pattern, op.ApplyVariable, variableToDelete, variableOutcome),
	}
}

func (r *request) variablePath() string {
	r.require(r.path("path") != "", "missing variable path")
	return r.path("path")
}

func namedVariable(r *request) *op.VariableRequest {
	return &op.VariableRequest{Path: r.variablePath()}
}

// checked turns a change into its checked form if the request has a cas parameter.
func checked(r *request, req *op.VariableApplyRequest, action op.VariableAction) *op.VariableApplyRequest {
	if r.param("cas") != "" {
		req.Op, req.Var.ModifyIndex = action, option(r, "cas", parseUint64, "can not parse cas: it must be an index")
	}
	return req
}

func variableToDelete(r *request) *op.VariableApplyRequest {
	variable := &model.Variable{VariableMetadata: model.VariableMetadata{Path: r.variablePath()}}
	return checked(r, &op.VariableApplyRequest{Op: op.VariableDelete, Var: variable}, op.VariableCheckedDelete)
}

// writeVariable sets a variable, or does to its lock what a parameter says.
func writeVariable(r *request) (any, error) {
	path := r.variablePath()
	req := &op.VariableApplyRequest{Op: op.VariableSet, Var: body[model.Variable](r)}
	req.Var.Path = path
	for _, action := range []op.VariableAction{op.VariableAcquire, op.VariableRelease, renewParam} {
		if r.query.Has(string(action)) {
			r.require(req.Op == op.VariableSet, "multiple lock operations")
			r.require(r.param("cas") == "", "CAS can't be used with lock operations")
			req.Op = action
		}
	}
	if req.Op == renewParam {
		renewal := &op.LockRenewRequest{Path: path, LockID: req.Var.LockID()}
		renewal.Namespace = req.Var.Namespace
		reply, err := call(r, op.RenewLock, renewal)
		if err != nil {
			return nil, err
		}
		dropMetaHeaders(r.out.Header())
		return reply.VarMeta, nil
	}
	reply, err := call(r, op.ApplyVariable, checked(r, req, op.VariableCheckedSet))
	if err != nil {
		return nil, err
	}
	if reply.Result != op.VariableOK && reply.Index == 0 {
		dropMetaHeaders(r.out.Header())
	}
	return variableOutcome(reply)
}

func variableOutcome(reply *op.VariableApplyReply) (any, error) {
	switch {
	case reply.Result != op.VariableOK:
		return conflict{reply.Conflict}, nil
	case reply.Op == op.VariableDelete || reply.Op == op.VariableCheckedDelete:
		return noContent{}, nil
	}
	return reply.Output, nil
}
