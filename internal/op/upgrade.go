package op

import "github.com/drover-sched/drover/internal/model"

// CheckVaultIdentities lists what cannot log in to Vault with a workload identity.
var CheckVaultIdentities = read[*QueryOptions, VaultCheckReply]("Operator.UpgradeCheckVaultWorkloadIdentity", operatorRead)

type VaultCheckReply struct {
	QueryMeta
	JobsWithoutVaultIdentity []*model.JobListStub
	OutdatedNodes            []*model.NodeListStub
	VaultTokens              []Empty // servers hold none
}
