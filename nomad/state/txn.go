package state

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

// Txn is the transaction of one command. It reads its own writes.
type Txn struct {
	Reader
	index uint64
	now   time.Time // when the leader made the entry

	idSeed  string
	idsMade int

	tablesWritten map[string]struct{}
	unsettled     []model.NamespacedID // jobs whose status may have changed
	stirred       []string             // deployments that may have a step to take
	changes       Changes

	// These were stored by this transaction, so no reader has them, and the next allocation is counted in place.
	ownSummary *summary
	ownGroup   *model.DeploymentState
}

// Changes is what one transaction did to the tables that leader duties and the event stream follow.
type Changes struct {
	Command     any // the Command that was applied, whatever its result
	After       *Reader
	Jobs        []Change[model.Job]
	Evals       []Change[model.Evaluation]
	Allocs      []Change[model.Allocation]
	Nodes       []Change[model.Node]
	Deployments []Change[model.Deployment]
	Schedules   []Change[Schedule]
	Variables   []Change[model.SealedVariable]
	Services    []Change[model.ServiceRegistration]
	HostVolumes []Change[model.HostVolume]
	NodePools   []Change[model.NodePool]
	ACLPolicies []Change[model.ACLPolicy]
	ACLRoles    []Change[model.ACLRole]
	ACLTokens   []Change[model.ACLToken]

	AuthMethods  []Change[model.ACLAuthMethod]
	BindingRules []Change[model.ACLBindingRule]

	// Settings is set if the scheduler's configuration or a node pool changed.
	Settings bool
	// Volumes is set if a host volume changed, or a claim on one was deleted.
	Volumes bool
}

// Change is one write of one row. Old is nil for a new row, and New for a deleted one.
type Change[T any] struct{ Old, New *T }

// Latest returns the row as it was last stored.
func (c Change[T]) Latest() *T {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

func (s *Store) begin(index uint64, header entryHeader) *Txn {
	return &Txn{
		Reader: Reader{view: s.current.Load().db.Begin()},
		index:  index, now: time.Unix(0, header.Time).UTC(), idSeed: header.Seed,
		tablesWritten: map[string]struct{}{},
	}
}

// newID returns an ID that every server derives alike, provided that commands
// ask in a fixed order: never from within a range over a map.
func (tx *Txn) newID() string {
	tx.idsMade++
	return uuid.Derive(tx.idSeed, tx.idsMade)
}

func (tx *Txn) commit() {
	tx.settleDeployments()
	tx.settleJobs()
	if len(tx.tablesWritten) > 0 {
		tx.advance()
	}
	tx.view.Commit()
}
