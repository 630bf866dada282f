package state

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// defaultNodeIdentityTTL is the lifetime of a node's identity in a pool that sets none.
const defaultNodeIdentityTTL = 24 * time.Hour

var nodePoolTable = newTable("node_pools", func(p *model.NodePool) key { return keyOf(p.Name) })

// NodePool finds a pool by name.
func (r *Reader) NodePool(name string) (*model.NodePool, bool) {
	return nodePoolTable.get(r, keyOf(name))
}

func (tx *Txn) addBuiltInNodePools() {
	tx.ensureNodePool(model.NodePoolAll, "Node pool with all nodes in the cluster.")
	tx.ensureNodePool(model.NodePoolDefault, "Default node pool.")
}

func (tx *Txn) ensureNodePool(name, description string) {
	if _, exists := tx.NodePool(name); !exists {
		nodePoolTable.put(tx, &model.NodePool{
			Name: name, Description: description, NodeIdentityTTL: defaultNodeIdentityTTL,
			CreateIndex: tx.index, ModifyIndex: tx.index,
		})
	}
}
