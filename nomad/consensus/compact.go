package consensus

import (
	"time"

	"github.com/hashicorp/raft"
)

const (
	// restPerSnapshot is how many times as long as a snapshot took passes before the next.
	// With a large state they would otherwise follow each other, and take a core for good.
	restPerSnapshot = 10
	// trimStep is how many entries one transaction deletes. No entry can be stored meanwhile.
	trimStep = 1024
)

// restAfterSnapshot sets the time until Raft next considers one.
func (n *Node) restAfterSnapshot(took, least time.Duration) error {
	<-n.started
	settings := n.ReloadableConfig()
	settings.SnapshotInterval = max(least, restPerSnapshot*took)
	return n.ReloadConfig(settings)
}

// steppedLog trims the start of a long log in steps, between which writes go on.
type steppedLog struct{ raft.LogStore }

func (l steppedLog) DeleteRange(from, to uint64) error {
	last, err := l.LastIndex()
	if err != nil {
		return err
	}
	// Any other deletion is of the log's end, and must be whole: a crash would leave a gap.
	for to < last && to-from >= trimStep {
		if err := l.LogStore.DeleteRange(from, from+trimStep-1); err != nil {
			return err
		}
		// A restored snapshot leaves a gap, which may be of any length.
		next, err := l.FirstIndex()
		if from = max(from+trimStep, next); err != nil || from > to {
			return err
		}
	}
	return l.LogStore.DeleteRange(from, to)
}
