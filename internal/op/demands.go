package op

import "cmp"

// The requests whose content bears on who may make them.

func (r *JobRegisterRequest) demands(d Demand) []Demand { return append(MountDemands(r.Job), d) }

func (r *JobDeregisterRequest) demands(d Demand) []Demand {
	if r.Purge {
		d.Needs = CapPurgeJob
	}
	return []Demand{d}
}

func (r *NamespaceRequest) demands(d Demand) []Demand {
	d.Namespace = r.Name
	return []Demand{d}
}

func (r *NodePoolRequest) demands(d Demand) []Demand     { return []Demand{d.on(r.Name)} }
func (r *NodePoolJobsRequest) demands(d Demand) []Demand { return []Demand{d.on(r.Name)} }

func (r *NodePoolNodesRequest) demands(d Demand) []Demand {
	return []Demand{d.on(r.Name), {Scope: ScopeNode, Needs: CapRead}}
}

func (r *NodePoolDeleteRequest) demands(d Demand) []Demand { return d.onEach(r.Names) }

func (r *NodePoolUpsertRequest) demands(d Demand) []Demand {
	var names []string
	for _, pool := range r.NodePools {
		if pool != nil {
			names = append(names, pool.Name)
		}
	}
	return d.onEach(names)
}

func (r *VariableRequest) demands(d Demand) []Demand  { return []Demand{d.on(r.Path)} }
func (r *LockRenewRequest) demands(d Demand) []Demand { return []Demand{d.on(r.Path)} }

func (r *VariableApplyRequest) demands(d Demand) []Demand {
	if r.Op == VariableDelete || r.Op == VariableCheckedDelete {
		d.Needs = CapDestroy
	}
	if r.Var != nil {
		d.Namespace, d.Name = cmp.Or(r.Var.Namespace, d.Namespace), r.Var.Path
	}
	return []Demand{d}
}

// Object implements ByID.
func (r *OnAlloc) Object() (ObjectKind, string) { return AllocObject, r.AllocID }

// Object implements ByID.
func (r *AllocRequest) Object() (ObjectKind, string) { return AllocObject, r.AllocID }

// Object implements ByID.
func (r *AllocStopRequest) Object() (ObjectKind, string) { return AllocObject, r.AllocID }

// Object implements ByID.
func (r *EvalRequest) Object() (ObjectKind, string) { return EvalObject, r.EvalID }

// Object implements ByID.
func (r *DeploymentRequest) Object() (ObjectKind, string) { return DeploymentObject, r.DeploymentID }

// Object implements ByID.
func (r *DeploymentWriteRequest) Object() (ObjectKind, string) {
	return DeploymentObject, r.DeploymentID
}

// Object implements ByID.
func (r *ScalingPolicyRequest) Object() (ObjectKind, string) { return ScalingPolicyObject, r.ID }

func (r *HostVolumeWriteRequest) demands(d Demand) []Demand {
	if r.Volume != nil {
		d.Namespace = cmp.Or(r.Volume.Namespace, d.Namespace)
	}
	return []Demand{d}
}
