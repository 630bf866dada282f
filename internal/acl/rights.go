package acl

import (
	"slices"
	"strings"

	"github.com/ryanuber/go-glob"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Rights is what a caller may do. It never changes. The zero value allows nothing.
type Rights struct {
	unlimited bool
	workload  *model.JobACL

	namespaces, variables, pools, volumes ruleSet
	agent, node, operator, plugin         grants
}

var (
	// Unlimited is the rights of a management token, and of everyone while ACLs are off.
	Unlimited = &Rights{unlimited: true}
	// None is the rights of a caller that no policy is for.
	None = &Rights{}
)

// OfWorkload adds what every task has, whatever its policies say: it finds services, and reads its own variables.
func (r *Rights) OfWorkload(task model.JobACL) *Rights {
	rights := *r
	rights.workload = &task
	return &rights
}

// Management reports whether nothing limits the caller.
func (r *Rights) Management() bool { return r.unlimited }

// Permit returns op.ErrPermissionDenied unless the rights meet a rule, for a request that acts in that namespace.
// The scopes that stand for a kind of caller are not a matter of rights, and are refused.
func (r *Rights) Permit(access op.Access, req op.Request, namespace string) error {
	if access.Filtered && access.Scope == op.ScopeNamespace && namespace == op.AllNamespaces && r.InSomeNamespace(access.Needs) {
		return nil
	}
	return r.Require(access.Demands(req, namespace)...)
}

// Require returns op.ErrPermissionDenied unless the rights meet all the demands.
func (r *Rights) Require(demands ...op.Demand) error {
	for _, demand := range demands {
		if !r.Allow(demand) {
			return op.ErrPermissionDenied
		}
	}
	return nil
}

// Allow reports whether the rights meet one demand.
func (r *Rights) Allow(d op.Demand) bool {
	switch d.Scope {
	case op.ScopeAnyone, op.ScopeKnown:
		return true
	case op.ScopeNamespace:
		return r.InNamespace(d.Namespace, d.Needs)
	case op.ScopeVariables:
		return r.OnVariable(model.VariableKey{Namespace: d.Namespace, Path: d.Name}, d.Needs)
	case op.ScopeNodePool:
		return r.InNodePool(d.Name, d.Needs)
	case op.ScopeHostVolume:
		return r.unlimited || r.volumes.match(d.Name, "").allow(d.Needs)
	case op.ScopeAgent:
		return r.unlimited || r.agent.allow(d.Needs)
	case op.ScopeNode:
		return r.unlimited || r.node.allow(d.Needs)
	case op.ScopeOperator:
		return r.unlimited || r.operator.allow(d.Needs)
	case op.ScopePlugin:
		return r.unlimited || r.plugin.allow(d.Needs)
	case op.ScopeManagement:
		return r.unlimited
	case op.ScopeNodeItself, op.ScopeServerItself, op.ScopeSuccessor:
	}
	return false
}

// InNamespace reports whether the caller has a capability in a namespace. With op.AllNamespaces, that is in every one there could be.
func (r *Rights) InNamespace(namespace string, needs op.Capability) bool {
	if r.unlimited || r.workload != nil && needs == op.CapReadServices {
		return true
	}
	if namespace == op.AllNamespaces && slices.ContainsFunc(r.namespaces, func(n rule) bool { return !n.grants.allow(needs) }) {
		return false
	}
	return r.namespaces.match(namespace, "").allow(needs)
}

// InSomeNamespace reports whether any rule grants a capability.
func (r *Rights) InSomeNamespace(needs op.Capability) bool {
	return r.InNamespace(op.AllNamespaces, needs) || slices.ContainsFunc(r.namespaces, func(n rule) bool { return n.grants.allow(needs) })
}

// InNodePool reports whether the caller has a capability on a node pool.
func (r *Rights) InNodePool(name string, needs op.Capability) bool {
	return r.unlimited || r.pools.match(name, "").allow(needs)
}

// InSomeNodePool reports whether any rule grants a capability on a node pool.
func (r *Rights) InSomeNodePool(needs op.Capability) bool {
	return r.unlimited || slices.ContainsFunc(r.pools, func(p rule) bool { return p.grants.allow(needs) })
}

// OnVariable reports whether the caller has a capability on a variable.
func (r *Rights) OnVariable(key model.VariableKey, needs op.Capability) bool {
	return r.unlimited || r.variables.match(key.Namespace, key.Path).allow(needs) ||
		(needs == op.CapRead || needs == op.CapList) && r.workload != nil && ownVariable(r.workload, key)
}

// OnSomeVariable reports whether the caller could have a capability on any variable.
func (r *Rights) OnSomeVariable(needs op.Capability) bool {
	return r.unlimited || r.workload != nil && (needs == op.CapRead || needs == op.CapList) ||
		slices.ContainsFunc(r.variables, func(v rule) bool { return v.grants.allow(needs) })
}

// ownVariable reports whether a variable is for all jobs, or for the task's job, its group or itself.
func ownVariable(task *model.JobACL, key model.VariableKey) bool {
	parts := []string{"nomad/jobs", task.JobID, task.Group, task.Task}
	for i := range parts {
		if key.Path == strings.Join(parts[:i+1], "/") {
			return key.Namespace == task.Namespace
		}
	}
	return false
}

func (s ruleSet) match(name, path string) grants {
	if strings.ContainsRune(name, 0) { // the state's keys end a name there, so it could pass for another
		return nil
	}
	matches := func(pattern, text string) bool {
		return pattern == text || strings.Contains(pattern, "*") && glob.Glob(pattern, text)
	}
	for _, r := range s {
		if matches(r.label, name) && matches(r.path, path) {
			return r.grants
		}
	}
	return nil
}
