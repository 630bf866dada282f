package state

import (
	"errors"
	"iter"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	policiesByWorkload = newIndex(func(p *model.ACLPolicy) key {
		if p.JobACL == nil || p.JobACL.Namespace == "" {
			return nil
		}
		return keyOf(p.JobACL.Namespace, p.JobACL.JobID)
	})
	aclPolicyTable = newTable("acl_policies", func(p *model.ACLPolicy) key { return keyOf(p.Name) }, policiesByWorkload)

	rolesByName  = newIndex(func(r *model.ACLRole) key { return keyOf(r.Name) })
	aclRoleTable = newTable("acl_roles", func(r *model.ACLRole) key { return keyOf(r.ID) }, rolesByName)
)

// ACLPolicy finds a policy by name.
func (r *Reader) ACLPolicy(name string) (*model.ACLPolicy, bool) {
	return aclPolicyTable.get(r, keyOf(name))
}

// ListACLPolicies lists policies by name.
func (r *Reader) ListACLPolicies(q *op.QueryOptions) Listing[model.ACLPolicy] {
	return listByName(r, aclPolicyTable, q, func(p *model.ACLPolicy) string { return p.Name })
}

// WorkloadPolicies yields the policies that are attached to a task, or to its group, job or namespace.
func (r *Reader) WorkloadPolicies(task model.JobACL) iter.Seq[*model.ACLPolicy] {
	return func(yield func(*model.ACLPolicy) bool) {
		for _, job := range []string{"", task.JobID} {
			for policy := range policiesByWorkload.scan(r, keyOf(task.Namespace, job)) {
				if policy.JobACL.Covers(task) && !yield(policy) {
					return
				}
			}
		}
	}
}

// ACLRole finds a role by ID.
func (r *Reader) ACLRole(id string) (*model.ACLRole, bool) { return aclRoleTable.get(r, keyOf(id)) }

// ACLRoleNamed finds a role by name.
func (r *Reader) ACLRoleNamed(name string) (*model.ACLRole, bool) {
	role, ok := rolesByName.get(r, keyOf(name))
	return role, ok && role.Name == name
}

// ListACLRoles lists roles by ID.
func (r *Reader) ListACLRoles(q *op.QueryOptions) Listing[model.ACLRole] {
	return listByName(r, aclRoleTable, q, func(role *model.ACLRole) string { return role.ID })
}

func (tx *Txn) writeACLPolicy(c Change[model.ACLPolicy]) {
	aclPolicyTable.write(tx, c)
	tx.changes.ACLPolicies = append(tx.changes.ACLPolicies, c)
}

func (tx *Txn) writeACLRole(c Change[model.ACLRole]) {
	aclRoleTable.write(tx, c)
	tx.changes.ACLRoles = append(tx.changes.ACLRoles, c)
}

// UpsertACLPolicies stores valid policies.
type UpsertACLPolicies struct {
	Policies []*model.ACLPolicy
}

func (c UpsertACLPolicies) apply(tx *Txn) (Done, error) {
	for _, policy := range c.Policies {
		policy.RulesJSON, policy.Hash, policy.CreateIndex, policy.ModifyIndex = nil, policy.Digest(), tx.index, tx.index
		old, exists := tx.ACLPolicy(policy.Name)
		if exists {
			policy.CreateIndex = old.CreateIndex
		}
		tx.writeACLPolicy(Change[model.ACLPolicy]{Old: old, New: policy})
	}
	return Done{}, nil
}

// DeleteACLPolicies deletes those that exist. Tokens and roles go on naming them.
type DeleteACLPolicies struct {
	Names []string
}

func (c DeleteACLPolicies) apply(tx *Txn) (Done, error) {
	for _, name := range c.Names {
		if old, ok := tx.ACLPolicy(name); ok {
			tx.writeACLPolicy(Change[model.ACLPolicy]{Old: old})
		}
	}
	return Done{}, nil
}

// UpsertACLRoles stores valid roles, and returns them. One without an ID is new.
type UpsertACLRoles struct {
	Roles []*model.ACLRole
}

func (c UpsertACLRoles) apply(tx *Txn) ([]*model.ACLRole, error) {
	for _, role := range c.Roles {
		old, exists := tx.ACLRole(role.ID)
		switch {
		case exists:
			role.CreateIndex = old.CreateIndex
		case role.ID != "":
			return nil, op.BadRequest("cannot find role %s", role.ID)
		default:
			role.ID, role.CreateIndex = tx.newID(), tx.index
		}
		if other, taken := tx.ACLRoleNamed(role.Name); taken && other.ID != role.ID {
			return nil, op.BadRequest("role with name %s already exists", role.Name)
		}
		links, seen := role.Policies, map[string]bool{}
		role.Policies = nil
		for _, link := range links {
			if _, ok := tx.ACLPolicy(link.Name); !ok {
				return nil, op.BadRequest("cannot find policy %s", link.Name)
			} else if !seen[link.Name] {
				seen[link.Name], role.Policies = true, append(role.Policies, link)
			}
		}
		role.Hash, role.ModifyIndex = role.Digest(), tx.index
		tx.writeACLRole(Change[model.ACLRole]{Old: old, New: role})
	}
	return c.Roles, nil
}

// DeleteACLRoles deletes roles, or none if one is unknown.
type DeleteACLRoles struct {
	IDs []string
}

func (c DeleteACLRoles) apply(tx *Txn) (Done, error) {
	for _, id := range c.IDs {
		old, ok := tx.ACLRole(id)
		if !ok {
			return Done{}, errors.New("ACL role not found")
		}
		tx.writeACLRole(Change[model.ACLRole]{Old: old})
	}
	return Done{}, nil
}
