package model

import (
	"maps"
	"reflect"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
)

// updateRule sorts every field of a block by what changing it does to a running allocation.
type updateRule struct {
	destructive []string // the allocation is replaced
	inPlace     []string // it stays, provided that its node still qualifies
	nested      []string // the rule for the field's own type decides
	special     []string // NeedsReplacement compares it in a way of its own
}

var updateRules = map[reflect.Type]updateRule{
	reflect.TypeFor[Job](): {
		special: []string{"TaskGroups", "Meta"},
		inPlace: []string{
			"Stop", "Region", "Namespace", "ID", "ParentID", "Name", "Type", "Priority", "AllAtOnce", "Datacenters",
			"NodePool", "Constraints", "Affinities", "Spreads", "Update", "Multiregion", "Periodic", "ParameterizedJob",
			"Dispatched", "DispatchIdempotencyToken", "Payload", "ConsulNamespace", "VaultNamespace", "UI",
			"NomadTokenID", "Status", "StatusDescription", "Stable", "Version", "VersionTag", "SubmitTime",
			"CreateIndex", "ModifyIndex", "JobModifyIndex",
		},
	},
	reflect.TypeFor[TaskGroup](): {
		destructive: []string{"EphemeralDisk", "Networks", "Consul", "Volumes"},
		nested:      []string{"RestartPolicy"},
		special:     []string{"Name", "Tasks", "Meta", "Services"},
		inPlace: []string{
			"Count", "Update", "Migrate", "Constraints", "Scaling", "Disconnect", "ReschedulePolicy", "Affinities",
			"Spreads", "ShutdownDelay", "StopAfterClientDisconnect", "MaxClientDisconnect", "PreventRescheduleOnLost",
		},
	},
	reflect.TypeFor[Task](): {
		destructive: []string{
			"Name", "Driver", "User", "Config", "Env", "Vault", "Consul", "Templates", "Secrets", "Resources",
			"Artifacts", "VolumeMounts", "CSIPluginConfig", "Identity", "Identities",
		},
		nested:  []string{"LogConfig", "RestartPolicy"},
		special: []string{"Meta"},
		inPlace: []string{
			"Services", "Constraints", "Affinities", "DispatchPayload", "Lifecycle", "KillTimeout", "Leader",
			"ShutdownDelay", "ScalingPolicies", "KillSignal", "Kind", "Actions", "Schedule",
		},
	},
	reflect.TypeFor[LogConfig](): {
		destructive: []string{"Disabled"},
		inPlace:     []string{"MaxFiles", "MaxFileSizeMB"},
	},
	reflect.TypeFor[RestartPolicy](): {
		destructive: []string{"RenderTemplates"},
		inPlace:     []string{"Attempts", "Interval", "Delay", "Mode"},
	},
}

// NeedsReplacement reports whether a group's allocations must be replaced to go
// from one version of a job to another. If not, they can be updated in place on
// any node that still qualifies, which is for the scheduler to check.
func NeedsReplacement(old, updated *Job, group string) bool {
	from, existed := old.Group(group)
	to, exists := updated.Group(group)
	if !existed || !exists || len(from.Tasks) != len(to.Tasks) {
		return true
	}
	if changesDestructively(old, updated) || changesDestructively(from, to) || !deep.Equal(from.mesh(), to.mesh()) {
		return true
	}
	return slices.ContainsFunc(from.Tasks, func(before *Task) bool {
		after, kept := to.Task(before.Name)
		return !kept || changesDestructively(before, after) ||
			!maps.Equal(old.MergedMeta(from, before), updated.MergedMeta(to, after))
	})
}

// changesDestructively applies the rule for a block, leaving out its special fields.
func changesDestructively[Block any](old, updated *Block) bool {
	return breaksRule(reflect.ValueOf(old), reflect.ValueOf(updated))
}

func breaksRule(old, updated reflect.Value) bool {
	old, updated = pointeeOrZero(old), pointeeOrZero(updated)
	rule := updateRules[old.Type()]
	return slices.ContainsFunc(rule.destructive, func(name string) bool {
		return !deep.Equal(old.FieldByName(name).Interface(), updated.FieldByName(name).Interface())
	}) || slices.ContainsFunc(rule.nested, func(name string) bool {
		return breaksRule(old.FieldByName(name), updated.FieldByName(name))
	})
}

func pointeeOrZero(pointer reflect.Value) reflect.Value {
	if pointer.IsNil() {
		return reflect.Zero(pointer.Type().Elem())
	}
	return pointer.Elem()
}

// mesh returns the Connect settings of the group's services, by service name.
func (g *TaskGroup) mesh() map[string]*ConsulConnect {
	settings := map[string]*ConsulConnect{}
	for _, service := range g.Services {
		if service.Connect != nil {
			settings[service.Name] = service.Connect
		}
	}
	return settings
}
