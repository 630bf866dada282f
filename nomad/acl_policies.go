package nomad

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleACLPolicies() {
	handleRead(s, op.ListPolicies, listPolicies)
	handleRead(s, op.GetPolicy, getPolicy)
	handleRead(s, op.GetPolicies, getPolicies)
	handleRead(s, op.GetClaimPolicies, getClaimPolicies)
	op.Handle(&s.handlers, op.UpsertPolicies, s.upsertPolicies)
	op.Handle(&s.handlers, op.DeletePolicies, func(ctx context.Context, req *op.PolicyDeleteRequest) (*op.WriteMeta, error) {
		if len(req.Names) == 0 {
			return nil, op.BadRequest("must specify at least one policy")
		}
		return commit(ctx, s, state.DeleteACLPolicies{Names: req.Names})
	})

	handleRead(s, op.ListRoles, listRoles)
	handleRead(s, op.GetRole, func(ctx context.Context, now *state.Reader, req *op.RoleRequest) (*op.RoleReply, error) {
		role, _ := now.ACLRole(req.RoleID)
		return roleReply(ctx, now, role)
	})
	handleRead(s, op.GetRoleByName, func(ctx context.Context, now *state.Reader, req *op.RoleNameRequest) (*op.RoleReply, error) {
		role, ok := now.ACLRoleNamed(req.RoleName)
		if !ok {
			role = nil
		}
		return roleReply(ctx, now, role)
	})
	handleRead(s, op.GetRoles, getRoles)
	op.Handle(&s.handlers, op.UpsertRoles, s.upsertRoles)
	op.Handle(&s.handlers, op.DeleteRoles, func(ctx context.Context, req *op.RoleDeleteRequest) (*op.WriteMeta, error) {
		if len(req.ACLRoleIDs) == 0 {
			return nil, op.BadRequest("must specify at least one role")
		}
		return commit(ctx, s, state.DeleteACLRoles{IDs: req.ACLRoleIDs})
	})
}

// indexOfACLReads is never 0, so that a blocking query of an empty table waits.
func indexOfACLReads(now *state.Reader) uint64 { return max(now.IndexOfReads(), 1) }

// holdsPolicy reports whether the caller's token names a policy, or it is attached to the caller. Management holds them all.
func (p principal) holdsPolicy(now *state.Reader, name string) bool {
	if p.token != nil {
		return p.rights.Management() || slices.Contains(policyNames(now, p.token), name)
	}
	return slices.ContainsFunc(p.policies, func(policy *model.ACLPolicy) bool { return policy.Name == name })
}

func (p principal) holdsRole(id string) bool {
	return p.token != nil && (p.rights.Management() || slices.Contains(p.token.RoleIDs(), id))
}

func listPolicies(ctx context.Context, now *state.Reader, q *op.QueryOptions) (reply *op.PolicyListReply, err error) {
	caller := principalOf(ctx)
	held := now.ListACLPolicies(q).Where(func(policy *model.ACLPolicy) bool { return caller.holdsPolicy(now, policy.Name) })
	reply = &op.PolicyListReply{}
	reply.Policies, err = page(held, q, &reply.QueryMeta, (*model.ACLPolicy).Stub)
	reply.Index = indexOfACLReads(now)
	return reply, err
}

func getPolicy(ctx context.Context, now *state.Reader, req *op.PolicyRequest) (*op.PolicyReply, error) {
	found, err := getPolicies(ctx, now, &op.PolicySetRequest{Names: []string{req.Name}})
	if err != nil {
		return nil, err
	}
	reply := &op.PolicyReply{QueryMeta: found.QueryMeta}
	if policy, ok := found.Policies[req.Name]; ok {
		reply.Policy, reply.Index = new(*policy), policy.ModifyIndex
		reply.Policy.RulesJSON, err = acl.ParseStored(policy.Rules)
	}
	return reply, err
}

