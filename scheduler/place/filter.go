package place

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// filter is a requirement that a node meets or not, whatever runs on it.
type filter struct {
	reason   string // under which metrics count the nodes that fail
	obstacle Obstacle
	passes   func(*model.Node) bool
}

// firstFailed returns the position of the first filter that n fails, or -1.
func firstFailed(filters []filter, n *model.Node) int {
	return slices.IndexFunc(filters, func(f filter) bool { return !f.passes(n) })
}

// groupConstraints returns the constraints of a group and of its tasks.
func groupConstraints(group *model.TaskGroup) []*model.Constraint {
	all := slices.Clone(group.Constraints)
	for _, task := range group.Tasks {
		all = append(all, task.Constraints...)
	}
	return all
}

func constraintFilters(constraints []*model.Constraint) []filter {
	var filters []filter
	for _, c := range constraints {
		if c.Operand != model.OpDistinctHosts && c.Operand != model.OpDistinctProperty {
			filters = append(filters, filter{c.String(), Obstacle{Kind: UnmetConstraint, Constraint: c}, matcher(c.LTarget, c.Operand, c.RTarget)})
		}
	}
	return filters
}

// filtersOf returns all that a group requires of a node.
func filtersOf(job *model.Job, group *model.TaskGroup) []filter {
	filters := constraintFilters(job.Constraints)
	filters = append(filters, filter{"missing drivers", Obstacle{Kind: MissingDriver}, func(n *model.Node) bool {
		return !slices.ContainsFunc(group.Tasks, func(t *model.Task) bool { return !hasDriver(n, t.Driver) })
	}})
	filters = append(filters, constraintFilters(groupConstraints(group))...)
	if job.Type.PerNode() && len(group.Volumes) > 0 { // other jobs' volumes may differ from one allocation to the next
		filters = append(filters, filter{missingVolumes, Obstacle{Kind: MissingVolume}, fit.Tenant{Volumes: group.Volumes}.OfferedBy})
	}
	for _, network := range group.Networks {
		if mode := network.Mode; mode == model.NetworkModeBridge || strings.HasPrefix(mode, model.NetworkModeCNI) {
			obstacle := Obstacle{Kind: MissingNetwork, Name: mode}
			filters = append(filters, filter{"missing network", obstacle, func(n *model.Node) bool { return hasNetworkMode(n, mode) }})
		}
	}
	for _, port := range portsOf(group) {
		reason := fmt.Sprintf("missing host network %q for port %q", port.hostNetwork(), port.Label)
		filters = append(filters, filter{reason, Obstacle{Kind: MissingHostNetwork, Name: port.hostNetwork()}, func(n *model.Node) bool {
			for range port.addresses(n) {
				return true
			}
			return false
		}})
	}
	return filters
}

func hasDriver(n *model.Node, name string) bool {
	if driver := n.Drivers[name]; driver != nil {
		return driver.Detected && driver.Healthy
	}
	enabled, _ := strconv.ParseBool(n.Attributes["driver."+name]) // false if absent
	return enabled
}

func hasNetworkMode(n *model.Node, mode string) bool {
	return slices.ContainsFunc(n.NodeResources.NodeNetworks, func(nw *model.NodeNetworkResource) bool { return nw.Mode == mode })
}
