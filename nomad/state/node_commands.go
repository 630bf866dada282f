package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// RegisterNode stores what a client says of its machine. Of a known node the servers' own fields are kept.
type RegisterNode struct {
	Node *model.Node
	// SigningKeyID is that of the identity which the node is given, if any.
	SigningKeyID string
}

func (c RegisterNode) apply(tx *Txn) (NodeWritten, error) {
	node := c.Node
	old, known := tx.Node(node.ID)
	if owner, taken := tx.NodeBySecret(node.SecretID); known && old.SecretID != node.SecretID || taken && owner.ID != node.ID {
		return NodeWritten{}, fmt.Errorf("%w. Not registering node.", op.ErrNodeSecret)
	}
	if known {
		keepServerFields(node, old)
	} else {
		keepServerFields(node, &model.Node{
			Status:                cmp.Or(node.Status, model.NodeInitializing),
			StatusUpdatedAt:       statusTime(node.Status, tx.now),
			SchedulingEligibility: cmp.Or(node.SchedulingEligibility, model.Eligible),
		})
		tx.addEvents(node, tx.nodeEvent(model.SubsystemCluster, "Node registered"))
	}
	tx.ensureNodePool(node.NodePool, "")
	changed := !known || !deep.Equal(node, old)
	node.IdentitySigningKeyID = cmp.Or(c.SigningKeyID, node.IdentitySigningKeyID)
	tx.writeNode(old, node)
	written := NodeWritten{Registered: node}
	if changed && node.Status == model.NodeReady {
		written.EvalIDs = tx.evaluateNode(node).EvalIDs
	}
	return written, nil
}

// statusTime returns a node's StatusUpdatedAt. A node can be ready within the second in which its agent
// was started, and callers tell a fresh status by a later second than that, so it is rounded up.
// The time of going down is not, since a forced collection must find it in the past.
func statusTime(status model.NodeStatus, now time.Time) int64 {
	if status == model.NodeDown {
		return now.Unix()
	}
	return now.Add(time.Second - 1).Unix()
}

// Described returns the part of a node that its client owns.
func Described(node *model.Node) *model.Node {
	described := new(*node)
	keepServerFields(described, &model.Node{})
	return described
}

func keepServerFields(node, from *model.Node) {
	node.Status, node.StatusDescription, node.StatusUpdatedAt = from.Status, from.StatusDescription, from.StatusUpdatedAt
	node.SchedulingEligibility, node.DrainStrategy, node.LastDrain = from.SchedulingEligibility, from.DrainStrategy, from.LastDrain
	node.Events, node.IdentitySigningKeyID = from.Events, from.IdentitySigningKeyID
	node.LastMissedHeartbeatIndex, node.LastAllocUpdateIndex = from.LastMissedHeartbeatIndex, from.LastAllocUpdateIndex
	node.CreateIndex, node.ModifyIndex = from.CreateIndex, from.ModifyIndex
}

// StatusAfterHeartbeat returns the status that a heartbeat gives a node.
//
// A node that was disconnected is not ready until it has said what became of
// its allocations, since the scheduler must choose between them and their replacements.
// If it is back before any was marked unknown, there is no choice, and its client sees no cause to report.
func (r *Reader) StatusAfterHeartbeat(node *model.Node) model.NodeStatus {
	owesReport := node.Status == model.NodeInitializing && node.LastAllocUpdateIndex < node.LastMissedHeartbeatIndex
	unknown := func(a *model.Allocation) bool { return a.ClientStatus == model.ClientUnknown }
	if node.Status == model.NodeDisconnected || owesReport && r.hasAlloc(node.ID, unknown) {
		return model.NodeInitializing
	}
	return model.NodeReady
}

// hasAlloc reports whether one of a node's live allocations matches.
func (r *Reader) hasAlloc(nodeID string, matches func(*model.Allocation) bool) bool {
	for alloc := range r.NodeAllocs(nodeID) {
		if !alloc.Terminal() && matches(alloc) {
			return true
		}
	}
	return false
}

// ReviveNode records a heartbeat that changes a node's status. Other heartbeats are not stored.
type ReviveNode struct {
	NodeID string
}

