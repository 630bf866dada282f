package nomad

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func jobStatuses(ctx context.Context, now *state.Reader, req *op.JobStatusesRequest) (*op.JobStatusesReply, error) {
	var jobs []*model.Job
	if len(req.Jobs) == 0 {
		all := now.ListJobs(&op.QueryOptions{Envelope: req.Envelope, Prefix: req.Prefix})
		jobs = slices.Collect(all.Where(func(job *model.Job) bool {
			return req.IncludeChildren || job.ParentID == "" || req.Standing && isOrphan(now, job)
		}).Rows)
	}
	for _, id := range req.Jobs {
		if job, ok := now.Job(id); ok {
			jobs = append(jobs, job)
		}
	}
	list, err := byLastChange(jobs, req.Options())
	if err != nil {
		return nil, err
	}
	list = list.Where(readable(ctx, op.CapReadJob, func(job *model.Job) string { return job.Namespace }))
	reply := &op.JobStatusesReply{}
	reply.Jobs, err = page(list, req.Options(), &reply.QueryMeta, func(job *model.Job) *op.JobOverview { return overviewOf(now, job, req.Standing) })
	return reply, err
}

// isOrphan reports whether a child has no parent under which it could be found.
func isOrphan(now *state.Reader, child *model.Job) bool {
	_, ok := now.Job(model.NamespacedID{Namespace: child.Namespace, ID: child.ParentID})
	return !ok
}

// byLastChange lists the newest first. A token is a ModifyIndex, as in Nomad. One write can change
// several jobs, so the token of any but the first of those goes on with ".<namespace>.<id>".
func byLastChange(jobs []*model.Job, q *op.QueryOptions) (state.Listing[model.Job], error) {
	name := func(job *model.Job) string { return job.Namespace + "." + job.ID }
	newer := func(a, b uint64) int {
		if q.Reverse {
			return cmp.Compare(a, b)
		}
		return cmp.Compare(b, a)
	}
	slices.SortFunc(jobs, func(a, b *model.Job) int {
		if order := newer(a.ModifyIndex, b.ModifyIndex); order != 0 {
			return order
		}
		return cmp.Compare(name(a), name(b))
	})
	jobs = slices.Compact(jobs)
	if q.NextToken != "" {
		digits, from, _ := strings.Cut(q.NextToken, ".")
		index, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
			return state.Listing[model.Job]{}, op.BadRequest("next_token must start with a modify index")
		}
		jobs = slices.DeleteFunc(jobs, func(job *model.Job) bool {
			return newer(job.ModifyIndex, index) < 0 || job.ModifyIndex == index && name(job) < from
		})
	}
	return state.Listing[model.Job]{Rows: slices.Values(jobs), Token: func(job *model.Job) string {
		token := strconv.FormatUint(job.ModifyIndex, 10)
		if i := slices.Index(jobs, job); i > 0 && jobs[i-1].ModifyIndex == job.ModifyIndex {
			token += "." + name(job)
		}
		return token
	}}, nil
}

func overviewOf(now *state.Reader, job *model.Job, standing bool) *op.JobOverview {
	shown := &op.JobOverview{
		NamespacedID: job.Key(), Name: job.Name, Type: job.Type, NodePool: job.NodePool, Datacenters: job.Datacenters,
		Priority: job.Priority, Version: job.Version, SubmitTime: job.SubmitTime, ModifyIndex: job.ModifyIndex,
		ParentID: job.ParentID, Status: job.Status, Stop: job.Stop,
	}
	_, shown.IsPack = job.Meta["pack.name"]
	for _, group := range job.TaskGroups {
		shown.GroupCountSum += group.Count
	}
	if d, ok := now.LatestDeployment(job.Key()); ok && d.JobCreateIndex == job.CreateIndex {
		shown.LatestDeployment = deploymentOverview(d)
	}
	if standing {
		shown.Standing = standingOf(now, job, shown.LatestDeployment != nil && shown.LatestDeployment.IsActive)
		return shown
	}
	if job.IsParent() {
		shown.ChildStatuses = []model.JobStatus{}
		for child := range now.Children(job.Key()) {
			shown.ChildStatuses = append(shown.ChildStatuses, child.Status)
		}
	}
	for alloc := range now.JobAllocs(job.Key()) {
		if alloc.Job.CreateIndex == job.CreateIndex {
			shown.Allocs = append(shown.Allocs, allocOverview(alloc))
		}
	}
	return shown
}

func allocOverview(alloc *model.Allocation) op.AllocOverview {
	shown := op.AllocOverview{
		ID: alloc.ID, Group: alloc.TaskGroup, ClientStatus: alloc.ClientStatus, NodeID: alloc.NodeID,
		JobVersion: alloc.Job.Version, FollowupEvalID: alloc.FollowupEvalID,
	}
	if status := alloc.DeploymentStatus; status != nil {
		shown.DeploymentStatus.Canary, shown.DeploymentStatus.Healthy = status.Canary, status.Healthy
	}
	return shown
}

func deploymentOverview(d *model.Deployment) *op.DeploymentOverview {
	running := d.Status == model.DeploymentRunning
	shown := &op.DeploymentOverview{
		ID: d.ID, IsActive: d.Active(), JobVersion: d.JobVersion, Status: d.Status, StatusDescription: d.StatusDescription, AllAutoPromote: running,
	}
	for _, group := range d.TaskGroups {
		if running && group.DesiredCanaries > 0 {
			shown.AllAutoPromote = shown.AllAutoPromote && group.AutoPromote
			shown.RequiresPromotion = shown.RequiresPromotion || !group.Promoted
		}
	}
	return shown
}
