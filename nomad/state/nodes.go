package state

import (
	"iter"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	nodeTable     = newTable("nodes", func(n *model.Node) key { return keyOf(n.ID) }, drainingNodes, nodesBySecret)
	nodesBySecret = newIndex(func(n *model.Node) key { return keyOf(string(n.SecretID)) })
)

// Node finds a node by ID. It has its secret.
func (r *Reader) Node(id string) (*model.Node, bool) { return nodeTable.get(r, keyOf(id)) }

// NodeBySecret finds the node that a secret belongs to.
func (r *Reader) NodeBySecret(secret model.Credential) (*model.Node, bool) {
	node, ok := nodesBySecret.get(r, keyOf(string(secret)))
	return node, ok && node.SecretID == secret
}

// Nodes yields every node.
func (r *Reader) Nodes() iter.Seq[*model.Node] { return nodeTable.scan(r, keyOf()) }

// NodesIndex returns the index of the last change to any node.
func (r *Reader) NodesIndex() uint64 { return r.watermark().Tables[nodeTable.table] }

// ListNodes lists nodes by ID.
func (r *Reader) ListNodes(q *op.QueryOptions) Listing[model.Node] {
	return listByName(r, nodeTable, q, func(n *model.Node) string { return n.ID })
}

// writeNode is the only writer of the node table. Either row may be nil.
func (tx *Txn) writeNode(old, node *model.Node) {
	change := Change[model.Node]{Old: old, New: node}
	if node != nil {
		node.ModifyIndex = tx.index
		if old == nil {
			node.CreateIndex = tx.index
		}
	}
	nodeTable.write(tx, change)
	tx.dropNodeServices(change)
	tx.settleHostVolumes(change)
	if node == nil {
		tx.dropUnusedLoad(old.ID)
	}
	tx.changes.Nodes = append(tx.changes.Nodes, change)
}

// addEvents appends to the history of a node that is about to be stored.
func (tx *Txn) addEvents(node *model.Node, events ...*model.NodeEvent) {
	for _, event := range events {
		event.CreateIndex = tx.index
	}
	all := slices.Concat(node.Events, events)
	node.Events = all[max(0, len(all)-model.MaxNodeEvents):]
}

func (tx *Txn) nodeEvent(subsystem, message string) *model.NodeEvent {
	return &model.NodeEvent{Subsystem: subsystem, Message: message, Timestamp: tx.now}
}

// NodeWritten is the result of a command on a node.
type NodeWritten struct {
	EvalIDs []string
	// Registered is the node as a registration stored it.
	Registered *model.Node
}

// evaluateNode evaluates each job that a change of the node concerns: those with
// a live allocation on it, and the system jobs that may belong on it.
func (tx *Txn) evaluateNode(node *model.Node) NodeWritten {
	var written NodeWritten
	seen := map[model.NamespacedID]bool{}
	evaluate := func(job *model.Job) {
		if !seen[job.Key()] {
			seen[job.Key()] = true
			eval := tx.newEval(job, model.TriggerNodeUpdate)
			eval.NodeID, eval.NodeModifyIndex = node.ID, tx.index
			tx.putEval(eval)
			written.EvalIDs = append(written.EvalIDs, eval.ID)
		}
	}
	for alloc := range tx.NodeAllocs(node.ID) {
		// The replacement of a sysbatch allocation that a user has asked for waits for this very node.
		asked := alloc.AwaitsReplacement() && alloc.DesiredTransition.ShouldForceReschedule()
		if alloc.ClientStatus.Terminal() && !asked {
			continue
		}
		job, ok := tx.Job(alloc.JobKey())
		if !ok {
			job = alloc.Job
		}
		evaluate(job)
	}
	for job := range perNodeJobs.scan(&tx.Reader, keyOf()) {
		if job.NodePool == node.NodePool || job.NodePool == model.NodePoolAll {
			evaluate(job)
		}
	}
	return written
}