func getPolicies(ctx context.Context, now *state.Reader, req *op.PolicySetRequest) (*op.PolicySetReply, error) {
	reply := &op.PolicySetReply{Policies: map[string]*model.ACLPolicy{}}
	for _, name := range req.Names {
		if name != model.AnonymousPolicy && !principalOf(ctx).holdsPolicy(now, name) {
			return nil, op.ErrPermissionDenied
		}
		if policy, ok := now.ACLPolicy(name); ok {
			reply.Policies[name] = policy
		}
	}
	reply.Index = indexOfACLReads(now)
	return reply, nil
}

func getClaimPolicies(ctx context.Context, now *state.Reader, _ *op.QueryOptions) (*op.PolicySetReply, error) {
	reply := &op.PolicySetReply{Policies: map[string]*model.ACLPolicy{}}
	if task, ok := principalOf(ctx).runningTask(now.Unwatched()); ok {
		for policy := range now.WorkloadPolicies(task) {
			reply.Policies[policy.Name] = policy
		}
	}
	reply.Index = indexOfACLReads(now)
	return reply, nil
}

func (s *Server) upsertPolicies(ctx context.Context, req *op.PolicyUpsertRequest) (*op.WriteMeta, error) {
	if len(req.Policies) == 0 || slices.Contains(req.Policies, nil) {
		return nil, op.BadRequest("must specify at least one policy")
	}
	for i, policy := range req.Policies {
		problems := model.ProblemsOf(policy.Validate())
		if _, err := acl.Parse(policy.Rules); err != nil {
			problems = append(problems, "failed to parse "+err.Error())
		}
		if len(problems) > 0 {
			return nil, op.BadRequest("policy %d invalid: %v", i, problems)
		}
	}
	return commit(ctx, s, state.UpsertACLPolicies{Policies: req.Policies})
}

func listRoles(ctx context.Context, now *state.Reader, q *op.QueryOptions) (reply *op.RoleListReply, err error) {
	caller := principalOf(ctx)
	held := now.ListACLRoles(q).Where(func(role *model.ACLRole) bool { return caller.holdsRole(role.ID) })
	reply = &op.RoleListReply{}
	reply.ACLRoles, err = page(held, q, &reply.QueryMeta, itself)
	reply.Index = indexOfACLReads(now)
	return reply, err
}

// roleReply shows a role, which may be nil. Only management learns that there is none.
func roleReply(ctx context.Context, now *state.Reader, role *model.ACLRole) (*op.RoleReply, error) {
	found := cmp.Or(role, &model.ACLRole{})
	if !principalOf(ctx).holdsRole(found.ID) {
		return nil, op.ErrPermissionDenied
	}
	return &op.RoleReply{QueryMeta: op.QueryMeta{Index: cmp.Or(found.ModifyIndex, indexOfACLReads(now))}, ACLRole: role}, nil
}

func getRoles(ctx context.Context, now *state.Reader, req *op.RoleSetRequest) (*op.RoleSetReply, error) {
	reply := &op.RoleSetReply{ACLRoles: map[string]*model.ACLRole{}}
	for _, id := range req.ACLRoleIDs {
		if !principalOf(ctx).holdsRole(id) {
			return nil, op.ErrPermissionDenied
		}
		if role, ok := now.ACLRole(id); ok {
			reply.ACLRoles[id] = role
		}
	}
	reply.Index = indexOfACLReads(now)
	return reply, nil
}

func (s *Server) upsertRoles(ctx context.Context, req *op.RoleUpsertRequest) (*op.RoleUpsertReply, error) {
	if len(req.ACLRoles) == 0 || slices.Contains(req.ACLRoles, nil) {
		return nil, op.BadRequest("must specify at least one role")
	}
	for i, role := range req.ACLRoles {
		if err := role.Validate(); err != nil {
			return nil, op.BadRequest("role %d invalid: %v", i, err)
		}
	}
	roles, index, err := state.Commit(ctx, s.gate, state.UpsertACLRoles{Roles: req.ACLRoles})
	return &op.RoleUpsertReply{WriteMeta: op.WriteMeta{Index: index}, ACLRoles: roles}, err
}
