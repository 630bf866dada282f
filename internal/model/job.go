package model

import (
	"slices"

	"github.com/drover-sched/drover/internal/deep"
)

// JobType selects how a job is scheduled.
type JobType string

const (
	JobTypeService  JobType = "service"
	JobTypeBatch    JobType = "batch"
	JobTypeSystem   JobType = "system"
	JobTypeSysBatch JobType = "sysbatch"
)

// RunsToCompletion reports whether a task that exits with 0 has done its work.
func (t JobType) RunsToCompletion() bool { return t == JobTypeBatch || t == JobTypeSysBatch }

// PerNode reports whether the job runs on every node, instead of a count of times.
func (t JobType) PerNode() bool { return t == JobTypeSystem || t == JobTypeSysBatch }

// JobStatus is derived by the state store from a job's allocations and evaluations.
type JobStatus string

const (
	JobPending JobStatus = "pending"
	JobRunning JobStatus = "running"
	JobDead    JobStatus = "dead"
)

// Job is one version of what a user asked to run. It is fully resolved:
// defaults are filled in, and inherited blocks are copied down to groups and tasks.
type Job struct {
	Stop                     bool
	Region                   string
	Namespace                string
	ID                       string
	ParentID                 string
	Name                     string
	Type                     JobType
	Priority                 int
	AllAtOnce                bool
	Datacenters              []string
	NodePool                 string
	Constraints              []*Constraint
	Affinities               []*Affinity
	Spreads                  []*Spread
	TaskGroups               []*TaskGroup
	Update                   UpdateStrategy
	Multiregion              *Multiregion
	Periodic                 *PeriodicConfig
	ParameterizedJob         *ParameterizedJobConfig
	Dispatched               bool
	DispatchIdempotencyToken string
	Payload                  []byte
	Meta                     map[string]string
	ConsulNamespace          string
	VaultNamespace           string
	UI                       *JobUIConfig

	// The servers own the rest. SameSpec ignores it.

	NomadTokenID      string
	Status            JobStatus
	StatusDescription string
	Stable            bool
	Version           uint64
	VersionTag        *JobVersionTag
	SubmitTime        int64
	CreateIndex       uint64
	ModifyIndex       uint64 // moves with the spec and with the status
	JobModifyIndex    uint64 // moves with the spec alone
}

// JobVersionTag names a version, and keeps it from being collected.
type JobVersionTag struct {
	Name        string
	Description string
	TaggedTime  int64
}

// JobUIConfig is what the web UI shows about a job.
type JobUIConfig struct {
	Description string
	Links       []*JobUILink
}

// JobUILink is a link on a job's page.
type JobUILink struct {
	Label string
	Url   string
}

// JobSubmission is the source text from which a job version was made.
type JobSubmission struct {
	Source         string
	Format         string
	VariableFlags  map[string]string
	Variables      string
	Namespace      string
	JobID          string
	Version        uint64
	JobModifyIndex uint64
}

// Multiregion spreads a job over regions. It parses, and is refused at registration.
type Multiregion struct {
	Strategy *MultiregionStrategy
	Regions  []*MultiregionRegion
}

// MultiregionStrategy paces a multiregion deployment.
type MultiregionStrategy struct {
	MaxParallel int
	OnFailure   string
}

// MultiregionRegion is one region's part of a multiregion job.
type MultiregionRegion struct {
	Name        string
	Count       int
	Datacenters []string
	NodePool    string
	Meta        map[string]string
}

// Key returns the job's name within the cluster.
func (j *Job) Key() NamespacedID { return NamespacedID{Namespace: j.Namespace, ID: j.ID} }

// Group finds a group by name.
func (j *Job) Group(name string) (*TaskGroup, bool) {
	i := slices.IndexFunc(j.TaskGroups, func(g *TaskGroup) bool { return g.Name == name })
	if i < 0 {
		return nil, false
	}
	return j.TaskGroups[i], true
}

