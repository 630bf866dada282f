package acl

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Granted names, in order, what the rights allow: the capabilities in the variable's namespace by their own
// names, and as "variables:write" or "node:read" those on that variable and on the cluster.
func (r *Rights) Granted(on model.VariableKey) []string {
	granted := []string{}
	for _, block := range []struct {
		prefix string
		scope  op.Scope
		words  []string
	}{
		{"", op.ScopeNamespace, namespaceWords.capabilities()},
		{"variables:", op.ScopeVariables, pathWords.capabilities()},
		{"node:", op.ScopeNode, []string{read, write}},
		{"agent:", op.ScopeAgent, []string{read, write}},
		{"operator:", op.ScopeOperator, []string{read, write}},
	} {
		for _, word := range block.words {
			if r.Allow(op.Demand{Scope: block.scope, Needs: op.Capability(word), Namespace: on.Namespace, Name: on.Path}) {
				granted = append(granted, block.prefix+word)
			}
		}
	}
	slices.Sort(granted)
	return granted
}
