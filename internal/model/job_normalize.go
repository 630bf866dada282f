package model

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"
)

const (
	// DefaultJobPriority is the priority of a job that gives none.
	DefaultJobPriority = 50

	// DefaultIdentityName names the identity that every task has.
	DefaultIdentityName = "default"

	// DefaultIdentityAudience is that identity's audience.
	DefaultIdentityAudience = "nomadproject.io"

	// ScalingHorizontal is the type of a policy that scales a group's count.
	ScalingHorizontal = "horizontal"

	// defaultIntegration names the default cluster and namespace of Consul and Vault.
	defaultIntegration = "default"
)

// Normalize completes, in place, a job that came from anywhere, and adds the
// constraints that its features imply. After it, no block that others rely on is
// nil. It is idempotent, and must come before Validate.
func (j *Job) Normalize() error {
	if j == nil {
		return errNoJob
	}
	if err := refuseNullElements(j); err != nil {
		return err
	}
	j.NodePool = cmp.Or(j.NodePool, NodePoolDefault)
	j.Priority = cmp.Or(j.Priority, DefaultJobPriority)
	j.fillDefaults()
	for _, group := range j.TaskGroups {
		if err := j.fillMissingBlocks(group); err != nil {
			return err
		}
		group.addImpliedConstraints()
	}
	return nil
}

// fillMissingBlocks gives a group that did not pass through JobFromAPI the blocks that it would have got there.
func (j *Job) fillMissingBlocks(group *TaskGroup) error {
	incomplete := func(t *Task) bool { return t.Resources == nil || t.LogConfig == nil || t.RestartPolicy == nil }
	if group.EphemeralDisk != nil && group.RestartPolicy != nil &&
		(group.ReschedulePolicy != nil || j.Type.PerNode()) && (group.Migrate != nil || j.Type != JobTypeService) &&
		!slices.ContainsFunc(group.Tasks, incomplete) {
		return nil
	}
	blank := &api.TaskGroup{}
	for range group.Tasks {
		blank.AddTask(&api.Task{})
	}
	blank.Canonicalize(&api.Job{Type: new(string(j.Type))})
	var defaults TaskGroup
	if err := convert(reflect.ValueOf(&defaults).Elem(), reflect.ValueOf(blank)); err != nil {
		return err
	}
	group.EphemeralDisk = cmp.Or(group.EphemeralDisk, defaults.EphemeralDisk)
	group.RestartPolicy = cmp.Or(group.RestartPolicy, defaults.RestartPolicy)
	group.ReschedulePolicy = cmp.Or(group.ReschedulePolicy, defaults.ReschedulePolicy)
	group.Migrate = cmp.Or(group.Migrate, defaults.Migrate)
	for i, task := range group.Tasks {
		task.Resources = cmp.Or(task.Resources, defaults.Tasks[i].Resources)
		task.LogConfig = cmp.Or(task.LogConfig, defaults.Tasks[i].LogConfig)
		task.RestartPolicy = cmp.Or(task.RestartPolicy, new(*group.RestartPolicy))
	}
	return nil
}

// fillDefaults sets the values that the api module's Canonicalize leaves open.
func (j *Job) fillDefaults() {
	j.Namespace = cmp.Or(j.Namespace, DefaultNamespace)
	if len(j.Datacenters) == 0 {
		j.Datacenters = []string{"*"}
	}
	nilIfEmpty(&j.Meta)
	if j.ParameterizedJob != nil {
		j.ParameterizedJob.Payload = cmp.Or(j.ParameterizedJob.Payload, PayloadOptional)
	}
	for _, group := range j.TaskGroups {
		nilIfEmpty(&group.Meta)
		fillHostNetworks(group.Networks)
		if group.Scaling != nil {
			group.Scaling.Type = cmp.Or(group.Scaling.Type, ScalingHorizontal)
			group.Scaling.Target = j.scalingTarget(group)
		}
		for _, service := range group.Services {
			service.fillDefaults(j, group, nil)
		}
		for _, task := range group.Tasks {
			task.fillDefaults(j, group)
		}
	}
}

