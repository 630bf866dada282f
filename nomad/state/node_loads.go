package state

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// nodeLoad is what a node's allocations add up to. The writer of the allocation
// table keeps it, for as long as the node has any.
type nodeLoad struct {
	NodeID string
	Index  uint64 // of the last change that the node's client must see

	allocs int
	usage  fit.Usage
}

var nodeLoadTable = newTable("node_loads", func(l *nodeLoad) key { return keyOf(l.NodeID) })

func (r *Reader) nodeLoad(nodeID string) nodeLoad {
	if load, ok := nodeLoadTable.get(r, keyOf(nodeID)); ok {
		return *load
	}
	return nodeLoad{NodeID: nodeID, Index: builtInIndex}
}

// NodeUsage returns the room that a node's allocations take.
func (r *Reader) NodeUsage(nodeID string) fit.Usage { return r.nodeLoad(nodeID).usage }

// CountNodeAllocs returns how many allocations NodeAllocs yields.
func (r *Reader) CountNodeAllocs(nodeID string) int { return r.nodeLoad(nodeID).allocs }

// NodeAllocsIndex returns the index at which a node last gained or lost an
// allocation, or one's AllocModifyIndex rose. It is at least 1, and never falls while the node is known.
func (r *Reader) NodeAllocsIndex(nodeID string) uint64 { return r.nodeLoad(nodeID).Index }

// loadNode follows a write of the allocation table.
func (tx *Txn) loadNode(c Change[model.Allocation]) {
	stays := c.Old != nil && c.New != nil
	directed := !stays || c.Old.AllocModifyIndex != c.New.AllocModifyIndex
	if !directed && fit.Holds(c.Old) == fit.Holds(c.New) {
		return
	}
	load := tx.nodeLoad(c.Latest().NodeID)
	if directed {
		load.Index = tx.index
	}
	load.remove(c.Old)
	load.add(c.New)
	nodeLoadTable.put(tx, &load)
	if c.New == nil {
		tx.dropUnusedLoad(load.NodeID)
	}
}

// restoreLoad counts an allocation from a snapshot, which holds only a load's Index.
func (tx *Txn) restoreLoad(alloc *model.Allocation) {
	load := tx.nodeLoad(alloc.NodeID)
	load.add(alloc)
	nodeLoadTable.put(tx, &load)
}

// dropUnusedLoad forgets a node once it and all its allocations are gone.
func (tx *Txn) dropUnusedLoad(nodeID string) {
	_, known := tx.Node(nodeID)
	if load, ok := nodeLoadTable.get(&tx.Reader, keyOf(nodeID)); ok && !known && load.allocs == 0 {
		nodeLoadTable.remove(tx, load)
	}
}

func (l *nodeLoad) add(alloc *model.Allocation) {
	if alloc == nil {
		return
	}
	if l.allocs++; fit.Holds(alloc) {
		l.usage = l.usage.With(alloc)
	}
}

func (l *nodeLoad) remove(alloc *model.Allocation) {
	if alloc == nil {
		return
	}
	if l.allocs--; fit.Holds(alloc) {
		l.usage = l.usage.Without(alloc)
	}
}
