package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// lack is a jobspec feature that Drover does not have yet.
type lack struct {
	owner reflect.Type
	field string
	name  string                         // as in a jobspec
	used  func(field reflect.Value) bool // nil: whenever the field is set
}

func lacks[Owner any](field, name string) lack {
	return lack{owner: reflect.TypeFor[Owner](), field: field, name: name}
}

// lacksWhen declares a field of which only some values are supported.
func lacksWhen[Owner, Field any](field, name string, used func(Field) bool) lack {
	l := lacks[Owner](field, name)
	l.used = func(v reflect.Value) bool {
		value, _ := reflect.TypeAssert[Field](v)
		return used(value)
	}
	return l
}

// lacking is all that Drover refuses in a job. To support a feature, delete its row and run `make docs`.
var lacking = []lack{
	lacks[Job]("Multiregion", "multiregion"),

	lacksWhen[TaskGroup]("Consul", "consul.namespace", (*Consul).inOtherNamespace),
	lacksWhen[TaskGroup]("Volumes", `volume of type "csi"`, func(all map[string]*VolumeRequest) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(all)), func(v *VolumeRequest) bool { return v.Type == VolumeCSI })
	}),

	lacksWhen[Service]("Checks", "check.expose, which is for Consul Connect",
		func(all []*ServiceCheck) bool {
			return slices.ContainsFunc(all, func(c *ServiceCheck) bool { return c.Expose })
		}),
	lacks[Service]("Connect", "connect"),

	lacksWhen[Task]("Artifacts", "artifact from S3 or GCS",
		func(all []*TaskArtifact) bool { return slices.ContainsFunc(all, (*TaskArtifact).FromCloudStorage) }),
	lacksWhen[Task]("Consul", "consul.namespace", (*Consul).inOtherNamespace),
	lacks[Task]("CSIPluginConfig", "csi_plugin"),
	lacks[Task]("Kind", "kind"),
	lacks[Task]("Schedule", "schedule"),
	lacksWhen[Task]("Secrets", `secret with a provider other than "nomad" or "vault"`, func(all []*Secret) bool {
		return slices.ContainsFunc(all, func(s *Secret) bool { return !oneOf(s.Provider, SecretsFromNomad, SecretsFromVault) })
	}),

	lacks[Resources]("Devices", "device"),
	lacks[Resources]("NUMA", "numa"),
}

// Unsupported names, with its place, each feature that the job uses and Drover
// lacks, as in `csi_plugin (group "web", task "server")`.
func (j *Job) Unsupported() []string {
	found := lacksIn("job", j)
	for _, group := range j.TaskGroups {
		found = append(found, group.Unsupported()...)
	}
	return found
}

// UnsupportedWarnings words the same for one who only validates the job.
func (j *Job) UnsupportedWarnings() (warnings []string) {
	for _, feature := range j.Unsupported() {
		warnings = append(warnings, "Drover does not support "+feature+" yet, and will refuse the job")
	}
	return warnings
}

// Unsupported is the group's part of Job.Unsupported.
func (g *TaskGroup) Unsupported() []string {
	place := fmt.Sprintf("group %q", g.Name)
	found := slices.Concat(lacksIn(place, g), lacksIn(place, g.Services...))
	for _, task := range g.Tasks {
		place := fmt.Sprintf("%s, task %q", place, task.Name)
		found = slices.Concat(found, lacksIn(place, task), lacksIn(place, task.Services...))
		if task.Resources != nil {
			found = slices.Concat(found, lacksIn(place, task.Resources))
		}
	}
	return found
}

// lacksIn looks at the blocks' own fields, and names each feature once.
func lacksIn[Block any](place string, blocks ...*Block) []string {
	var found []string
	for _, l := range lacking {
		uses := func(block *Block) bool { return l.usedIn(reflect.ValueOf(block).Elem()) }
		if l.owner == reflect.TypeFor[Block]() && slices.ContainsFunc(blocks, uses) {
			found = append(found, l.name+" ("+place+")")
		}
	}
	return slices.Compact(found)
}

func (l lack) usedIn(block reflect.Value) bool {
	switch field := block.FieldByName(l.field); {
	case l.used != nil:
		return l.used(field)
	case field.Kind() == reflect.Slice || field.Kind() == reflect.Map:
		return field.Len() > 0
	default:
		return !field.IsZero()
	}
}
