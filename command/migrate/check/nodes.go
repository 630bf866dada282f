package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/version"
)

// node says what would be lost if its agent were Drover's. What no allocation uses is a warning.
func (a *assessor) node(node *model.Node) []Finding {
	found := slices.Concat(platform(node), a.tenants(node))
	for _, name := range slices.Sorted(maps.Keys(node.Drivers)) {
		if info := node.Drivers[name]; info != nil && info.Detected && a.Drivers[name] == nil {
			found = append(found, Finding{KindDriver, NoStep, fmt.Sprintf("it would lose the driver %q", name)})
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(node.CSIControllerPlugins)), slices.Sorted(maps.Keys(node.CSINodePlugins))) {
		found = append(found, Finding{KindFeature, Clients, fmt.Sprintf("it has the CSI plugin %q, and Drover does not support CSI", name)})
	}
	if node.NodeResources != nil {
		for _, d := range node.NodeResources.Devices {
			found = append(found, Finding{KindFeature, NoStep, fmt.Sprintf("it would no longer offer the device %s/%s/%s", d.Vendor, d.Type, d.Name)})
		}
	}
	for _, v := range a.Cluster.HostVolumes {
		if v.NodeID == node.ID && v.PluginID != "" && v.PluginID != model.MkdirPlugin {
			found = append(found, Finding{KindFeature, Clients,
				fmt.Sprintf("its host volume %q (namespace %q) needs the external plugin %q", v.Name, v.Namespace, v.PluginID)})
		}
	}
	if lost := slices.DeleteFunc(slices.Sorted(maps.Keys(node.Attributes)), model.ClientsReport); len(lost) > 0 {
		found = append(found, Finding{KindAttribute, NoStep, "it would no longer report " + strings.Join(lost, ", ")})
	}
	if node.Status == model.NodeDown {
		return dormant(found, "the node is down")
	}
	return found
}

func platform(node *model.Node) (found []Finding) {
	kernel, arch, release := node.Attributes["kernel.name"], node.Attributes["cpu.arch"], node.Attributes["nomad.version"]
	switch {
	case kernel != "linux" && kernel != "darwin":
		found = append(found, Finding{KindPlatform, Clients, fmt.Sprintf("Drover does not run on %q", kernel)})
	case arch != "amd64" && arch != "arm64":
		found = append(found, Finding{KindPlatform, Clients, fmt.Sprintf("Drover is not released for %q", arch)})
	}
	series := version.Nomad[:strings.LastIndex(version.Nomad, ".")]
	if !strings.HasPrefix(release, series+".") {
		found = append(found, Finding{KindPlatform, NoStep, fmt.Sprintf("it runs Nomad %s, and Drover is tested only beside %s", release, series)})
	}
	return found
}

// tenants names the groups that run on a node, and could not come back to it.
func (a *assessor) tenants(node *model.Node) (found []Finding) {
	seen := map[groupOfVersion]bool{}
	for _, alloc := range a.byNode[node.ID] {
		key := groupOfVersion{alloc.JobKey(), alloc.Job.CreateIndex, alloc.Job.Version, alloc.TaskGroup}
		group, ok := alloc.Group()
		if !ok || seen[key] {
			continue
		}
		seen[key] = true
		alone := *alloc.Job
		alone.TaskGroups = []*model.TaskGroup{group}
		if slices.ContainsFunc(a.version(&alone), func(f Finding) bool { return f.Blocks != NoStep }) {
			found = append(found, Finding{KindAllocation, Clients,
				fmt.Sprintf("it runs group %q of job %q (namespace %q), which needs a Nomad client", group.Name, alloc.JobID, alloc.Namespace)})
		}
	}
	slices.SortFunc(found, func(a, b Finding) int { return cmp.Compare(a.Message, b.Message) })
	return found
}

// cluster finds what belongs to no job or node.
func (a *assessor) cluster() (found []Finding) {
	for _, obstacle := range a.Cluster.Obstacles {
		if obstacle.Kind != nomadstate.KindJob { // those are in the jobs' own findings
			found = append(found, Finding{KindFeature, Servers, obstacle.String()})
		}
	}
	if regions := a.Cluster.Regions; len(regions) > 1 {
		found = append(found, Finding{KindFeature, Servers, "Drover does not support federation, and the regions are " + strings.Join(regions, ", ")})
	}
	return found
}
