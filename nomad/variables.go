package nomad

import (
	"cmp"
	"context"
	"errors"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// maxSealAttempts bounds how often a write is encrypted again because a rotation overtook it.
const maxSealAttempts = 3

type variableCommand = state.Command[state.VariableWritten]

func (s *Server) handleVariables() {
	handleRead(s, op.ListVariables, listVariables)
	handleRead(s, op.GetVariable, s.getVariable)
	op.Handle(&s.handlers, op.ApplyVariable, s.applyVariable)
	op.Handle(&s.handlers, op.RenewLock, s.renewLock)
}

// shownTo returns a variable's metadata as a caller may see it. Whoever has a lock's ID can act as its holder.
func shownTo(rights *acl.Rights, meta model.VariableMetadata) model.VariableMetadata {
	if !rights.Management() {
		meta.Lock = nil
	}
	return meta
}

func listVariables(ctx context.Context, now *state.Reader, q *op.QueryOptions) (reply *op.VariableListReply, err error) {
	reply = &op.VariableListReply{QueryMeta: op.QueryMeta{Index: now.VariablesIndex()}}
	rights, stored := rightsOf(ctx), now.ListVariables(q)
	// The filter must not see more than the caller does.
	shown := state.Listing[model.SealedVariable]{
		Rows: func(yield func(*model.SealedVariable) bool) {
			for v := range stored.Rows {
				if rights.OnVariable(v.Key(), op.CapList) && !yield(&model.SealedVariable{VariableMetadata: shownTo(rights, v.VariableMetadata)}) {
					return
				}
			}
		},
		Token: stored.Token,
	}
	reply.Data, err = page(shown, q, &reply.QueryMeta, func(v *model.SealedVariable) *model.VariableMetadata { return &v.VariableMetadata })
	return reply, err
}

func (s *Server) getVariable(ctx context.Context, now *state.Reader, req *op.VariableRequest) (*op.VariableReply, error) {
	sealed, ok := now.Variable(model.VariableKey{Namespace: req.Namespace, Path: req.Path})
	if !ok {
		return &op.VariableReply{QueryMeta: op.QueryMeta{Index: now.VariablesIndex()}}, nil
	}
	variable, err := s.keys.Open(now, sealed)
	if err != nil {
		return nil, err
	}
	variable.VariableMetadata = shownTo(rightsOf(ctx), variable.VariableMetadata)
	return &op.VariableReply{QueryMeta: op.QueryMeta{Index: sealed.ModifyIndex}, Data: variable}, nil
}

func (s *Server) applyVariable(ctx context.Context, req *op.VariableApplyRequest) (*op.VariableApplyReply, error) {
	if req.Var == nil {
		return nil, op.BadRequest("variable must not be nil")
	}
	req.Var.Namespace = cmp.Or(req.Var.Namespace, req.Namespace)
	for attempt := 1; ; attempt++ {
		cmd, err := s.variableCommand(ctx, req.Op, *req.Var)
		if err != nil {
			return nil, err
		}
		written, index, err := state.Commit(ctx, s.gate, cmd)
		if err == nil {
			return s.variableReply(rightsOf(ctx), req, written, index)
		}
		if !errors.Is(err, state.ErrKeyRotated) || attempt == maxSealAttempts {
			return nil, err
		}
	}
}

// variableCommand checks a request, and returns a command that has none of its items in the clear.
func (s *Server) variableCommand(ctx context.Context, action op.VariableAction, variable model.Variable) (_ variableCommand, err error) {
	guard := state.VariableGuard{LockID: variable.LockID()}
	if action == op.VariableCheckedSet || action == op.VariableCheckedDelete {
		guard.CheckIndex = &variable.ModifyIndex
	}
	switch action {
	case op.VariableSet, op.VariableCheckedSet:
		if len(variable.Items) == 0 {
			return nil, op.BadRequest("variable missing required Items object")
		}
		sealed, err := s.seal(ctx, &variable)
		return state.PutVariable{Variable: sealed, Guard: guard}, err
	case op.VariableDelete, op.VariableCheckedDelete:
		if variable.Namespace == op.AllNamespaces {
			return nil, op.BadRequest("%v", variable.Validate())
		}
		return state.DeleteVariable{Name: variable.Key(), Guard: guard}, nil
	case op.VariableAcquire:
		if variable.Lock, err = model.NormalizeLock(variable.Lock); err != nil {
			return nil, op.BadRequest("%v", err)
		}
		sealed, err := s.seal(ctx, &variable)
		return state.AcquireLock{Variable: sealed, KeepItems: len(variable.Items) == 0}, err
	case op.VariableRelease:
		if guard.LockID == "" {
			return nil, op.BadRequest("missing lock information")
		}
		if len(variable.Items) > 0 {
			return nil, op.BadRequest("lock release operation doesn't take variable items")
		}
		return state.ReleaseLock{Name: variable.Key(), Guard: guard}, nil
	}
	return nil, op.BadRequest("unknown operation %q on a variable", action)
}

// seal validates a variable, and encrypts it with the active key.
func (s *Server) seal(ctx context.Context, variable *model.Variable) (*model.SealedVariable, error) {
	if err := variable.Validate(); err != nil {
		return nil, op.BadRequest("%v", err)
	}
	now, err := s.keys.Await(ctx, s.store, s.store.Read())
	if err != nil {
		return nil, err
	}
	key, err := s.keys.Active(now)
	if err != nil {
		return nil, err
	}
	return key.Seal(variable)
}

// variableReply shows a caller that may only write no items but those that it sent.
func (s *Server) variableReply(
	rights *acl.Rights, req *op.VariableApplyRequest, written state.VariableWritten, index uint64,
) (reply *op.VariableApplyReply, err error) {
	reply = &op.VariableApplyReply{WriteMeta: op.WriteMeta{Index: index}, Op: req.Op, Result: op.VariableOK}
	mayRead := rights.OnVariable(req.Var.Key(), op.CapRead)
	switch conflict := written.Conflict; {
	case conflict != nil:
		reply.Result, reply.Index = op.VariableConflict, conflict.ModifyIndex
		reply.Conflict = &model.Variable{}
		if conflict.Data != nil && mayRead {
			if reply.Conflict, err = s.keys.Open(s.store.Read(), conflict); err != nil {
				return nil, err
			}
		}
		reply.Conflict.VariableMetadata = shownTo(rights, conflict.VariableMetadata)
	case written.Stored == nil:
	case req.Op == op.VariableRelease, len(req.Var.Items) == 0 && !mayRead:
		reply.Output = &model.Variable{VariableMetadata: written.Stored.VariableMetadata}
	default:
		reply.Output, err = s.keys.Open(s.store.Read(), written.Stored)
	}
	return reply, err
}

func (s *Server) renewLock(ctx context.Context, req *op.LockRenewRequest) (*op.LockRenewReply, error) {
	if req.LockID == "" {
		return nil, errors.New("missing lock ID")
	}
	t, err := s.currentTerm()
	if err != nil {
		return nil, err
	}
	if err := s.consensus.Confirm(ctx, t.number); err != nil { // a renewal commits nothing
		return nil, err
	}
	variable, err := t.locks.Renew(ctx, model.VariableKey{Namespace: req.Namespace, Path: req.Path}, req.LockID)
	if err != nil {
		return nil, err
	}
	return &op.LockRenewReply{WriteMeta: op.WriteMeta{Index: variable.ModifyIndex}, VarMeta: variable}, nil
}