func (j *Job) scalingTarget(group *TaskGroup) map[string]string {
	return map[string]string{TargetNamespace: j.Namespace, TargetJob: j.ID, TargetGroup: group.Name}
}

func (t *Task) fillDefaults(job *Job, group *TaskGroup) {
	nilIfEmpty(&t.Meta)
	nilIfEmpty(&t.Env)
	nilIfEmpty(&t.Config)
	if t.Resources != nil {
		fillHostNetworks(t.Resources.Networks)
	}
	for _, policy := range t.ScalingPolicies {
		policy.Target = job.scalingTarget(group)
		policy.Target["Task"] = t.Name
	}
	for _, service := range t.Services {
		service.fillDefaults(job, group, t)
	}
	if t.Vault != nil {
		t.Vault.Cluster = cmp.Or(t.Vault.Cluster, defaultIntegration)
		t.Vault.ChangeSignal = strings.ToUpper(t.Vault.ChangeSignal)
	}
	t.fillIdentities()
}

// fillIdentities puts the default identity, under whichever name it was written, in its own field.
func (t *Task) fillIdentities() {
	isDefault := func(id *WorkloadIdentity) bool { return id.Name == "" || id.Name == DefaultIdentityName }
	if i := slices.IndexFunc(t.Identities, isDefault); i >= 0 {
		t.Identity = t.Identities[i]
		t.Identities = slices.DeleteFunc(t.Identities, isDefault)
	}
	t.Identity = cmp.Or(t.Identity, &WorkloadIdentity{})
	if isDefault(t.Identity) {
		t.Identity.Name, t.Identity.Audience = DefaultIdentityName, []string{DefaultIdentityAudience}
	}
	for _, id := range t.AllIdentities() {
		id.ChangeSignal = strings.ToUpper(id.ChangeSignal)
	}
}

// AllIdentities returns the default identity, and then the named ones.
func (t *Task) AllIdentities() []*WorkloadIdentity {
	return append([]*WorkloadIdentity{t.Identity}, t.Identities...)
}

// fillDefaults completes a service of a task, or of the group if task is nil.
func (s *Service) fillDefaults(job *Job, group *TaskGroup, task *Task) {
	names := []string{"${JOB}", job.Name, "${TASKGROUP}", group.Name}
	consul := group.Consul
	if task != nil {
		names = append(names, "${TASK}", task.Name, "${BASE}", job.Name+"-"+group.Name+"-"+task.Name)
		consul = cmp.Or(task.Consul, consul)
		s.TaskName = cmp.Or(s.TaskName, task.Name)
	}
	s.Name = strings.NewReplacer(names...).Replace(s.Name)
	s.Provider = cmp.Or(s.Provider, ProviderConsul)
	switch {
	case s.Provider == ProviderNomad:
		s.Namespace = job.Namespace
	case consul != nil && consul.Namespace != "":
		s.Namespace = consul.Namespace
	default:
		s.Namespace = cmp.Or(s.Namespace, defaultIntegration)
	}
	s.nameIdentity()
	for _, check := range s.Checks {
		check.Name = cmp.Or(check.Name, fmt.Sprintf("service: %q check", s.Name))
		if task != nil {
			check.TaskName = cmp.Or(check.TaskName, task.Name)
		}
	}
}

func fillHostNetworks(networks []*NetworkResource) {
	for _, network := range networks {
		for _, ports := range [][]Port{network.ReservedPorts, network.DynamicPorts} {
			for i := range ports {
				ports[i].HostNetwork = cmp.Or(ports[i].HostNetwork, DefaultHostNetwork)
			}
		}
	}
}

func nilIfEmpty[V any](m *map[string]V) {
	if len(*m) == 0 {
		*m = nil
	}
}
