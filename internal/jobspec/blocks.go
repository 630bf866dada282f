package jobspec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
)

// block decodes b into what target points to. The cases are the blocks that
// mean more than their hcl tags say.
func (d *decoder) block(b block, target any) {
	switch target := target.(type) {
	case *api.TaskGroup:
		d.group(b, target)
	case *api.Task:
		d.task(b, target)
	case *api.Constraint:
		d.constraint(b, target)
	case *api.Affinity:
		d.affinity(b, target)
	case *api.ScalingPolicy:
		d.groupScaling(b, target)
	case *taskScaling:
		d.taskScaling(b, target)
	case *api.PeriodicConfig:
		d.fill(b, target)
		if target.Spec != nil || target.Specs != nil {
			target.SpecType = new(api.PeriodicSpecCron)
		}
	case *api.Template:
		d.fill(b, target)
		setDefault(&target.ChangeMode, "restart")
		setDefault(&target.Perms, "0644")
		setDefault(&target.Splay, 5*time.Second)
		setDefault(&target.ErrMissingKey, false)
	case *api.ChangeScript:
		d.fill(b, target)
		setDefault(&target.Command, "")
		setDefault(&target.Timeout, 5*time.Second)
		setDefault(&target.FailOnError, false)
		if target.Args == nil {
			target.Args = []string{}
		}
	case *api.Vault:
		d.fill(b, target)
		setDefault(&target.Env, true)
		setDefault(&target.DisableFile, false)
		setDefault(&target.ChangeMode, "restart")
	case *map[string]any:
		*target = d.freeForm(b.Body, b.scope)
		maps.DeleteFunc(*target, func(_ string, value any) bool { return value == nil })
	case *map[string]string, *map[string][]string:
		d.typedMap(b, reflect.ValueOf(target).Elem())
	default:
		d.fill(b, target)
	}
}

func setDefault[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// inherited holds the blocks that a job or group passes down to its tasks.
type inherited struct {
	Vault   *api.Vault    `hcl:"vault,block"`
	Secrets []*api.Secret `hcl:"secret,block"`
}

// passTo gives each task copies, so that a change to one task alters no other.
func (in inherited) passTo(tasks []*api.Task) {
	for _, task := range tasks {
		if task.Vault == nil && in.Vault != nil {
			task.Vault = new(*in.Vault)
		}
		for _, secret := range in.Secrets {
			task.Secrets = append(task.Secrets, new(*secret))
		}
	}
}

// metaAttribute admits "meta = {…}", whose keys may be quoted or computed.
type metaAttribute struct {
	Meta map[string]string `hcl:"meta,optional"`
}

func (d *decoder) job(b block, job *api.Job) {
	var (
		shared inherited
		meta   metaAttribute
		loose  struct {
			Tasks []*api.Task `hcl:"task,block"`
		}
	)
	d.fill(b, job, &shared, &meta, &loose)
	setDefault(&job.ID, b.Labels[0])
	setDefault(&job.Name, b.Labels[0])
	job.Meta = either(job.Meta, meta.Meta)

	var groups []*api.TaskGroup
	for _, task := range loose.Tasks {
		groups = append(groups, &api.TaskGroup{Name: new(task.Name), Tasks: []*api.Task{task}})
	}
	job.TaskGroups = append(groups, job.TaskGroups...)
	for _, group := range job.TaskGroups {
		shared.passTo(group.Tasks)
	}
}

func (d *decoder) group(b block, group *api.TaskGroup) {
	var (
		shared inherited
		meta   metaAttribute
	)
	d.fill(b, group, &shared, &meta)
	group.Meta = either(group.Meta, meta.Meta)
	reserveStaticPorts(group.Networks)
	shared.passTo(group.Tasks)
}

func (d *decoder) task(b block, task *api.Task) {
	var (
		meta  metaAttribute
		extra struct {
			Env     map[string]string `hcl:"env,optional"`
			Scaling []*taskScaling    `hcl:"scaling,block"`
		}
	)
	d.fill(b, task, &meta, &extra)
	task.Meta = either(task.Meta, meta.Meta)
	task.Env = either(task.Env, extra.Env)
	if task.Resources != nil {
		reserveStaticPorts(task.Resources.Networks)
	}

	for _, scaling := range extra.Scaling {
		if slices.ContainsFunc(task.ScalingPolicies, func(p *api.ScalingPolicy) bool { return p.Type == scaling.policy.Type }) {
			d.fail(b.DefRange, "Duplicate scaling block", "Task %q has more than one for %q.", task.Name, scaling.Resource)
		}
		task.ScalingPolicies = append(task.ScalingPolicies, &scaling.policy)
	}
	isDefault := func(id *api.WorkloadIdentity) bool { return id.Name == "" || id.Name == "default" }
	if i := slices.IndexFunc(task.Identities, isDefault); i >= 0 {
		task.Identity = task.Identities[i]
		task.Identities = slices.Delete(task.Identities, i, i+1)
	}
}

// either gives the map that was set, by a block or by an attribute.
func either(a, b map[string]string) map[string]string {
	if a != nil {
		return a
	}
	return b
}

// reserveStaticPorts moves the port blocks that have a number to the reserved ports.
func reserveStaticPorts(networks []*api.NetworkResource) {
	for _, network := range networks {
		var dynamic []api.Port
		for _, port := range network.DynamicPorts {
			if port.Value > 0 {
				network.ReservedPorts = append(network.ReservedPorts, port)
			} else {
				dynamic = append(dynamic, port)
			}
		}
		network.DynamicPorts = dynamic
	}
}

func (d *decoder) groupScaling(b block, policy *api.ScalingPolicy) {
	if attrs := d.fill(b, policy); attrs["max"] == nil {
		d.fail(b.DefRange, "Missing required argument", `The scaling block of a group needs "max".`)
	}
	d.scalingType(b, policy, api.ScalingPolicyTypeHorizontal)
}

// taskScaling is a scaling block in a task, which unlike a group's has a label.
type taskScaling struct {
	Resource string `hcl:",label"`
	policy   api.ScalingPolicy
}

func (d *decoder) taskScaling(b block, scaling *taskScaling) {
	d.fill(b, scaling, &scaling.policy)
	if scaling.Resource != "cpu" && scaling.Resource != "mem" {
		d.fail(b.DefRange, "Invalid scaling policy name", `It must be "cpu" or "mem", not %q.`, scaling.Resource)
	}
	d.scalingType(b, &scaling.policy, "vertical_"+scaling.Resource)
}

func (d *decoder) scalingType(b block, policy *api.ScalingPolicy, want string) {
	if policy.Type = cmp.Or(policy.Type, want); policy.Type != want {
		d.fail(b.DefRange, "Invalid scaling policy type", "It must be %q here, not %q.", want, policy.Type)
	}
}
