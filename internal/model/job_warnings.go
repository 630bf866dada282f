package model

import (
	"fmt"
	"slices"
)

// Warnings lists what is valid in a normalised job, but has no effect or is
// unlikely to be meant. FormatWarnings makes a reply's text of them.
func (j *Job) Warnings() []string {
	var warnings Problems
	var automatic, manual bool
	for _, group := range j.TaskGroups {
		warnings.nest(group.warnings(j), "Group %q has warnings", group.Name)
		if update := group.Update; update.Rolling() {
			automatic = automatic || update.AutoPromote
			manual = manual || update.Canary > 0 && !update.AutoPromote
		}
	}
	warnings.addIf(automatic && manual, "auto_promote must be true for all groups to enable automatic promotion")
	warnings.addIf(j.IsPeriodic() && j.Periodic.Spec != "", "cron is deprecated: use crons instead")
	for _, rule := range j.UnreportedRules() {
		warnings.addIf(CloudAttribute(rule.Attribute), "%s", rule.Unreported())
	}
	return warnings
}

// OversubscriptionWarnings lists the tasks that set memory_max. They are for a
// server to add to Warnings when oversubscription is off for the job's node pool.
func (j *Job) OversubscriptionWarnings() []string {
	var warnings Problems
	for _, group := range j.TaskGroups {
		for _, task := range group.Tasks {
			warnings.addIf(task.Resources.MemoryMaxMB != 0,
				"Memory oversubscription is not enabled; Task %q memory_max value will be ignored. Enable it in the scheduler configuration.",
				group.Name+"."+task.Name)
		}
	}
	return warnings
}

func (g *TaskGroup) warnings(job *Job) (warnings Problems) {
	if update := g.Update; update != nil && !job.Type.PerNode() {
		warnings.addIf(g.Count > 1 && update.MaxParallel > g.Count,
			"Update max parallel count is greater than task group count (%d > %d), so an update replaces every allocation at once",
			update.MaxParallel, g.Count)
	}
	warnings.retired(g.MaxClientDisconnect != nil, "max_client_disconnect", "use disconnect.lost_after")
	warnings.retired(g.StopAfterClientDisconnect != nil, "stop_after_client_disconnect", "use disconnect.stop_on_client_after")
	warnings.retired(g.PreventRescheduleOnLost, "prevent_reschedule_on_lost", "use disconnect.replace")
	warnings.retired(asksForBandwidth(g.Networks), "mbits", "remove it")
	network := g.Network()
	warnings.addIf(network.CNI != nil && oneOf(network.Mode, "", NetworkModeHost, NetworkModeNone), "network.cni has no effect in a mode that runs no CNI plugins")
	warnings.addIf(network.Mode == NetworkModeNone && len(network.ports()) > 0, `no port is mapped in the network mode "none"`)
	for _, task := range g.Tasks {
		warnings.nest(task.warnings(), "Task %q has warnings", task.Name)
	}
	return warnings
}

func (t *Task) warnings() (warnings Problems) {
	warnings.retired(t.Resources.IOPS != 0, "iops", "remove it")
	warnings.retired(asksForBandwidth(t.Resources.Networks), "mbits", "remove it")
	warnings.addIf(len(t.Resources.Networks) > 0, "task network resources have been deprecated: move the network block to the group")
	warnings.addIf(slices.ContainsFunc(t.Resources.Networks, (*NetworkResource).shapesNetwork), "a network's mode, hostname, dns and cni have no effect in a task")
	for i, template := range t.Templates {
		warnings.retired(template.VaultGrace != 0, fmt.Sprintf("Template[%d] vault_grace", i), "remove it")
	}
	warnings.include(t.vaultWarnings())
	for _, id := range t.Identities {
		warnings.addIf(len(id.Audience) == 0, "Identity[%s] identities without an audience are insecure", id.Name)
		warnings.addIf(len(id.Audience) > 1, "Identity[%s] has several audiences, any of which can pass its token to another", id.Name)
		warnings.addIf(id.TTL == 0, "Identity[%s] identities without an expiration are insecure", id.Name)
	}
	return warnings
}

func (p *Problems) retired(used bool, key, advice string) {
	p.addIf(used, "%s has been deprecated and has no effect: %s", key, advice)
}

func asksForBandwidth(networks []*NetworkResource) bool {
	return slices.ContainsFunc(networks, func(n *NetworkResource) bool { return n.MBits != 0 })
}
