package model

import (
	"maps"
	"slices"
	"strings"
)

const minDiskMB = 10

func (g *TaskGroup) validate(job *Job) (problems Problems) {
	problems.addIf(g.Name == "", "Missing task group name")
	problems.addIf(hasNull(g.Name), "Task group name contains null character")
	problems.addIf(g.Count < 0, "Task group count can't be negative")
	problems.addIf(len(g.Tasks) == 0 && !slices.ContainsFunc(g.Services, (*Service).isGateway), "Missing tasks for task group")
	problems.addIf(g.ShutdownDelay != nil && *g.ShutdownDelay < 0, "ShutdownDelay must be a positive value")
	problems.addIf(g.EphemeralDisk.SizeMB > maxAsk, "no resource may be over %d", maxAsk)
	problems.addIf(g.EphemeralDisk.SizeMB < minDiskMB, "minimum DiskMB value is %d; got %d", minDiskMB, g.EphemeralDisk.SizeMB)
	problems.include(validatePlacement(job.Type, g.Constraints, g.Affinities, g.Spreads))
	problems.include(g.validatePolicies(job.Type))
	problems.include(validateUnique(g.Tasks, func(t *Task) string { return t.Name }, "Task", "task"))
	leaders := slices.DeleteFunc(slices.Clone(g.Tasks), func(t *Task) bool { return !t.Leader })
	problems.addIf(len(leaders) > 1, "Only one task may be marked as leader")
	for _, name := range slices.Sorted(maps.Keys(g.Volumes)) {
		problems.nest(g.Volumes[name].validate(job, g), "Task group volume validation for %s failed", name)
	}
	problems.nest(g.validateNetworks(), "Task group network validation failed")
	problems.nest(g.validateServices(), "Task group service validation failed")
	for _, task := range g.Tasks {
		problems.nest(task.validate(job, g), "Task %s validation failed", task.Name)
	}
	return problems
}

func (g *TaskGroup) validatePolicies(jobType JobType) (problems Problems) {
	problems.include(g.RestartPolicy.validate())
	if g.ReschedulePolicy != nil {
		problems.addIf(jobType.PerNode(), "System or sysbatch jobs should not have a reschedule policy")
		problems.include(g.ReschedulePolicy.validate())
	}
	if g.Update != nil {
		problems.addIf(jobType.RunsToCompletion(), "Job type %q does not allow update block", jobType)
		problems.include(g.Update.validate())
	}
	if g.Migrate != nil {
		problems.addIf(jobType != JobTypeService, "Job type %q does not allow migrate block", jobType)
		problems.include(g.Migrate.validate())
	}
	if g.Disconnect != nil {
		problems.include(g.Disconnect.validate(jobType))
	}
	if g.Scaling != nil {
		problems.nest(g.Scaling.validate(int64(g.Count)), "Task group scaling policy validation failed")
	}
	return problems
}

// portClaims finds the labels and static ports that a group and its tasks claim twice.
type portClaims struct {
	problems Problems
	labels   map[string]bool       // the group's; its tasks may repeat each other's
	statics  map[staticPort]string // to owner:label
}

type staticPort struct {
	hostNetwork string
	number      int
}

func (g *TaskGroup) validateNetworks() Problems {
	claims := portClaims{labels: map[string]bool{}, statics: map[staticPort]string{}}
	for i, network := range g.Networks {
		claims.problems.include(network.validate())
		claims.problems.addIf(i > 0 && network.shapesNetwork(), "only the first network of a group may set a mode, hostname, dns or cni")
		for _, port := range network.ports() {
			claims.add("taskgroup network", network.Mode, port)
			claims.labels[port.Label] = true
		}
	}
	for _, task := range g.Tasks {
		for _, network := range task.Resources.Networks {
			for _, port := range network.ports() {
				claims.add(task.Name, network.Mode, port)
			}
		}
	}
	return claims.problems
}

func (c *portClaims) add(owner, mode string, port Port) {
	c.problems.addIf(c.labels[port.Label], "Port label %s already in use by taskgroup network", port.Label)
	if port.Value != 0 {
		static := staticPort{port.HostNetwork, port.Value}
		other, taken := c.statics[static]
		c.problems.addIf(taken && !port.IgnoreCollision, "Static port %d already reserved by %s", port.Value, other)
		c.statics[static] = owner + ":" + port.Label
	}
	c.problems.include(port.validate(mode))
}

func (n *NetworkResource) validate() (problems Problems) {
	name, custom := strings.CutPrefix(n.Mode, NetworkModeCNI)
	problems.addIf(n.Separate() && !oneOf(n.Mode, NetworkModeBridge, NetworkModeNone) && (!custom || name == ""),
		`network mode must be "host", "bridge", "none" or "cni/<name>"; not %q`, n.Mode)
	if n.CNI != nil {
		for _, key := range slices.Sorted(maps.Keys(n.CNI.Args)) {
			problems.addIf(strings.Contains(key, ";"), "invalid ';' character in CNI arg key %q", key)
			problems.addIf(strings.Contains(n.CNI.Args[key], ";"), "invalid ';' character in CNI arg value %q", n.CNI.Args[key])
		}
	}
	return problems
}

// shapesNetwork reports whether the block asks for more than ports.
func (n *NetworkResource) shapesNetwork() bool {
	return n.Separate() || n.Hostname != "" || n.DNS != nil || n.CNI != nil
}

func (n *NetworkResource) ports() []Port { return slices.Concat(n.ReservedPorts, n.DynamicPorts) }

func (p Port) validate(mode string) (problems Problems) {
	problems.addIf(p.Value < 0, "Port %s (%d) cannot be negative", p.Label, p.Value)
	problems.addIf(p.Value > MaxPort, "Port %s (%d) cannot be greater than %d", p.Label, p.Value, MaxPort)
	problems.addIf(p.To < -1, "Port %q cannot be mapped to negative value %d", p.Label, p.To)
	problems.addIf(p.To > MaxPort, "Port %q cannot be mapped to a port (%d) greater than %d", p.Label, p.To, MaxPort)
	problems.addIf(p.IgnoreCollision && !oneOf(mode, "", NetworkModeHost),
		"Port %q collision may not be ignored on non-host network mode %q", p.Label, mode)
	return problems
}
