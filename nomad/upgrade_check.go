package nomad

import (
	"context"
	"slices"

	"github.com/hashicorp/go-version"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// firstWithVaultIdentities is the oldest Nomad whose clients log in to Vault with a workload identity.
const firstWithVaultIdentities = "1.7.0-a"

func checkVaultIdentities(ctx context.Context, now *state.Reader, _ *op.QueryOptions) (*op.VaultCheckReply, error) {
	reply := &op.VaultCheckReply{JobsWithoutVaultIdentity: []*model.JobListStub{}, OutdatedNodes: []*model.NodeListStub{}}
	stub := jobStubs(now.Unwatched(), nil)
	everywhere := &op.QueryOptions{Envelope: op.Envelope{Namespace: op.AllNamespaces}}
	for job := range listableJobs(ctx, now, everywhere).Where(lacksVaultIdentity).Rows {
		reply.JobsWithoutVaultIdentity = append(reply.JobsWithoutVaultIdentity, stub(job))
	}
	if !rightsOf(ctx).Allow(op.Demand{Scope: op.ScopeNode, Needs: op.CapRead}) {
		return reply, nil
	}
	oldest := version.Must(version.NewVersion(firstWithVaultIdentities))
	for node := range now.Nodes() {
		if has, err := version.NewVersion(node.Attributes["nomad.version"]); err != nil || has.LessThan(oldest) {
			reply.OutdatedNodes = append(reply.OutdatedNodes, node.Stub())
		}
	}
	return reply, nil
}

func lacksVaultIdentity(job *model.Job) bool {
	for _, group := range job.TaskGroups {
		for _, task := range group.Tasks {
			if task.Vault != nil && !slices.ContainsFunc(task.Identities, func(id *model.WorkloadIdentity) bool { return id.Name == task.Vault.IdentityName() }) {
				return true
			}
		}
	}
	return false
}
