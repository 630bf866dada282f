package state

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

// Export returns the state as Nomad's records. They share its rows, but for the allocations, which lack their SignedIdentities.
func (r *Reader) Export() *nomadstate.State {
	to := &nomadstate.State{}
	for _, crossing := range crossings() {
		crossing.out(r, to)
	}
	return to
}

// exportIndexes has every table of Nomad's change last at the state's index, so that no reader sees an index fall.
func exportIndexes(r *Reader, to *nomadstate.State) {
	for _, name := range []string{
		"acl_auth_methods", "acl_binding_rules", "acl_policy", "acl_roles", "acl_token", "allocs", "deployment", "evals",
		"host_volumes", "job_summary", "job_version", "jobs", "namespaces", "node_pools", "nodes", "periodic_launch",
		"root_keys", "scaling_event", "scaling_policy", "scheduler_config", "service_registrations", "variables",
	} {
		to.Indexes = append(to.Indexes, &nomadstate.Index{Key: name, Value: r.Index()})
	}
}

func exportACLBootstrap(r *Reader, to *nomadstate.State) {
	if done, ok := aclBootstrapTable.get(r, onlyRow); ok {
		to.Indexes = append(to.Indexes, &nomadstate.Index{Key: nomadstate.BootstrapIndex, Value: done.Index})
	}
}

func exportCluster(r *Reader, to *nomadstate.State) {
	if cluster, ok := r.Cluster(); ok {
		to.Cluster = []*nomadstate.Cluster{{ClusterID: cluster.ClusterID, CreateTime: cluster.CreateTime}}
	}
}

func exportNodes(r *Reader, to *nomadstate.State) {
	for node := range r.Nodes() {
		// Nomad takes the nodes of a class to have the same devices, which Drover's classes do not look at.
		if len(node.NodeResources.Devices) > 0 {
			node = new(*node)
			node.ComputedClass += "-" + node.ID
		}
		to.Nodes = append(to.Nodes, node)
	}
}

func exportRootKeys(r *Reader, to *nomadstate.State) { to.RootKeys = rootKeyTable.all(r) }

func exportVariables(r *Reader, to *nomadstate.State) {
	to.Variables = variableTable.all(r)
	var quota *nomadstate.VariableQuota
	for _, variable := range to.Variables { // which are in order of namespace
		if quota == nil || quota.Namespace != variable.Namespace {
			quota = &nomadstate.VariableQuota{Namespace: variable.Namespace, CreateIndex: r.Index(), ModifyIndex: r.Index()}
			to.VariableQuotas = append(to.VariableQuotas, quota)
		}
		quota.Size += int64(len(variable.Data))
	}
}

func exportEvals(r *Reader, to *nomadstate.State) {
	for eval := range r.Evals() {
		if eval.Status == model.EvalBlocked {
			eval = new(*eval)
			eval.EscapedComputedClass = true // room on a node of any class wakes it, as in Drover
		}
		to.Evals = append(to.Evals, eval)
	}
}

func exportAllocs(r *Reader, to *nomadstate.State) {
	for alloc := range allocTable.scan(r, keyOf()) {
		to.Allocs = append(to.Allocs, new(*alloc).WithOlderResources())
	}
}

func exportDeployments(r *Reader, to *nomadstate.State) { to.Deployments = deploymentTable.all(r) }

func exportServices(r *Reader, to *nomadstate.State) { to.Services = serviceTable.all(r) }

func exportHostVolumes(r *Reader, to *nomadstate.State) { to.HostVolumes = hostVolumeTable.all(r) }

func exportJobs(r *Reader, to *nomadstate.State) { to.Jobs = jobTable.all(r) }

func exportJobVersions(r *Reader, to *nomadstate.State) {
	to.JobVersions = append(olderJobTable.all(r), jobTable.all(r)...)
}

func exportScalingPolicies(r *Reader, to *nomadstate.State) {
	to.ScalingPolicies = scalingPolicyTable.all(r)
}

func exportScalingEvents(r *Reader, to *nomadstate.State) {
	for job := range r.Jobs() {
		all := &nomadstate.ScalingEvents{Namespace: job.Namespace, JobID: job.ID, ScalingEvents: map[string][]*model.ScalingEvent{}}
		for history := range scalingEventTable.scan(r, jobKey(job.Key())) {
			all.ScalingEvents[history.Group] = history.Events
			for _, event := range history.Events {
				all.ModifyIndex = max(all.ModifyIndex, event.CreateIndex)
			}
		}
		if len(all.ScalingEvents) > 0 {
			to.ScalingEvents = append(to.ScalingEvents, all)
		}
	}
}

func exportSummaries(r *Reader, to *nomadstate.State) {
	for row := range summaryTable.scan(r, keyOf()) {
		to.JobSummaries = append(to.JobSummaries, &row.JobSummary)
	}
}

// exportLaunches gives every periodic job a launch, as Nomad does when one is registered.
func exportLaunches(r *Reader, to *nomadstate.State) {
	for job := range where(r.Jobs(), (*model.Job).IsPeriodic) {
		launch := &nomadstate.PeriodicLaunch{
			ID: job.ID, Namespace: job.Namespace, Launch: time.Unix(0, job.SubmitTime), CreateIndex: job.CreateIndex, ModifyIndex: job.ModifyIndex,
		}
		if schedule, ok := r.Schedule(job.Key()); ok {
			launch.Launch = schedule.Since
		}
		to.PeriodicLaunches = append(to.PeriodicLaunches, launch)
	}
}