func (c ReviveNode) apply(tx *Txn) (NodeWritten, error) {
	old, ok := tx.Node(c.NodeID)
	if !ok {
		return NodeWritten{}, op.ErrNodeNotFound
	}
	node := new(*old)
	if old.Status == model.NodeDown || old.Status == model.NodeDisconnected {
		tx.addEvents(node, tx.nodeEvent(model.SubsystemCluster, "Node reregistered by heartbeat"))
	}
	return tx.setNodeStatus(old, node, tx.StatusAfterHeartbeat(old)), nil
}

// noteReport makes a node ready that was only waiting to report its allocations.
func (tx *Txn) noteReport(old *model.Node) {
	if old.Status == model.NodeInitializing && old.LastAllocUpdateIndex < old.LastMissedHeartbeatIndex {
		node := new(*old)
		node.LastAllocUpdateIndex = tx.index
		tx.setNodeStatus(old, node, model.NodeReady)
	}
}

// setNodeStatus stores node, a copy of old, if status is a change.
func (tx *Txn) setNodeStatus(old, node *model.Node, status model.NodeStatus) NodeWritten {
	if status == old.Status {
		return NodeWritten{}
	}
	node.Status, node.StatusUpdatedAt = status, statusTime(status, tx.now)
	tx.writeNode(old, node)
	if status == model.NodeInitializing {
		return NodeWritten{}
	}
	return tx.evaluateNode(node)
}

// ExpireNodes records that nodes have missed their heartbeats. Each becomes down,
// or disconnected for as long as one of its allocations may outlast that.
type ExpireNodes struct {
	NodeIDs []string
}

func (c ExpireNodes) apply(tx *Txn) (Done, error) {
	for _, id := range c.NodeIDs {
		old, ok := tx.Node(id)
		if !ok || old.Status == model.NodeDown {
			continue
		}
		status := model.NodeDown
		if tx.hasAlloc(id, tx.outlastsDisconnect) {
			status = model.NodeDisconnected
		}
		node := new(*old)
		if old.Status != model.NodeDisconnected {
			node.LastMissedHeartbeatIndex = tx.index
			tx.addEvents(node, tx.nodeEvent(model.SubsystemCluster, "Node heartbeat missed"))
		}
		tx.setNodeStatus(old, node, status)
	}
	return Done{}, nil
}

// outlastsDisconnect reports whether an allocation has a lost_after that has not run out.
func (tx *Txn) outlastsDisconnect(alloc *model.Allocation) bool {
	group, ok := alloc.Group()
	if !ok || group.Disconnect == nil || group.Disconnect.LostAfter <= 0 {
		return false
	}
	if n := len(alloc.AllocStates); n > 0 && alloc.ClientStatus == model.ClientUnknown {
		return tx.now.Before(alloc.AllocStates[n-1].Time.Add(group.Disconnect.LostAfter))
	}
	return true
}

// EvaluateNode has the scheduler look again at the jobs that a node concerns.
type EvaluateNode struct {
	NodeID string
}

func (c EvaluateNode) apply(tx *Txn) (NodeWritten, error) {
	node, ok := tx.Node(c.NodeID)
	if !ok {
		return NodeWritten{}, op.ErrNodeNotFound
	}
	return tx.evaluateNode(node), nil
}

// AddNodeEvents appends to a node's history.
type AddNodeEvents struct {
	NodeID string
	Events []*model.NodeEvent
}

func (c AddNodeEvents) apply(tx *Txn) (Done, error) {
	old, ok := tx.Node(c.NodeID)
	if !ok {
		return Done{}, op.ErrNodeNotFound
	}
	node := new(*old)
	tx.addEvents(node, c.Events...)
	tx.writeNode(old, node)
	return Done{}, nil
}

// PurgeNode forgets a node. Its allocations are then lost.
type PurgeNode struct {
	NodeID string
}

func (c PurgeNode) apply(tx *Txn) (NodeWritten, error) {
	node, ok := tx.Node(c.NodeID)
	if !ok {
		return NodeWritten{}, op.ErrNodeNotFound
	}
	tx.writeNode(node, nil)
	return tx.evaluateNode(node), nil
}
