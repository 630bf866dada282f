package node

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// show prints one node.
func (c *status) show(ctx context.Context, env *cmd.Env, node *api.Node) error {
	allocs, err := allocsOn(ctx, env, node.ID)
	if err != nil {
		return err
	}
	if c.short {
		env.Pairs(c.summary(node, nil))
	} else {
		c.showDetails(ctx, env, node, running(allocs))
	}

	stubs := make([]*api.AllocationListStub, len(allocs))
	for i, alloc := range allocs {
		stubs[i] = alloc.Stub()
	}
	env.Section("Allocations", view.Allocs(stubs, c.Detail).Without("Node Name"), "No allocations placed")
	if c.Verbose {
		env.Heading("Attributes")
		env.Pairs(view.Strings(node.Attributes))
		env.Heading("Meta")
		env.Pairs(view.Strings(node.Meta))
	}
	return nil
}

func (c *status) showDetails(ctx context.Context, env *cmd.Env, node *api.Node, running []*api.Allocation) {
	use, err := measure(ctx, env.Client, node, running)
	if err != nil && c.stats {
		env.Err.Styled(cmd.Yellow, "Couldn't retrieve stats: %v\n", err)
	}
	env.Pairs(c.summary(node, use.host))
	if c.Verbose {
		env.Section("Host Volumes", hostVolumes(node), "")
		env.Section("Host Networks", hostNetworks(node), "")
		env.Section("Drivers", drivers(node), "")
	}
	env.Section("Node Events", c.events(node), "")
	env.Section("Allocated Resources", allocated(node, running), "")
	if use.host != nil {
		env.Section("Allocation Resource Utilization", use.byAllocs(node), "")
		env.Section("Host Resource Utilization", use.byHost(node), "")
		if c.stats {
			printHostStats(env, use.host)
		}
	}
}

func (c *status) summary(node *api.Node, host *api.HostStats) (p cmd.Pairs) {
	p.Add("ID", node.ID)
	p.Add("Name", node.Name)
	p.Add("Node Pool", node.NodePool)
	p.Add("Class", node.NodeClass)
	p.Add("DC", node.Datacenter)
	p.Add("Drain", drain(node.DrainStrategy))
	p.Add("Eligibility", node.SchedulingEligibility)
	p.Add("Status", node.Status)
	p.Add("CSI Controllers", names(node.CSIControllerPlugins))
	p.Add("CSI Drivers", names(node.CSINodePlugins))
	p.AddIf(host != nil, "Uptime", time.Duration(cmd.Value(host).Uptime)*time.Second)
	if c.Verbose && !c.short {
		return p // the rest have tables of their own
	}
	p.Add("Host Volumes", names(node.HostVolumes))
	p.Add("Host Networks", names(node.HostNetworks))
	p.AddIf(len(node.CSINodePlugins) == 0, "CSI Volumes", "") // a node without plugins has none

	var detected []string
	for name, driver := range view.Sorted(node.Drivers) {
		if driver.Detected && (driver.Healthy || c.short) {
			detected = append(detected, name)
		} else if driver.Detected {
			detected = append(detected, name+" (unhealthy)")
		}
	}
	p.AddIf(c.short, "Drivers", strings.Join(detected, ","))
	p.AddIf(!c.short, "Driver Status", strings.Join(detected, ","))
	return p
}

func names[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ",") }

func drain(strategy *api.DrainStrategy) string {
	var text string
	switch {
	case strategy == nil:
		return "false"
	case strategy.Deadline < 0:
		text = "true; force drain"
	case strategy.ForceDeadline.IsZero():
		text = "true; no deadline"
	default:
		text = "true; " + cmd.Time(strategy.ForceDeadline) + " deadline"
	}
	if strategy.IgnoreSystemJobs {
		text += "; ignoring system jobs"
	}
	return text
}

func hostVolumes(node *api.Node) cmd.Table {
	t := cmd.NewTable("Name", "ReadOnly", "Source")
	for name, volume := range view.Sorted(node.HostVolumes) {
		t.Add(name, volume.ReadOnly, volume.Path)
	}
	return t
}

func hostNetworks(node *api.Node) cmd.Table {
	t := cmd.NewTable("Name", "CIDR", "Interface", "ReservedPorts")
	for name, network := range view.Sorted(node.HostNetworks) {
		t.Add(name, network.CIDR, network.Interface, network.ReservedPorts)
	}
	return t
}

func drivers(node *api.Node) cmd.Table {
	t := cmd.NewTable("Driver", "Detected", "Healthy", "Message", "Time")
	for name, driver := range view.Sorted(node.Drivers) {
		t.Add(name, driver.Detected, driver.Healthy, driver.HealthDescription, cmd.Time(driver.UpdateTime))
	}
	return t
}

func (c *status) events(node *api.Node) cmd.Table {
	t := cmd.NewTable("Time", "Subsystem", "Message")
	t.ExtendIf(c.Verbose, "Details")
	for _, event := range slices.Backward(node.Events) {
		subsystem := event.Subsystem
		if driver := event.Details["driver"]; driver != "" {
			subsystem += ": " + driver
		}
		var details []string
		for key, value := range view.Sorted(event.Details) {
			details = append(details, key+": "+value)
		}
		t.Add(cmd.Time(event.Timestamp), subsystem, event.Message)
		t.ExtendIf(c.Verbose, strings.Join(details, ", "))
	}
	return t
}
