package view

import (
	"cmp"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Deployment describes a deployment.
func Deployment(deployment *api.Deployment, d cmd.Detail) (p cmd.Pairs) {
	p.Add("ID", d.ID(deployment.ID))
	p.Add("Job ID", deployment.JobID)
	p.Add("Job Version", deployment.JobVersion)
	p.Add("Status", deployment.Status)
	p.Add("Description", deployment.StatusDescription)
	return p
}

// Deployments lists deployments.
func Deployments(deployments []*api.Deployment, d cmd.Detail) cmd.Table {
	t := cmd.NewTable("ID", "Job ID", "Job Version", "Status", "Description")
	for _, deployment := range deployments {
		t.Add(d.ID(deployment.ID), deployment.JobID, deployment.JobVersion, deployment.Status, deployment.StatusDescription)
	}
	return t
}

// DeploymentGroups shows each group's progress. A column appears only if some group uses it.
func DeploymentGroups(deployment *api.Deployment) cmd.Table {
	var reverts, canaries, deadlines bool
	for _, group := range deployment.TaskGroups {
		reverts = reverts || group.AutoRevert
		canaries = canaries || group.DesiredCanaries > 0
		deadlines = deadlines || group.ProgressDeadline != 0
	}
	t := cmd.NewTable("Task Group")
	t.ExtendIf(reverts, "Auto Revert")
	t.ExtendIf(canaries, "Promoted")
	t.Extend("Desired")
	t.ExtendIf(canaries, "Canaries")
	t.Extend("Placed", "Healthy", "Unhealthy")
	t.ExtendIf(deadlines, "Progress Deadline")
	for name, group := range Sorted(deployment.TaskGroups) {
		t.Add(name)
		t.ExtendIf(reverts, group.AutoRevert)
		if group.DesiredCanaries > 0 {
			t.Extend(group.Promoted)
		} else {
			t.ExtendIf(canaries, "N/A")
		}
		t.Extend(group.DesiredTotal)
		t.ExtendIf(canaries, group.DesiredCanaries)
		t.Extend(group.PlacedAllocs, group.HealthyAllocs, group.UnhealthyAllocs)
		t.ExtendIf(deadlines, TimeOrNA(group.RequireProgressBy))
	}
	return t
}

// TimeOrNA shows the time of something that may not have happened.
func TimeOrNA(t time.Time) string { return cmp.Or(cmd.Time(t), "N/A") }
