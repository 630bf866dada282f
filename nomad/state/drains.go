package state

import (
	"errors"
	"iter"
	"maps"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/scheduler/drain"
)

var drainingNodes = newIndex(func(n *model.Node) key {
	if n.DrainStrategy == nil {
		return nil
	}
	return keyOf("draining")
})

// DrainingNodes yields the nodes that have a drain in progress.
func (r *Reader) DrainingNodes() iter.Seq[*model.Node] { return drainingNodes.scan(r, keyOf()) }

// SetEligibility opens or closes a node to new allocations.
type SetEligibility struct {
	NodeID      string
	Eligibility model.Eligibility
}

func (c SetEligibility) apply(tx *Txn) (NodeWritten, error) {
	old, ok := tx.Node(c.NodeID)
	switch {
	case !ok:
		return NodeWritten{}, op.ErrNodeNotFound
	case old.SchedulingEligibility == c.Eligibility:
		return NodeWritten{}, nil
	case old.DrainStrategy != nil:
		return NodeWritten{}, errors.New("can not set node's scheduling eligibility to eligible while it is draining")
	}
	node := new(*old)
	node.SchedulingEligibility = c.Eligibility
	tx.addEvents(node, tx.nodeEvent(model.SubsystemCluster, "Node marked as "+string(c.Eligibility)+" for scheduling"))
	return tx.writeEligibility(old, node), nil
}

// writeEligibility stores a node, and brings its system jobs back if it has become eligible.
func (tx *Txn) writeEligibility(old, node *model.Node) NodeWritten {
	tx.writeNode(old, node)
	if old.SchedulingEligibility != model.Eligible && node.SchedulingEligibility == model.Eligible {
		return tx.evaluateNode(node)
	}
	return NodeWritten{}
}

// SetDrain starts or changes a node's drain, or cancels it if Spec is nil.
//
// It takes no step itself. Programs follow a drain by waiting for the node to
// pass this entry's index, and would never hear of one that ended within it.
type SetDrain struct {
	NodeID       string
	Spec         *model.DrainSpec
	MarkEligible bool // with a cancellation
	Meta         map[string]string
	By           string
}

func (c SetDrain) apply(tx *Txn) (NodeWritten, error) {
	old, ok := tx.Node(c.NodeID)
	if !ok {
		return NodeWritten{}, op.ErrNodeNotFound
	}
	node := new(*old)
	switch {
	case c.Spec != nil:
		c.start(tx, node)
	case old.DrainStrategy != nil:
		node.DrainStrategy = nil
		tx.recordDrain(node, model.DrainCanceled, c.By, c.Meta)
		tx.addEvents(node, tx.nodeEvent(model.SubsystemDrain, "Node drain disabled"))
	}
	if c.Spec == nil && c.MarkEligible {
		node.SchedulingEligibility = model.Eligible
	}
	return tx.writeEligibility(old, node), nil
}

func (c SetDrain) start(tx *Txn, node *model.Node) {
	strategy := &model.DrainStrategy{DrainSpec: *c.Spec, StartedAt: tx.now}
	if c.Spec.Deadline > 0 {
		strategy.ForceDeadline = tx.now.Add(c.Spec.Deadline)
	}
	message := "Node drain strategy set"
	if node.DrainStrategy != nil {
		strategy.StartedAt, message = node.DrainStrategy.StartedAt, "Node drain strategy updated"
	} else {
		node.LastDrain = nil
	}
	node.DrainStrategy, node.SchedulingEligibility = strategy, model.Ineligible
	tx.recordDrain(node, model.DrainDraining, c.By, c.Meta)
	tx.addEvents(node, tx.nodeEvent(model.SubsystemDrain, message))
}

// recordDrain brings LastDrain up to date, in a node that is about to be stored. Empty arguments change nothing.
func (tx *Txn) recordDrain(node *model.Node, status model.DrainStatus, by string, meta map[string]string) {
	last := model.DrainMetadata{StartedAt: tx.now}
	if node.LastDrain != nil {
		last = *node.LastDrain
	}
	last.Status, last.UpdatedAt = status, tx.now
	if by != "" {
		last.AccessorID = by
	}
	if len(meta) > 0 {
		merged := map[string]string{}
		maps.Copy(merged, last.Meta)
		maps.Copy(merged, meta)
		last.Meta = merged
	}
	node.LastDrain = &last
}

// StepDrains takes the next step, if there is one, of every drain.
type StepDrains struct{}

func (StepDrains) apply(tx *Txn) (Done, error) {
	evaluated := map[model.NamespacedID]bool{}
	for node := range tx.DrainingNodes() {
		step := drain.Next(&tx.Reader, node, tx.now)
		for _, alloc := range step.Leave {
			tx.markAlloc(alloc, func(t *model.DesiredTransition) {
				t.Migrate = new(true)
				if alloc.Job.Type.RunsToCompletion() {
					t.MigrateDisablePlacement = new(true)
				}
			})
			// A purged job's last evaluation stops all its allocations.
			if job, ok := tx.Job(alloc.JobKey()); ok && !evaluated[job.Key()] {
				evaluated[job.Key()] = true
				tx.evaluateJob(job, model.TriggerNodeDrain, 0)
			}
		}
		if step.Complete {
			tx.completeDrain(node, step.Overdue)
		}
	}
	return Done{}, nil
}

func (tx *Txn) completeDrain(old *model.Node, overdue bool) {
	event := tx.nodeEvent(model.SubsystemDrain, "Node drain complete")
	if overdue {
		event.Details = map[string]string{"deadline_reached": "true"}
	}
	node := new(*old)
	node.DrainStrategy = nil
	tx.recordDrain(node, model.DrainComplete, "", nil)
	tx.addEvents(node, event)
	tx.writeNode(old, node)
}
