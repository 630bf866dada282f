package search

import (
	"iter"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// kind is a kind of object, as one caller sees it in the namespace that it asked about.
type kind struct {
	context op.SearchContext
	open    bool // the caller could see some
	named   bool // its objects have names
	// hasUUIDs leaves it out of a search for a prefix that starts no UUID.
	hasUUIDs bool
	objects  func(prefix string) iter.Seq[object]
}

type object struct {
	id      string
	visible bool
	names   func() []name // nil unless its kind is named
}

// name is a text by which a fuzzy search finds an object, or a part of one.
type name struct {
	context op.SearchContext
	op.FuzzyMatch
}

func nameOf(context op.SearchContext, text string, scope ...string) name {
	return name{context, op.FuzzyMatch{ID: text, Scope: scope}}
}

func oneName(context op.SearchContext, text string, scope ...string) func() []name {
	return func() []name { return []name{nameOf(context, text, scope...)} }
}

// listed makes a kind's objects of the visible rows of a list.
func listed[Row any](namespace string, list func(*op.QueryOptions) state.Listing[Row], describe func(*Row) object) func(string) iter.Seq[object] {
	return func(prefix string) iter.Seq[object] {
		return func(yield func(object) bool) {
			for row := range list(&op.QueryOptions{Envelope: op.Envelope{Namespace: namespace}, Prefix: prefix}).Rows {
				if found := describe(row); found.visible && !yield(found) {
					return
				}
			}
		}
	}
}

// none stands for CSI's objects.
func none(string) iter.Seq[object] { return func(func(object) bool) {} }

func kinds(now *state.Reader, rights *acl.Rights, ns string) []kind {
	has := func(needs op.Capability) bool {
		return rights.InNamespace(ns, needs) || ns == op.AllNamespaces && rights.InSomeNamespace(needs)
	}
	readsJobs := func(namespace string) bool { return rights.InNamespace(namespace, op.CapReadJob) }
	readsNodes := rights.Allow(op.Demand{Scope: op.ScopeNode, Needs: op.CapRead})
	return []kind{
		{context: op.SearchAllocs, open: has(op.CapReadJob), named: true, hasUUIDs: true, objects: listed(ns, now.ListAllocs, func(a *model.Allocation) object {
			return object{a.ID, readsJobs(a.Namespace), oneName(op.SearchAllocs, a.Name, a.Namespace, a.ID)}
		})},
		{context: op.SearchJobs, open: has(op.CapReadJob) || has(op.CapListJobs), named: true, objects: listed(ns, now.ListJobs, func(j *model.Job) object {
			if readsJobs(j.Namespace) {
				return object{j.ID, true, func() []name { return namesInJob(j) }}
			}
			return object{j.ID, rights.InNamespace(j.Namespace, op.CapListJobs), oneName(op.SearchJobs, j.Name, j.Namespace, j.ID)}
		})},
		{context: op.SearchNodes, open: readsNodes, named: true, hasUUIDs: true, objects: listed(ns, now.ListNodes, func(n *model.Node) object {
			return object{n.ID, readsNodes, oneName(op.SearchNodes, n.Name, n.ID)}
		})},
		{context: op.SearchNodePools, open: rights.InSomeNodePool(op.CapRead), named: true, objects: listed(ns, now.ListNodePools, func(p *model.NodePool) object {
			return object{p.Name, rights.InNodePool(p.Name, op.CapRead), oneName(op.SearchNodePools, p.Name, p.Name)}
		})},
		{context: op.SearchEvals, open: has(op.CapReadJob), hasUUIDs: true, objects: listed(ns, now.ListEvals, func(e *model.Evaluation) object {
			return object{id: e.ID, visible: readsJobs(e.Namespace)}
		})},
		{context: op.SearchDeployments, open: has(op.CapReadJob), hasUUIDs: true, objects: listed(ns, now.ListDeployments, func(d *model.Deployment) object {
			return object{id: d.ID, visible: readsJobs(d.Namespace)}
		})},
		{context: op.SearchPlugins, open: rights.Allow(op.Demand{Scope: op.ScopePlugin, Needs: op.CapList}), named: true, objects: none},
		{context: op.SearchCSIVolumes, open: has(op.ListCSIVolumes.Access.Needs), objects: none},
		{context: op.SearchScalingPolicies, open: has(op.CapListScalingPolicies), objects: listed(ns, now.ListScalingPolicies, func(p *model.ScalingPolicy) object {
			return object{id: p.ID, visible: rights.InNamespace(p.JobKey().Namespace, op.CapListScalingPolicies)}
		})},
		{context: op.SearchVariables, open: rights.OnSomeVariable(op.CapList), named: true, objects: listed(ns, now.ListVariables, func(v *model.SealedVariable) object {
			return object{v.Path, rights.OnVariable(v.Key(), op.CapList), oneName(op.SearchVariables, v.Path, v.Namespace, v.Path)}
		})},
		{context: op.SearchNamespaces, open: rights.InSomeNamespace(""), named: true, objects: listed(ns, now.ListNamespaces, func(n *model.Namespace) object {
			return object{n.Name, rights.InNamespace(n.Name, ""), oneName(op.SearchNamespaces, n.Name)}
		})},
		{context: op.SearchHostVolumes, open: has(op.CapHostVolumeRead), objects: listed(ns, now.ListHostVolumes, func(v *model.HostVolume) object {
			return object{id: v.ID, visible: rights.InNamespace(v.Namespace, op.CapHostVolumeRead)}
		})},
	}
}

func namesInJob(job *model.Job) []name {
	names := []name{nameOf(op.SearchJobs, job.Name, job.Namespace, job.ID)}
	for _, group := range job.TaskGroups {
		names = append(names, nameOf(op.SearchGroups, group.Name, job.Namespace, job.ID))
		for _, service := range group.Services {
			names = append(names, nameOf(op.SearchServices, service.Name, job.Namespace, job.ID, group.Name))
		}
		for _, task := range group.Tasks {
			names = append(names, nameOf(op.SearchTasks, task.Name, job.Namespace, job.ID, group.Name))
			scope := []string{job.Namespace, job.ID, group.Name, task.Name}
			for _, service := range task.Services {
				names = append(names, nameOf(op.SearchServices, service.Name, scope...))
			}
			context, key := searchedSetting(task.Driver)
			if text, ok := task.Config[key].(string); ok && context != "" {
				names = append(names, nameOf(context, text, scope...))
			}
		}
	}
	return names
}

// searchedSetting returns the key of a driver's config that says what a task runs.
func searchedSetting(driver string) (context op.SearchContext, key string) {
	switch driver {
	case "docker":
		return op.SearchImages, "image"
	case "exec", "raw_exec":
		return op.SearchCommands, "command"
	case "java":
		return op.SearchClasses, "class"
	}
	return "", ""
}
