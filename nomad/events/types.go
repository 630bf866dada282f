package events

import "github.com/drover-sched/drover/nomad/state"

// Type says what led to an event. It names the action, whichever object the event is about:
// the evaluation that is made with a job is JobRegistered too.
type Type string

const (
	JobRegistered                 Type = "JobRegistered"
	JobDeregistered               Type = "JobDeregistered"
	JobBatchDeregistered          Type = "JobBatchDeregistered"
	EvaluationUpdated             Type = "EvaluationUpdated"
	PlanResult                    Type = "PlanResult"
	AllocationUpdated             Type = "AllocationUpdated"
	AllocationUpdateDesiredStatus Type = "AllocationUpdateDesiredStatus"
	DeploymentStatusUpdate        Type = "DeploymentStatusUpdate"
	DeploymentPromotion           Type = "DeploymentPromotion"
	DeploymentAllocHealth         Type = "DeploymentAllocHealth"
	ServiceRegistration           Type = "ServiceRegistration"
	ServiceDeregistration         Type = "ServiceDeregistration"
	HostVolumeRegistered          Type = "HostVolumeRegistered"
	HostVolumeDeleted             Type = "HostVolumeDeleted"
	NodeRegistration              Type = "NodeRegistration"
	NodeDeregistration            Type = "NodeDeregistration"
	NodeDrain                     Type = "NodeDrain"
	NodeStreamEvent               Type = "NodeStreamEvent"
	NodePoolUpserted              Type = "NodePoolUpserted"
	NodePoolDeleted               Type = "NodePoolDeleted"
	ACLTokenUpserted              Type = "ACLTokenUpserted"
	ACLTokenDeleted               Type = "ACLTokenDeleted"
	ACLPolicyUpserted             Type = "ACLPolicyUpserted"
	ACLPolicyDeleted              Type = "ACLPolicyDeleted"
	ACLRoleUpserted               Type = "ACLRoleUpserted"
	ACLRoleDeleted                Type = "ACLRoleDeleted"
	ACLAuthMethodUpserted         Type = "ACLAuthMethodUpserted"
	ACLAuthMethodDeleted          Type = "ACLAuthMethodDeleted"
	ACLBindingRuleUpserted        Type = "ACLBindingRuleUpserted"
	ACLBindingRuleDeleted         Type = "ACLBindingRuleDeleted"
)

// cause is the types that a command gives to its events. Where one is empty, the topic has a type of its own.
type cause struct {
	work Type // of jobs, evaluations, deployments and allocations
	node Type // of nodes, and of the volumes that change with them
}

func causeOf(changes *state.Changes) cause {
	switch changes.Command.(type) {
	case state.RegisterJob, state.ScaleJob, state.RevertJob, state.DispatchJob, state.LaunchPeriodic, state.ForcePeriodic:
		return cause{work: JobRegistered}
	case state.DeregisterJob:
		return cause{work: JobDeregistered}
	case state.CollectJobs:
		return cause{work: JobBatchDeregistered}
	case state.ApplyPlan:
		return cause{work: PlanResult}
	case state.GiveUpEval, state.DeleteEvals:
		return cause{work: EvaluationUpdated}
	case state.ReportAllocs:
		return cause{work: AllocationUpdated, node: AllocationUpdated}
	case state.StopAlloc, state.EvaluateJob:
		return cause{work: AllocationUpdateDesiredStatus}
	case state.FailDeployment, state.ExpireDeployment, state.PauseDeployment:
		return cause{work: DeploymentStatusUpdate}
	case state.PromoteDeployment:
		return cause{work: DeploymentPromotion}
	case state.JudgeAllocs:
		return cause{work: DeploymentAllocHealth}
	case state.RegisterNode:
		return cause{node: NodeRegistration}
	case state.SetEligibility:
		return cause{node: NodeDrain}
	case state.SetDrain, state.StepDrains:
		return cause{work: AllocationUpdateDesiredStatus, node: NodeDrain}
	default:
		return cause{}
	}
}
