package state

import (
	"slices"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// scalingPolicyTable holds the policies of each job's current version, so that
// an autoscaler can watch one by its ID and sleep through the job's other changes.
var scalingPolicyTable = newTable("scaling_policies", func(p *model.ScalingPolicy) key { return keyOf(p.ID) })

// ScalingPolicy finds a policy by ID.
func (r *Reader) ScalingPolicy(id string) (*model.ScalingPolicy, bool) {
	return scalingPolicyTable.get(r, keyOf(id))
}

// ListScalingPolicies lists policies by ID.
func (r *Reader) ListScalingPolicies(q *op.QueryOptions) Listing[model.ScalingPolicy] {
	list := listByName(r, scalingPolicyTable, q, func(p *model.ScalingPolicy) string { return p.ID })
	list.Rows = where(list.Rows, func(p *model.ScalingPolicy) bool { return inNamespace(q, p.JobKey().Namespace) })
	return list
}

// policyOf returns the scaling policy of a group, or nil. The job may be nil.
func policyOf(job *model.Job, group string) *model.ScalingPolicy {
	if job == nil {
		return nil
	}
	if g, ok := job.Group(group); ok {
		return g.Scaling
	}
	return nil
}

// editPolicies has edit change a copy of each policy, since a new version may share its groups with a stored one.
func editPolicies(job *model.Job, edit func(group string, policy *model.ScalingPolicy)) {
	job.TaskGroups = slices.Clone(job.TaskGroups)
	for i, group := range job.TaskGroups {
		if group.Scaling != nil {
			own := *group
			own.Scaling = new(*group.Scaling)
			edit(own.Name, own.Scaling)
			job.TaskGroups[i] = &own
		}
	}
}

// identifyPolicies gives the policies of a new version their IDs and indexes.
// A policy keeps its ID for as long as its group has one. Old may be nil.
func (tx *Txn) identifyPolicies(old, job *model.Job) {
	editPolicies(job, func(group string, policy *model.ScalingPolicy) {
		was := policyOf(old, group)
		if was == nil {
			policy.ID, policy.CreateIndex, policy.ModifyIndex = tx.newID(), tx.index, tx.index
			return
		}
		policy.ID, policy.CreateIndex, policy.ModifyIndex = was.ID, was.CreateIndex, was.ModifyIndex
		if !deep.Equal(policy, was) {
			policy.ModifyIndex = tx.index
		}
	})
}

// followPolicies follows a write of the job table, and is the only writer of the policy table.
func (tx *Txn) followPolicies(c Change[model.Job]) {
	if c.Old != nil {
		for _, group := range c.Old.TaskGroups {
			if group.Scaling != nil && policyOf(c.New, group.Name) == nil {
				scalingPolicyTable.remove(tx, group.Scaling)
			}
		}
	}
	if c.New != nil {
		for _, group := range c.New.TaskGroups {
			was := policyOf(c.Old, group.Name)
			if group.Scaling != nil && (was == nil || was.ModifyIndex != group.Scaling.ModifyIndex) {
				scalingPolicyTable.put(tx, group.Scaling)
			}
		}
	}
}
