package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// defaultNodeIdentityTTL is the lifetime of a node's identity in a pool that sets none.
const defaultNodeIdentityTTL = 24 * time.Hour

var nodePoolTable = newTable("node_pools", func(p *model.NodePool) key { return keyOf(p.Name) })

// NodePool finds a pool by name.
func (r *Reader) NodePool(name string) (*model.NodePool, bool) {
	return nodePoolTable.get(r, keyOf(name))
}

// ListNodePools lists pools by name.
func (r *Reader) ListNodePools(q *op.QueryOptions) Listing[model.NodePool] {
	return listByName(r, nodePoolTable, q, func(p *model.NodePool) string { return p.Name })
}

func (tx *Txn) addBuiltInNodePools() {
	tx.ensureNodePool(model.NodePoolAll, "Node pool with all nodes in the cluster.")
	tx.ensureNodePool(model.NodePoolDefault, "Default node pool.")
}

func (tx *Txn) ensureNodePool(name, description string) {
	if _, exists := tx.NodePool(name); !exists {
		tx.putNodePool(&model.NodePool{Name: name, Description: description})
	}
}

func (tx *Txn) putNodePool(pool *model.NodePool) {
	pool.NodeIdentityTTL = cmp.Or(pool.NodeIdentityTTL, defaultNodeIdentityTTL)
	pool.CreateIndex, pool.ModifyIndex = tx.index, tx.index
	if !pool.BuiltIn() {
		pool.Hash = pool.Digest()
	}
	old, ok := tx.NodePool(pool.Name)
	if ok {
		pool.CreateIndex = old.CreateIndex
	}
	tx.writeNodePool(Change[model.NodePool]{Old: old, New: pool})
	tx.changes.Settings = true
}

func (tx *Txn) writeNodePool(change Change[model.NodePool]) {
	nodePoolTable.write(tx, change)
	tx.changes.NodePools = append(tx.changes.NodePools, change)
}

// UpsertNodePools stores valid pools, none of them built in.
type UpsertNodePools struct {
	Pools []*model.NodePool
}

func (c UpsertNodePools) apply(tx *Txn) (Done, error) {
	for _, pool := range c.Pools {
		tx.putNodePool(pool)
	}
	return Done{}, nil
}

// DeleteNodePools deletes pools, or none if one is in use.
type DeleteNodePools struct {
	Names []string
}

func (c DeleteNodePools) apply(tx *Txn) (Done, error) {
	for _, name := range c.Names {
		pool, ok := tx.NodePool(name)
		if !ok {
			return Done{}, fmt.Errorf("node pool %s not found", name)
		}
		if err := tx.checkPoolUnused(pool); err != nil {
			return Done{}, err
		}
		tx.writeNodePool(Change[model.NodePool]{Old: pool})
	}
	return Done{}, nil
}

func (r *Reader) checkPoolUnused(pool *model.NodePool) error {
	if pool.BuiltIn() {
		return fmt.Errorf("deleting node pool %q is not allowed", pool.Name)
	}
	if node, found := first(where(r.Nodes(), func(n *model.Node) bool { return n.NodePool == pool.Name })); found {
		return fmt.Errorf("node pool %q has nodes, such as %s", pool.Name, node.ID)
	}
	if job, found := first(where(r.Jobs(), func(j *model.Job) bool { return j.NodePool == pool.Name && notDead(j) })); found {
		return fmt.Errorf("node pool %q has non-terminal jobs, such as %q in namespace %q", pool.Name, job.ID, job.Namespace)
	}
	return nil
}
