package op

import "github.com/drover-sched/drover/internal/model"

// JobStatuses lists jobs with all that a table of them shows, the last changed first.
var JobStatuses = read[*JobStatusesRequest, JobStatusesReply]("Job.Statuses", inNamespace(CapReadJob).filtered())

type JobStatusesRequest struct {
	QueryOptions
	Jobs            []model.NamespacedID // if set, only these
	IncludeChildren bool
	Standing        bool // in place of Allocs and ChildStatuses, which grow with the job
}

type JobStatusesReply struct {
	QueryMeta
	Jobs []*JobOverview
}

// JobOverview is how a job stands.
type JobOverview struct {
	model.NamespacedID
	Name             string
	Type             model.JobType
	NodePool         string
	Datacenters      []string
	Priority         int
	Version          uint64
	SubmitTime       int64
	ModifyIndex      uint64
	ParentID         string
	Status           model.JobStatus
	Stop             bool
	IsPack           bool
	GroupCountSum    int
	Allocs           []AllocOverview
	ChildStatuses    []model.JobStatus // nil unless the job launches others
	LatestDeployment *DeploymentOverview
	Standing         *JobStanding `json:",omitempty"`
}

type AllocOverview struct {
	ID               string
	Group            string
	ClientStatus     model.ClientStatus
	NodeID           string
	JobVersion       uint64
	FollowupEvalID   string
	HasPausedTask    bool // only in Nomad Enterprise
	DeploymentStatus struct {
		Canary  bool
		Healthy *bool
	}
}

type DeploymentOverview struct {
	ID                string
	IsActive          bool
	JobVersion        uint64
	Status            model.DeploymentStatus
	StatusDescription string
	AllAutoPromote    bool
	RequiresPromotion bool
}