// IsPeriodic reports whether the job launches children on a schedule.
func (j *Job) IsPeriodic() bool { return j.Periodic != nil }

// IsParameterized reports whether the job launches children when dispatched.
func (j *Job) IsParameterized() bool { return j.ParameterizedJob != nil && !j.Dispatched }

// IsParent reports whether the job only launches children, and is never scheduled itself.
func (j *Job) IsParent() bool { return j.IsPeriodic() || j.IsParameterized() }

// SameSpec reports whether registering other over j would change nothing that a user wrote.
func (j *Job) SameSpec(other *Job) bool {
	return deep.Equal(j.spec(), other.spec())
}

// spec returns the job without the fields that the servers own, in it and in its groups' scaling policies.
func (j *Job) spec() Job {
	spec := *j
	spec.NomadTokenID, spec.Status, spec.StatusDescription = "", "", ""
	spec.Stable, spec.Version, spec.VersionTag, spec.SubmitTime = false, 0, nil, 0
	spec.CreateIndex, spec.ModifyIndex, spec.JobModifyIndex = 0, 0, 0
	spec.TaskGroups = slices.Clone(j.TaskGroups)
	for i, group := range spec.TaskGroups {
		if group.Scaling != nil {
			bare, policy := *group, *group.Scaling
			policy.ID, policy.CreateIndex, policy.ModifyIndex = "", 0, 0
			bare.Scaling, spec.TaskGroups[i] = &policy, &bare
		}
	}
	return spec
}

// JobListStub is a job as lists show it.
type JobListStub struct {
	ID                string
	ParentID          string
	Name              string
	Namespace         string
	Datacenters       []string
	NodePool          string
	Multiregion       *Multiregion
	Type              JobType
	Priority          int
	Periodic          bool
	ParameterizedJob  bool
	Stop              bool
	Status            JobStatus
	StatusDescription string
	JobSummary        *JobSummary
	CreateIndex       uint64
	ModifyIndex       uint64
	JobModifyIndex    uint64
	SubmitTime        int64
	Meta              map[string]string `json:",omitempty"`
}

// Stub returns the job's list form, without its meta.
func (j *Job) Stub(summary *JobSummary) *JobListStub {
	return &JobListStub{
		ID: j.ID, ParentID: j.ParentID, Name: j.Name, Namespace: j.Namespace,
		Datacenters: j.Datacenters, NodePool: j.NodePool, Multiregion: j.Multiregion,
		Type: j.Type, Priority: j.Priority,
		Periodic: j.IsPeriodic(), ParameterizedJob: j.IsParameterized(),
		Stop: j.Stop, Status: j.Status, StatusDescription: j.StatusDescription, JobSummary: summary,
		CreateIndex: j.CreateIndex, ModifyIndex: j.ModifyIndex, JobModifyIndex: j.JobModifyIndex,
		SubmitTime: j.SubmitTime,
	}
}

// Outline returns a job with only the fields that a list shows.
func (j *Job) Outline() *Job {
	outline := &Job{
		ID: j.ID, ParentID: j.ParentID, Name: j.Name, Namespace: j.Namespace, Meta: j.Meta,
		Datacenters: j.Datacenters, NodePool: j.NodePool, Multiregion: j.Multiregion,
		Type: j.Type, Priority: j.Priority, Dispatched: j.Dispatched,
		Stop: j.Stop, Status: j.Status, StatusDescription: j.StatusDescription,
		CreateIndex: j.CreateIndex, ModifyIndex: j.ModifyIndex, JobModifyIndex: j.JobModifyIndex,
		SubmitTime: j.SubmitTime,
	}
	if j.Periodic != nil {
		outline.Periodic = &PeriodicConfig{}
	}
	if j.ParameterizedJob != nil {
		outline.ParameterizedJob = &ParameterizedJobConfig{}
	}
	return outline
}
