package nomad

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

// migrateToken returns the token with which an allocation's client fetches its predecessor's data from another node, if it needs one.
func migrateToken(now *state.Reader, alloc *model.Allocation) (model.Credential, bool) {
	if alloc.PreviousAllocation == "" || alloc.Terminal() || !alloc.MigratesDisk() {
		return "", false
	}
	previous, ok := now.Alloc(alloc.PreviousAllocation)
	if !ok || previous.NodeID == alloc.NodeID {
		return "", false
	}
	node, ok := now.Node(previous.NodeID)
	if !ok {
		return "", false
	}
	token, err := node.MigrateToken(previous.ID)
	return token, err == nil
}
