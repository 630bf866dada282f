package op

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
)

// Access says who may call an operation. Whoever answers enforces it before the handler runs.
// While ACLs are off, only ScopeNodeItself keeps anyone out.
type Access struct {
	Scope Scope
	Needs Capability

	// Filtered marks a list whose handler leaves out the rows that the caller may not see.
	// To ask any other operation about all namespaces takes the capability in all of them.
	Filtered bool
	// OrNode admits clients too. The handler holds each to what concerns it.
	OrNode bool
	// OnlyWithACLs makes the answer ErrACLsOff while they are off.
	OnlyWithACLs bool
}

// Scope is the part of an ACL policy that governs an operation, or the kind of caller that it is for.
type Scope uint8

const (
	ScopeAnyone       Scope = iota + 1 // whatever the token
	ScopeKnown                         // any token that is valid, or none: the handler shows each caller its own
	ScopeNodeItself                    // a client, by its identity or its secret
	ScopeServerItself                  // another server, by the pass that it vouches for in gossip
	ScopeSuccessor                     // the client that takes over an allocation's disk, by its migrate token
	ScopeNamespace
	ScopeVariables
	ScopeNode
	ScopeNodePool
	ScopeHostVolume
	ScopeAgent
	ScopeOperator
	ScopePlugin
	ScopeManagement
)

// Capability is what a policy must grant within a scope. The empty one is any at all.
//
// An operation names the narrowest that will do. Package acl knows which wider ones include it.
type Capability string

const (
	CapList  Capability = "list"
	CapRead  Capability = "read"
	CapWrite Capability = "write"

	CapListJobs       Capability = "list-jobs"
	CapParseJob       Capability = "parse-job"
	CapReadJob        Capability = "read-job"
	CapSubmitJob      Capability = "submit-job"
	CapDispatchJob    Capability = "dispatch-job"
	CapScaleJob       Capability = "scale-job"
	CapReadLogs       Capability = "read-logs"
	CapReadFS         Capability = "read-fs"
	CapAllocExec      Capability = "alloc-exec"
	CapAllocNodeExec  Capability = "alloc-node-exec"
	CapAllocLifecycle Capability = "alloc-lifecycle"

	// Parts of CapSubmitJob.

	CapRegisterJob       Capability = "register-job"
	CapDeregisterJob     Capability = "deregister-job"
	CapPurgeJob          Capability = "purge-job"
	CapEvaluateJob       Capability = "evaluate-job"
	CapPlanJob           Capability = "plan-job"
	CapRevertJob         Capability = "revert-job"
	CapStableJob         Capability = "stable-job"
	CapTagJobVersion     Capability = "tag-job-version"
	CapForcePeriodic     Capability = "force-periodic-job"
	CapFailDeployment    Capability = "fail-deployment"
	CapPauseDeployment   Capability = "pause-deployment"
	CapPromoteDeployment Capability = "promote-deployment"
	CapSetAllocHealth    Capability = "set-alloc-health-deployment"
	CapCollectAlloc      Capability = "gc-allocation"

	CapMountReadOnly  Capability = "mount-readonly"
	CapMountReadWrite Capability = "mount-readwrite"
)

// The rules of what an agent answers by itself, with no operation.
var (
	AgentRead  = Access{Scope: ScopeAgent, Needs: CapRead}
	AgentWrite = Access{Scope: ScopeAgent, Needs: CapWrite}
	JobParsing = inNamespace(CapParseJob)
)

// Guard applies such a rule.
type Guard interface {
	// Admit returns ErrPermissionDenied unless the envelope's token meets the rule, in the envelope's namespace.
	Admit(ctx context.Context, head *Envelope, rule Access) error
}

var (
	anyone        = Access{Scope: ScopeAnyone}
	known         = Access{Scope: ScopeKnown}
	nodeItself    = Access{Scope: ScopeNodeItself}
	serverItself  = Access{Scope: ScopeServerItself}
	management    = Access{Scope: ScopeManagement}
	operatorRead  = Access{Scope: ScopeOperator, Needs: CapRead}
	operatorWrite = Access{Scope: ScopeOperator, Needs: CapWrite}
	nodeRead      = Access{Scope: ScopeNode, Needs: CapRead}
	nodeWrite     = Access{Scope: ScopeNode, Needs: CapWrite}
)

func inNamespace(needs Capability) Access { return Access{Scope: ScopeNamespace, Needs: needs} }

func (a Access) filtered() Access {
	a.Filtered = true
	return a
}

func (a Access) orNode() Access {
	a.OrNode = true
	return a
}

func (a Access) onlyWithACLs() Access {
	a.OnlyWithACLs = true
	return a
}

// Demand is one thing that a caller's policies must allow.
type Demand struct {
	Scope     Scope
	Needs     Capability
	Namespace string
	Name      string // of a node pool or a host volume, or a variable's path
}

// demanding is a request whose content bears on what it takes to make it.
type demanding interface {
	demands(declared Demand) []Demand
}

// Demands returns all that a request, which acts in that namespace, asks of its caller's policies.
func (a Access) Demands(req Request, namespace string) []Demand {
	declared := Demand{Scope: a.Scope, Needs: a.Needs, Namespace: namespace}
	if req, ok := req.(demanding); ok {
		return req.demands(declared)
	}
	return []Demand{declared}
}

func (d Demand) on(name string) Demand {
	d.Name = name
	return d
}

// onEach never returns an empty list, which anyone would meet.
func (d Demand) onEach(names []string) []Demand {
	if len(names) == 0 {
		return []Demand{d}
	}
	demands := make([]Demand, len(names))
	for i, name := range names {
		demands[i] = d.on(name)
	}
	return demands
}

// MountDemands returns what it takes to use a job's host volumes. The job need not be valid.
func MountDemands(job *model.Job) (demands []Demand) {
	if job == nil {
		return nil
	}
	for _, group := range job.TaskGroups {
		if group == nil {
			continue
		}
		for label, volume := range group.Volumes {
			if volume == nil || volume.Type == model.VolumeCSI {
				continue
			}
			demand := Demand{Scope: ScopeHostVolume, Needs: CapMountReadWrite, Name: volume.Source}
			if volume.ReadOnly && !group.MountsBothWays(label) {
				demand.Needs = CapMountReadOnly
			}
			demands = append(demands, demand)
		}
	}
	return demands
}

// ObjectKind is a kind of object that has a namespace, and that a request may name by ID alone.
type ObjectKind uint8

const (
	AllocObject ObjectKind = iota + 1
	EvalObject
	DeploymentObject
	ScalingPolicyObject
)

// ByID is a request that acts in the namespace of the object that it names, whatever its envelope says.
type ByID interface {
	Object() (kind ObjectKind, id string)
}
