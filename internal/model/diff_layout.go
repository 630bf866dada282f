package model

import "reflect"

// diffLayout says where the diff of a block departs from the default: plain
// values and string maps are fields, and all else is an object, in declared order.
type diffLayout struct {
	hidden []string // fields that no diff shows
	order  []string // objects that come first, in this order
	key    string   // the field that pairs the blocks of a list; without one, only equal blocks pair
	terse  bool     // unchanged fields are left out even of a contextual diff
}

var diffLayouts = map[reflect.Type]diffLayout{
	reflect.TypeFor[Job](): {
		terse: true,
		hidden: []string{
			"ID", "TaskGroups", "Spreads", "Update", "Payload", "NomadTokenID", "Status", "StatusDescription",
			"Stable", "Version", "VersionTag", "SubmitTime", "CreateIndex", "ModifyIndex", "JobModifyIndex",
		},
		order: []string{"Datacenters", "Constraints", "Affinities", "Periodic", "ParameterizedJob"},
	},
	reflect.TypeFor[TaskGroup](): {
		terse:  true,
		hidden: []string{"Name", "Tasks", "Spreads", "StopAfterClientDisconnect", "MaxClientDisconnect"},
		order: []string{
			"Constraints", "Affinities", "RestartPolicy", "Migrate", "ReschedulePolicy", "EphemeralDisk", "Consul",
			"Update", "Disconnect", "Networks", "Scaling", "Services", "Volumes",
		},
	},
	reflect.TypeFor[Task](): {
		terse:  true,
		hidden: []string{"Name", "RestartPolicy", "Lifecycle", "ScalingPolicies"},
		order: []string{
			"Constraints", "Affinities", "Config", "Resources", "LogConfig", "DispatchPayload", "Artifacts",
			"Services", "Vault", "Consul", "Templates", "Identity", "Identities", "Actions", "VolumeMounts",
		},
	},
	reflect.TypeFor[ScalingPolicy]():     {terse: true, hidden: []string{"ID", "Type", "Target", "CreateIndex", "ModifyIndex"}},
	reflect.TypeFor[UpdateStrategy]():    {hidden: []string{"Stagger"}},
	reflect.TypeFor[NetworkResource]():   {hidden: []string{"Device", "CIDR", "IP", "MBits"}, order: []string{"ReservedPorts", "DynamicPorts"}},
	reflect.TypeFor[Service]():           {key: "Name", order: []string{"CanaryTags", "Tags"}},
	reflect.TypeFor[ServiceCheck]():      {key: "Name"},
	reflect.TypeFor[Template]():          {key: "DestPath"},
	reflect.TypeFor[TaskArtifact]():      {key: "RelativeDest"},
	reflect.TypeFor[WorkloadIdentity]():  {key: "Name"},
	reflect.TypeFor[Action]():            {key: "Name"},
	reflect.TypeFor[Secret]():            {key: "Name"},
	reflect.TypeFor[VolumeRequest]():     {key: "Name"},
	reflect.TypeFor[VolumeMount]():       {key: "Volume"},
	reflect.TypeFor[RequestedDevice]():   {key: "Name"},
	reflect.TypeFor[JobUILink]():         {key: "Label"},
	reflect.TypeFor[MultiregionRegion](): {key: "Name"},
}

const dynamicPortObject = "Dynamic Port"

// diffObjectNames has the objects that are not called as their fields are.
var diffObjectNames = map[string]string{
	"Actions":       "Action",
	"Affinities":    "Affinity",
	"Artifacts":     "Artifact",
	"Checks":        "Check",
	"Connect":       "ConsulConnect",
	"Constraints":   "Constraint",
	"Devices":       "Device",
	"DynamicPorts":  dynamicPortObject,
	"Identities":    "Identity",
	"Links":         "Link",
	"Networks":      "Network",
	"Regions":       "Region",
	"ReservedPorts": "Static Port",
	"Secrets":       "Secret",
	"Services":      "Service",
	"Templates":     "Template",
	"VolumeMounts":  "VolumeMount",
	"Volumes":       "Volume",
}

// layoutOf returns the layout of a block that appears under an object name.
func layoutOf(name string, block reflect.Type) diffLayout {
	if name == dynamicPortObject {
		return diffLayout{hidden: []string{"Value", "IgnoreCollision"}}
	}
	return diffLayouts[block]
}
