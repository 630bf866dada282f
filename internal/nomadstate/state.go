// Package nomadstate reads and writes the state in a snapshot of HashiCorp Nomad 1.11,
// and says what in it Drover's servers cannot honour.
//
// The state is an empty msgpack map, and then records to the end: each a byte for its type, and one msgpack value.
package nomadstate

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// State is the records of a snapshot, by type. Allocations of one job version share their Job.
type State struct {
	Indexes         []*Index
	Cluster         []*Cluster                      // at most one
	SchedulerConfig []*model.SchedulerConfiguration // at most one

	Namespaces []*model.Namespace
	NodePools  []*model.NodePool
	Nodes      []*model.Node

	Jobs             []*model.Job // the current version of each
	JobVersions      []*model.Job // the current ones too
	JobSubmissions   []*model.JobSubmission
	JobSummaries     []*model.JobSummary
	PeriodicLaunches []*PeriodicLaunch
	ScalingPolicies  []*model.ScalingPolicy
	ScalingEvents    []*ScalingEvents

	Evals       []*model.Evaluation
	Deployments []*model.Deployment
	Allocs      []*model.Allocation
	Services    []*model.ServiceRegistration

	HostVolumes []*model.HostVolume
	CSIPlugins  []*Named
	CSIVolumes  []*Named

	RootKeys       []*model.RootKey
	OlderRootKeys  []*model.RootKeyMeta // from before Nomad 1.9, which kept their secret parts elsewhere
	Variables      []*model.SealedVariable
	VariableQuotas []*VariableQuota

	ACLPolicies     []*model.ACLPolicy
	ACLRoles        []*model.ACLRole
	ACLTokens       []*model.ACLToken
	ACLAuthMethods  []*model.ACLAuthMethod
	ACLBindingRules []*model.ACLBindingRule

	// Unknown counts the records of other types, such as those of Nomad Enterprise.
	Unknown map[byte]int
}

// Index is the index of the last change to one of Nomad's tables.
type Index struct {
	Key   string
	Value uint64
}

// BootstrapIndex is the Key of the Index that records the latest bootstrap of ACLs.
const BootstrapIndex = "acl_token_bootstrap"

// Cluster tells one cluster from others.
type Cluster struct {
	ClusterID  string
	CreateTime int64
}

// PeriodicLaunch is the time from which a periodic job's next launch is counted.
type PeriodicLaunch struct {
	ID          string
	Namespace   string
	Launch      time.Time
	CreateIndex uint64
	ModifyIndex uint64
}

// ScalingEvents are those of a job, by group and newest first.
type ScalingEvents struct {
	Namespace     string
	JobID         string
	ScalingEvents map[string][]*model.ScalingEvent
	ModifyIndex   uint64
}

// VariableQuota is the size of a namespace's encrypted variables.
type VariableQuota struct {
	Namespace   string
	Size        int64
	CreateIndex uint64
	ModifyIndex uint64
}

// Named is all that is read of an object of a kind that Drover lacks.
type Named struct {
	Namespace string `json:",omitempty"`
	ID        string `json:",omitempty"`
	Name      string `json:",omitempty"`
}
