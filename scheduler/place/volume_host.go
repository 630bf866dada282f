package place

import (
	"fmt"
	"iter"
	"math"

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
		names, offered := namesOn(node.ID), node.HostVolumes[volume.Name]
		load := len(names)
		if offered != nil { // a last resort: the node may have deleted it and not yet said so, or may still have it
			load = math.MaxInt
		}
		switch {
		case names[volume.Name] || offered != nil && offered.ID == "":
			taken++
		case !node.Schedulable() || node.Attributes[model.VolumePluginAttribute(volume.PluginID)] == "" || firstFailed(filters, node) >= 0:
			infeasible++
		case best == nil || load < fewest:
			best, fewest = node, load
		}
	}
	if best == nil {
		return nil, fmt.Errorf("no node meets constraints: %d nodes had existing volume, %d nodes were infeasible or lack the plugin %q",
			taken, infeasible, volume.PluginID)
	}
	return best, nil
}
