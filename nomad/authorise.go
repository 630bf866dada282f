package nomad

import (
	"context"
	"errors"
	"time"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// catchUpWait bounds a follower's wait for a token or a policy that the leader has.
const catchUpWait = 2 * time.Second

// Admit implements op.Guard.
func (s *Server) Admit(ctx context.Context, head *op.Envelope, rule op.Access) error {
	_, err := s.authoriseHere(ctx, rule, head)
	return err
}

// authorise applies an access rule, and returns a context that names the caller.
func (s *Server) authorise(ctx context.Context, now *state.Reader, rule op.Access, req op.Request) (context.Context, error) {
	if rule.OnlyWithACLs && !s.config.ACL.Enabled {
		return nil, op.ErrACLsOff
	}
	caller, err := s.authenticate(now, req.Head().AuthToken)
	if err != nil {
		return nil, err
	}
	if !s.admits(now, caller, rule, req) {
		return nil, op.ErrPermissionDenied
	}
	return withPrincipal(ctx, caller), nil
}

func (s *Server) admits(now *state.Reader, caller principal, rule op.Access, req op.Request) bool {
	switch {
	case rule.Scope == op.ScopeNodeItself:
		return caller.nodeID != ""
	case rule.Scope == op.ScopeAnyone, !s.config.ACL.Enabled, rule.OrNode && caller.nodeID != "":
		return true
	case rule.Scope == op.ScopeServerItself:
		return s.roster.Servers().Vouch(string(req.Head().AuthToken))
	case rule.Scope == op.ScopeSuccessor:
		return holdsMigrateToken(now, req)
	}
	return caller.rights != nil && caller.rights.Permit(rule, req, namespaceOf(now, req)) == nil
}

// namespaceOf returns the namespace in which a request acts. For an object that
// does not exist that is the envelope's, so a caller without rights is refused either way.
func namespaceOf(now *state.Reader, req op.Request) string {
	named, ok := req.(op.ByID)
	if !ok {
		return req.Head().Namespace
	}
	switch kind, id := named.Object(); kind {
	case op.AllocObject:
		if alloc, ok := now.Alloc(id); ok {
			return alloc.Namespace
		}
	case op.EvalObject:
		if eval, ok := now.Eval(id); ok {
			return eval.Namespace
		}
	case op.DeploymentObject:
		if deployment, ok := now.Deployment(id); ok {
			return deployment.Namespace
		}
	case op.ScalingPolicyObject:
		if policy, ok := now.ScalingPolicy(id); ok {
			return policy.JobKey().Namespace
		}
	}
	return req.Head().Namespace
}

func holdsMigrateToken(now *state.Reader, req op.Request) bool {
	alloc, ok := now.Alloc(req.(op.NodeBound).Target().AllocID)
	if !ok {
		return false
	}
	node, ok := now.Node(alloc.NodeID)
	return ok && node.IsMigrateToken(req.Head().AuthToken, alloc.ID)
}

// authoriseHere is authorise for what the leader does not answer. A follower
// that may only be behind on a new token or policy catches up before it refuses.
func (s *Server) authoriseHere(ctx context.Context, rule op.Access, req op.Request) (context.Context, error) {
	allowed, err := s.authorise(ctx, s.store.Read(), rule, req)
	leader := s.leader.get()
	if !errors.Is(err, op.ErrPermissionDenied) || !s.config.ACL.Enabled || rule.Scope == op.ScopeServerItself || leader.term != nil || leader.addr == "" {
		return allowed, err
	}
	waiting, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	ask := &op.QueryOptions{Envelope: op.Envelope{Region: s.config.Region, AuthToken: req.Head().AuthToken}}
	var known op.WhoAmIReply
	if s.toPeer(waiting, leader.addr, ask.Head(), func(ctx context.Context, c op.Caller) error { return c.Call(ctx, op.WhoAmI.Decl, ask, &known) }) != nil {
		return nil, err
	}
	for {
		if now := s.store.Watch(); now.ACLIndex() >= known.Index || now.Wait(waiting) != nil {
			return s.authorise(ctx, now.Unwatched(), rule, req)
		}
	}
}
