// Package place chooses nodes for allocations: it filters them by what a group
// requires, assigns ports and cores, scores what fits, and evicts if it must.
package place

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// maxScopes bounds how many scopes a fleet remembers.
const maxScopes = 256

// Fleet indexes the nodes that take new allocations. It is safe for concurrent
// passes, and good until a node changes.
type Fleet struct {
	hosts []*host

	mu     sync.Mutex // guards scopes
	scopes map[string]*scope
}

// host is a node that takes new allocations.
type host struct {
	*model.Node
	capacity fit.Capacity
}

// scope is the part of a fleet that is in a job's node pool and datacenters.
type scope struct {
	hosts        []*host
	byID         map[string]int // positions in hosts
	byDatacenter map[string]int
}

// NewFleet indexes nodes.
func NewFleet(nodes iter.Seq[*model.Node]) *Fleet {
	f := &Fleet{scopes: map[string]*scope{}}
	for node := range nodes {
		if node.Schedulable() && node.NodeResources != nil {
			f.hosts = append(f.hosts, &host{node, fit.CapacityOf(node)})
		}
	}
	return f
}

// scopeOf returns a job's scope. Only the first job to ask for it scans the fleet.
func (f *Fleet) scopeOf(job *model.Job) *scope {
	key := job.NodePool + "\x00" + strings.Join(job.Datacenters, "\x00")
	f.mu.Lock()
	defer f.mu.Unlock()
	if s, ok := f.scopes[key]; ok {
		return s
	}
	s := &scope{byID: map[string]int{}, byDatacenter: map[string]int{}}
	for _, h := range f.hosts {
		if inScope(job, h.Node) {
			s.hosts = append(s.hosts, h)
			s.byID[h.ID] = len(s.hosts) - 1
			s.byDatacenter[h.Datacenter]++
		}
	}
	if len(f.scopes) >= maxScopes {
		clear(f.scopes)
	}
	f.scopes[key] = s
	return s
}

// inScope reports whether a node is in a job's node pool and in one of its datacenters.
func inScope(job *model.Job, node *model.Node) bool {
	return InPool(job, node) && InDatacenter(job, node)
}

// InPool reports whether a node is in a job's node pool.
func InPool(job *model.Job, node *model.Node) bool {
	return job.NodePool == model.NodePoolAll || job.NodePool == node.NodePool
}

// InDatacenter reports whether a node is in one of a job's datacenters.
func InDatacenter(job *model.Job, node *model.Node) bool {
	return slices.ContainsFunc(job.Datacenters, func(pattern string) bool { return matchGlob(pattern, node.Datacenter) })
}

// matchGlob matches text against a pattern in which only * is special.
func matchGlob(pattern, text string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, head)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
	}
	return false
}
