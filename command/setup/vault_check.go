package setup

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// vaultCheck is `setup vault -check`, which asks the servers and not Vault.
type vaultCheck struct {
	cmd.Detail
	format cmd.Format
}

func (c *vaultCheck) run(ctx context.Context, env *cmd.Env) error {
	found, _, err := env.Client.Operator().UpgradeCheckVaultWorkloadIdentity(cmd.Query(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error checking the cluster: %w", err)
	case c.format.Wanted():
		return env.Data(c.format, found)
	case found.Ready():
		env.Printf("Nomad cluster is ready to use workload identities with Vault.")
		return nil
	}
	env.Printf("These keep the cluster from using workload identities with Vault.")
	env.Section("Jobs Without Workload Identity for Vault", view.Jobs(found.JobsWithoutVaultIdentity, true), "")
	env.Section("Outdated Nodes", view.Nodes(found.OutdatedNodes, c.Detail, false), "")
	tokens := cmd.NewTable("Accessor ID", "Allocation ID", "Node ID")
	for _, token := range found.VaultTokens {
		tokens.Add(token.Accessor, c.ID(token.AllocID), c.ID(token.NodeID))
	}
	env.Section("Vault Tokens", tokens, "")
	return nil
}
