package consensus

import (
	"context"
	"io"
	"math"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/nomad/state"
)

// allWrites is the whole weight of Node.writes, of which an ordinary write takes 1.
const allWrites = math.MaxInt64

// Exclusive is the log while other writes wait. It is a state.Log.
type Exclusive struct {
	node *Node
	term uint64
}

// Exclusively calls do once every earlier write has been applied, and holds later ones back until it returns. Only the leader can.
func (n *Node) Exclusively(ctx context.Context, do func(Exclusive) error) error {
	if err := n.writes.Acquire(ctx, allWrites); err != nil {
		return context.Cause(ctx)
	}
	defer n.writes.Release(allWrites)
	term := n.CurrentTerm()
	if err := n.Settle(); err != nil {
		return err
	}
	return do(Exclusive{n, term})
}

// Append implements state.Log.
func (e Exclusive) Append(_ context.Context, entry []byte) (state.Outcome, error) {
	return e.node.append(entry)
}

// Install has every server take a saved state, just after index. Raft replaces this server's
// before it asks any other, so after an error they may differ.
func (e Exclusive) Install(saved io.Reader, size int64, index uint64) error {
	if e.node.CurrentTerm() != e.term { // another leader may have written since
		return raft.ErrLeadershipLost
	}
	meta := &raft.SnapshotMeta{Version: raft.SnapshotVersionMax, Index: index, Size: size}
	// A timeout would also count the time that the install itself takes, and call a slow one a failure.
	return e.node.await(waitFunc(func() error { return e.node.Restore(meta, saved, 0) }))
}

// waitFunc is a blocking call as a raft.Future.
type waitFunc func() error

func (wait waitFunc) Error() error { return wait() }
