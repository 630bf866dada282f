package place

import (
	"fmt"
	"iter"

	"github.com/drover-sched/drover/internal/model"
)

// VolumeHost chooses the node for a new dynamic volume: of those that qualify, the one with the fewest volumes.
// namesOn lists the volumes that the servers know to be on a node, which may not have reported them yet.
func VolumeHost(volume *model.HostVolume, nodes iter.Seq[*model.Node], namesOn func(nodeID string) map[string]bool) (*model.Node, error) {
	filters := constraintFilters(volume.Constraints)
	var best *model.Node
	var fewest, taken, infeasible int
	for node := range nodes {
		if pool := volume.NodePool; pool != "" && pool != model.NodePoolAll && pool != node.NodePool {
			continue
		}
		switch names := namesOn(node.ID); {
		case names[volume.Name] || node.HostVolumes[volume.Name] != nil:
			taken++
		case !node.Schedulable() || node.Attributes[model.VolumePluginAttribute(volume.PluginID)] == "" || firstFailed(filters, node) >= 0:
			infeasible++
		case best == nil || len(names) < fewest:
			best, fewest = node, len(names)
		}
	}
	if best == nil {
		return nil, fmt.Errorf("no node meets constraints: %d nodes had existing volume, %d nodes were infeasible or lack the plugin %q",
			taken, infeasible, volume.PluginID)
	}
	return best, nil
}
